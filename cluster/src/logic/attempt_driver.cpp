#include "logic/attempt_driver.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "logic/objective.hpp"

namespace ratchet::logic {
namespace {

/// An attempt waits in a slot only because those before it were expected to be over at once.
constexpr Seconds kWaitLimit = 0.25;
constexpr Seconds kCloseLimit = 30;
/// Short trials end in quick succession; this lets several share a frame.
constexpr Seconds kShortAttempt = 0.002;
constexpr double kRounding = 1e-7;

}  // namespace

AttemptDriver::AttemptDriver(Uplink& link, std::shared_ptr<const Plan> plan, msg::Start start)
    : link_(link),
      plan_(std::move(plan)),
      start_(std::move(start)),
      cadence_(*plan_),
      launched_at_(link.now),
      saved_iteration_(start_.progress.iteration()) {
  enter(Phase::waiting, kWaitLimit);
}

void AttemptDriver::enter(Phase phase, Seconds limit) {
  phase_ = phase;
  entered_at_ = link_.now;
  deadline_ = link_.now + limit;
}

// Loading a data set or writing a model may well take longer than a step.
Seconds AttemptDriver::hook_limit() const { return std::max(30.0, 10 * plan_->step_timeout); }

void AttemptDriver::launch() {
  enter(Phase::launching);
  launched_at_ = link_.now;
  link_.io.launch(*plan_, start_);
  start_.restore.reset();
}

void AttemptDriver::leave(How how) {
  noticed_ = noticed_ || how == How::notice;
  if (phase_ == Phase::waiting) return end(How::unstarted);
  if (!leaving_ || how == How::finished) leaving_ = how;
  if (phase_ == Phase::launching || phase_ == Phase::setting_up) {
    link_.io.kill(start_.attempt);
    return end(how);
  }
  halt();
  advance();
}

// If a further node stopped by itself, node 0 would hang in the middle of a step, unsaved. So it runs on
// until the head, which hears of the notice too, has had node 0 saved.
void AttemptDriver::on_notice() {
  if (start_.node.rank == 0 || phase_ != Phase::stepping) return leave(How::notice);
  noticed_ = true;
}

void AttemptDriver::on_keep(const msg::Keep& keep) {
  if (phase_ == Phase::over) kept_ = keep;
}

void AttemptDriver::on_lease(std::int64_t until) {
  start_.lease = std::max(start_.lease, until);
  advance();
}

void AttemptDriver::on_stored(const msg::Stored& stored) {
  results_.acknowledge(stored.results);
  start_.best_loss = std::min(start_.best_loss, stored.best_loss);
  advance();
}

void AttemptDriver::on_received(std::int64_t number) {
  received_ = std::max(received_, number);
  advance();
}

void AttemptDriver::on_durable(std::int64_t number) {
  if (offer_ && offer_->number <= number) offer_.reset();
  link_.io.discard(start_.attempt, number);
  on_received(number);
}

void AttemptDriver::on_launched(bool saves, std::string program) {
  if (phase_ != Phase::launching) return;
  saves_ = saves && plan_->cadence != Plan::Cadence::never && start_.node.rank == 0;
  program_ = std::move(program);
  link_.tell(msg::Started{start_.attempt, *program_}, Uplink::kLinger);
  enter(Phase::setting_up, hook_limit());
}

void AttemptDriver::on_ready() {
  if (phase_ != Phase::setting_up) return;
  enter(Phase::idle);
  advance();
}

void AttemptDriver::on_result(const Metrics& metrics, Seconds seconds,
                              std::optional<std::int64_t> iteration) {
  if (phase_ != Phase::stepping) return;
  if (complete_ && plan_->program.script) {  // it has run past its stop, and so has its state
    saves_ = false;
    return;
  }
  const Result& last = start_.progress.last;
  if (iteration && *iteration <= last.iteration) void_saves_from(*iteration);
  Result result{iteration.value_or(last.iteration + 1), metrics.to_json(), loss_of(*plan_, metrics), seconds,
                last.total_seconds + seconds,           link_.unix_time};
  new_best_ = result.loss && *result.loss < start_.best_loss;
  start_.best_loss = std::min(start_.best_loss, result.loss.value_or(kForever));
  complete_ = complete_ || completes(plan_->stops, result, metrics);
  if (complete_) leaving_ = How::finished;
  start_.progress.add(result);
  results_.add(std::move(result));

  cadence_.stepped(seconds);
  unsaved_ = true;
  mid_step_ = false;
  deadline_ = link_.now + plan_->step_timeout;
  link_.send_within(Uplink::kLinger);
  if (results_.full()) halt();
}

// The head drops these when it hears of the result that goes back, so it will not acknowledge them.
void AttemptDriver::void_saves_from(std::int64_t iteration) {
  if (saved_iteration_ < iteration) return;
  std::erase_if(packing_, [&](const auto& entry) { return entry.second.progress.iteration() >= iteration; });
  if (offer_ && offer_->progress.iteration() >= iteration) offer_.reset();
  received_ = saves_begun_;
  saved_iteration_ = iteration - 1;
  owed_ = true;
}

void AttemptDriver::on_idle(const Idle& idle) {
  if (phase_ != Phase::stepping) return;
  if (idle.unfinished) unsaved_ = mid_step_ = true;
  if (idle.changed) {
    unsaved_ = owed_ = true;
    mid_step_ = saved_iteration_ == start_.progress.iteration();
  }
  if (idle.finished) {
    exited_ = true;
    leaving_ = How::finished;
  }
  enter(Phase::idle);
  if (idle.notice) return leave(How::notice);
  if (!leaving_ && start_.progress.iteration() >= start_.lease) link_.send_within(0);
  advance();
}

void AttemptDriver::advance() {
  if (phase_ != Phase::idle) return;
  // Before the final save, since a trial that has that is not run again.
  if (leaving_ == How::finished && plan_->delivers && start_.node.rank == 0 && !delivery_) {
    enter(Phase::delivering);
    link_.io.deliver(start_.attempt);
  } else if (save_due()) {
    // After a notice there is no time to wait: the new checkpoint replaces the one in flight.
    if (received_ >= saves_begun_ || noticed_) return save();
    blocked_since_ = blocked_since_.value_or(link_.now);
  } else if (leaving_) {
    enter(Phase::closing, kCloseLimit);
    link_.io.close(start_.attempt);
  } else if (start_.progress.iteration() < start_.lease && !results_.full()) {
    run();
  }
}

bool AttemptDriver::save_due() const {
  return saves_ && unsaved_ &&
         (leaving_ || mid_step_ || owed_ || cadence_.due(start_.progress.iteration(), new_best_));
}

void AttemptDriver::save() {
  enter(Phase::saving, hook_limit());
  ++saves_begun_;
  link_.io.save(start_.attempt, saves_begun_, leaving_.has_value());
}

void AttemptDriver::run() {
  const Stops& stops = plan_->stops;
  // The runner must not be a step late for `time_total_s`. It rounds its sum in its own way, and it does not
  // count what an unfinished step took in earlier runs.
  const Seconds time_left = stops.total_seconds * (1 - kRounding) - start_.progress.last.total_seconds;
  RunOrder order{std::min(start_.lease, stops.iteration),
                 mid_step_ && time_left < kForever ? 0 : std::max(0.0, time_left), stops.bounds};
  if (saves_) cadence_.limit(order, start_.progress.iteration(), start_.best_loss);
  if (saves_ && owed_) order.seconds = 0;
  enter(Phase::stepping, start_.node.rank == 0 ? plan_->step_timeout : kForever);
  halted_ = false;
  link_.io.run(start_.attempt, order);
}

void AttemptDriver::halt() {
  if (phase_ == Phase::stepping && !std::exchange(halted_, true)) link_.io.halt(start_.attempt);
}

void AttemptDriver::on_saved() {
  if (phase_ != Phase::saving) return;
  const Seconds cost = link_.now - std::exchange(blocked_since_, std::nullopt).value_or(entered_at_);
  cadence_.saved(cost);
  save_seconds_ += cost;
  packing_[saves_begun_] = {start_.attempt, saves_begun_, start_.progress, mid_step_, {}};
  saved_iteration_ = start_.progress.iteration();
  unsaved_ = owed_ = false;
  enter(Phase::idle);
  advance();
}

void AttemptDriver::on_cannot_save() {
  if (phase_ != Phase::saving) return;
  saves_ = false;
  cannot_save_ = true;
  link_.tell(msg::CannotSave{start_.attempt}, Uplink::kLinger);
  enter(Phase::idle);
  advance();
}

void AttemptDriver::on_unchanged() {
  if (phase_ != Phase::saving) return;
  --saves_begun_;
  blocked_since_.reset();
  unsaved_ = mid_step_ = false;
  owed_ = true;
  enter(Phase::idle);
  advance();
}

void AttemptDriver::on_packed(std::int64_t number, Contents contents) {
  const auto found = packing_.find(number);
  if (found == packing_.end()) return;
  offer_ = std::move(found->second);
  offer_->contents = std::move(contents);
  packing_.erase(packing_.begin(), std::next(found));
  send_results();
  link_.tell(*offer_);
  report_end();
}

void AttemptDriver::on_unpackable(std::int64_t number, const Mishap& mishap) {
  if (packing_.erase(number) == 0) return;
  link_.io.kill(start_.attempt);
  end(mishap.how, mishap.cause);
}

void AttemptDriver::on_delivered(std::string problem) {
  if (phase_ != Phase::delivering) return;
  delivery_ = std::move(problem);
  enter(Phase::idle);
  advance();
}

void AttemptDriver::on_closed() {
  if (phase_ == Phase::closing) end(leaving_.value_or(How::finished), delivery_.value_or(""));
}

void AttemptDriver::on_mishap(const Mishap& mishap) {
  if (phase_ == Phase::closing) return on_closed();  // all of its work is saved
  if (phase_ == Phase::over) return;
  end(noticed_ && mishap.how == How::failed ? How::notice : mishap.how, mishap.cause);
}

void AttemptDriver::on_overdue() {
  if (phase_ == Phase::waiting) return end(How::unstarted);
  link_.io.kill(start_.attempt);
  if (phase_ == Phase::closing) return on_closed();
  if (phase_ == Phase::stepping) {
    return end(How::timed_out, fmt::format("step {} took longer than step_timeout ({:g} s)",
                                           start_.progress.iteration() + 1, plan_->step_timeout));
  }
  end(How::failed, fmt::format("{} took longer than {:g} s (ten times step_timeout, and 30 s at least)",
                               phase_ == Phase::saving ? "save()" : "setup() or load()", hook_limit()));
}

void AttemptDriver::excuse_pause(Seconds seconds) {
  deadline_ += seconds;
  entered_at_ += seconds;
  if (blocked_since_) *blocked_since_ += seconds;
}

void AttemptDriver::on_output(std::string_view bytes) { log_.add(bytes); }

void AttemptDriver::end(How how, std::string cause) {
  enter(Phase::over);
  const bool failure = how == How::failed || how == How::timed_out || how == How::infeasible;
  ended_ = {start_.attempt,           how,           std::move(cause), failure ? log_.tail() : "",
            link_.now - launched_at_, save_seconds_, exited_};
  report_end();
}

void AttemptDriver::report_end() {
  if (!ended_ || !packing_.empty()) return;
  send_results();
  while (send_log()) {
  }
  link_.tell(*ended_, ended_->seconds < kShortAttempt ? kShortAttempt : 0);
}

void AttemptDriver::resync() {
  if (kept_) return;
  if (phase_ == Phase::waiting) return end(How::unstarted);
  if (program_) link_.tell(msg::Started{start_.attempt, *program_});
  if (cannot_save_) link_.tell(msg::CannotSave{start_.attempt});
  results_.rewind();
  send_results();
  if (offer_) {
    received_ = std::min(received_, offer_->number - 1);  // the head that received it may be dead
    link_.tell(*offer_);
  }
  report_end();
}

void AttemptDriver::send_results() {
  while (link_.session.established() && results_.has_unsent()) {
    msg::Results batch = results_.take();
    batch.attempt = start_.attempt;
    batch.save_seconds = save_seconds_;
    link_.tell(std::move(batch), Uplink::kLinger);
  }
}

bool AttemptDriver::send_log() {
  if (!link_.session.established() || log_.empty()) return false;
  link_.tell(msg::Log{start_.attempt, log_.take()}, Uplink::kLinger);
  return true;
}

}  // namespace ratchet::logic
