#include "simulate/runner.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "simulate/cluster.hpp"

namespace ratchet::simulate {
namespace {

using Chore = Conditions::Chore;
using How = msg::Ended::How;

constexpr Seconds kRetry = 0.5;

}  // namespace

Runner::Runner(Cluster& cluster, Worker& worker, msg::Start start)
    : cluster_(cluster),
      worker_(worker),
      start_(std::move(start)),
      traits_(cluster.workload.traits()),
      iteration_(start_.progress.iteration()) {}

void Runner::then(Seconds delay, Action action) {
  worker_.post(delay, [self = shared_from_this(), serial = ++serial_, held = std::move(action)] {
    if (self->busy_ && self->serial_ == serial) held();
  });
}

void Runner::call(const Workload::Call& call, Action action) {
  if (!call.breakdown) return then(call.seconds, std::move(action));
  then(call.seconds, [this, breakdown = *call.breakdown] {
    worker_.core().on_output(start_.attempt, breakdown.cause + '\n');
    fail(noticed_ ? logic::Breakdown{How::notice, breakdown.cause} : breakdown);
  });
}

void Runner::kill() {
  busy_ = false;
  step_began_at_.reset();
}

void Runner::fail(const logic::Breakdown& breakdown) {
  kill();
  cluster_.witness.on_breakdown(start_, breakdown);
  worker_.core().on_breakdown(start_.attempt, breakdown);
}

void Runner::launch() {
  then(cluster_.conditions.time_for(Chore::process), [this] {
    if (!start_.restore) return load({});
    if (!worker_.find_room()) return fail({How::no_room, "no space left on device"});
    if (start_.restore->stream) return load(unpack(*start_.restore->stream));
    then(cluster_.conditions.time_for(Chore::transfer), [this] { fetch(); });
  });
}

void Runner::fetch() {
  const Head* head = cluster_.reach_head(worker_);
  if (head == nullptr) return then(kRetry, [this] { fetch(); });
  const std::optional<Hash> bytes = head->serve(restore_id(start_.attempt));
  if (!bytes || !start_.restore || *bytes != start_.restore->manifest->front().hash)
    return fail({How::damaged, bytes ? "`state` does not match its hash" : "the head does not lend it"});
  load(*bytes);
}

void Runner::load(const Hash& bytes) {
  state_ = bytes.high;
  step_done_ = std::bit_cast<Seconds>(bytes.low);
  call(cluster_.workload.setup(start_), [this] { worker_.core().on_ready(start_.attempt); });
  worker_.core().on_launched(start_.attempt, traits_.saves, "simulated");
}

void Runner::run(const logic::RunOrder& order) {
  order_ = order;
  run_seconds_ = 0;
  halted_ = false;
  then(0, [this] {
    if (start_.node.rank > 0 && !halted_ && !noticed_) return;  // it has no results, and no end of its own
    if (iteration_ < order_.until && !halted_ && !noticed_) return step();
    worker_.core().on_idle(start_.attempt, {false, noticed_});
  });
}

void Runner::step() {
  Workload::Step step = cluster_.workload.step(start_, iteration_ + 1, state_);
  step_left_ = std::max(0.0, step.call.seconds - step_done_);
  if (step.call.breakdown || step_left_ == kForever) return call(step.call, [] {});
  step_began_at_ = cluster_.timeline.now();
  if (step_left_ > traits_.yields_after.value_or(kForever))
    return then(traits_.yields_after.value_or(0), [this] { yield(); });
  then(step_left_, [this, held = std::move(step)] { end_step(held); });
}

void Runner::yield() {
  const Seconds now = cluster_.timeline.now();
  const Seconds worked =
      std::min(step_left_, now - std::exchange(step_began_at_, std::nullopt).value_or(now));
  step_done_ += worked;
  unreported_ += worked;
  worker_.core().on_idle(start_.attempt, {true, noticed_});
}

void Runner::end_step(const Workload::Step& step) {
  step_began_at_.reset();
  step_done_ = 0;
  state_ = step.state;
  run_seconds_ += step_left_;
  const Seconds seconds = std::exchange(unreported_, 0) + step_left_;
  cluster_.witness.on_step(start_, ++iteration_);
  // It does not wait for the worker to read a result.
  const bool ends = run_ends(step.metrics);
  if (!ends) this->step();
  worker_.core().on_result(start_.attempt, step.metrics, seconds);
  if (ends) worker_.core().on_idle(start_.attempt, {false, noticed_});
}

bool Runner::run_ends(const Metrics& metrics) const {
  const auto is_met = [&](const Bound& bound) {
    const double value = metrics.find(bound.metric).value_or(kForever);
    return std::isfinite(value) &&
           (value <= bound.at_most.value_or(-kForever) || value >= bound.at_least.value_or(kForever));
  };
  return halted_ || noticed_ || iteration_ >= order_.until || run_seconds_ >= order_.seconds ||
         metrics.find("done").value_or(0) != 0 || std::ranges::any_of(order_.bounds, is_met);
}

void Runner::halt() {
  halted_ = true;
  if (step_began_at_ && traits_.yields_after) then(0, [this] { yield(); });
}

void Runner::notice() {
  noticed_ = true;
  halt();
}

void Runner::save(std::function<void(const Hash&)> saved) {
  if (!traits_.has_save) return then(0, [this] { worker_.core().on_cannot_save(start_.attempt); });
  call(cluster_.workload.save(start_), [this, held = std::move(saved)] {
    if (!worker_.find_room()) return fail({How::no_room, "no space left on device"});
    held({state_, std::bit_cast<std::uint64_t>(step_done_)});
    worker_.core().on_saved(start_.attempt);
  });
}

void Runner::close() {
  then(cluster_.conditions.time_for(Chore::process), [this] {
    kill();
    worker_.core().on_closed(start_.attempt);
  });
}

}  // namespace ratchet::simulate
