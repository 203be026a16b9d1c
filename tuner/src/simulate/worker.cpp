#include "simulate/worker.hpp"

#include <stdexcept>
#include <utility>

#include "simulate/cluster.hpp"

namespace ratchet::simulate {

Worker::Worker(Cluster& cluster, WorkerId id, msg::Machine machine)
    : Process(cluster.timeline),
      cluster_(cluster),
      id_(id),
      machine_(std::move(machine)),
      core_({id, machine_}, *this, cluster.timeline.now()) {}

void Worker::notice() {
  post(0, [this] { core_.on_notice(); });
}

Seconds Worker::end_turn() {
  const Seconds wake_at = core_.flush();
  cluster_.witness.inspect(core_);
  return wake_at;
}

void Worker::kill(bool silently) {
  if (!alive()) return;
  die();
  cluster_.on_ended(*this, silently);
}

void Worker::set_disk_full(bool full) {
  disk_full_ = full;
  if (!full && std::exchange(wants_room_, false)) post(0, [this] { core_.on_room(); });
}

bool Worker::find_room() {
  wants_room_ = wants_room_ || disk_full_;
  return !disk_full_;
}

std::optional<Hash> Worker::serve(TransferId transfer) const {
  for (const auto& [attempt, holding] : holdings_) {
    for (const auto& [number, bytes] : holding.checkpoints) {
      if (upload_id(attempt, number) == transfer) return bytes;
    }
  }
  return std::nullopt;
}

Runner& Worker::runner(AttemptId attempt) {
  Runner& found = *holdings_.at(attempt).runner;
  if (!found.busy()) throw std::logic_error("a dead runner was given an order");
  return found;
}

void Worker::send(const msg::WorkerFrame& frame) {
  if (alive()) cluster_.send(*this, frame);
}

void Worker::launch(const std::shared_ptr<const Plan>& /*plan*/, const msg::Start& start) {
  holdings_[start.attempt].runner = std::make_shared<Runner>(cluster_, *this, start);
  cluster_.witness.on_launch(*this, start);
  runner(start.attempt).launch();
}

void Worker::save(AttemptId attempt, std::int64_t number) {
  runner(attempt).save([this, attempt, number](const Hash& bytes) {
    post(cluster_.conditions.time_for(Conditions::Chore::hash), [this, attempt, number, bytes] {
      const auto found = holdings_.find(attempt);
      if (found == holdings_.end()) return;
      if (!find_room()) {
        const logic::Breakdown breakdown{msg::Ended::How::no_room, "no space left on device"};
        cluster_.witness.on_breakdown(found->second.runner->start(), breakdown);
        return core_.on_unpackable(attempt, number, breakdown);
      }
      found->second.checkpoints[number] = bytes;
      core_.on_packed(attempt, number, pack(bytes, cluster_.workload.traits().large));
    });
  });
}

void Worker::discard(AttemptId attempt, std::int64_t number) {
  const auto found = holdings_.find(attempt);
  if (found == holdings_.end()) return;
  auto& checkpoints = found->second.checkpoints;
  checkpoints.erase(checkpoints.begin(), checkpoints.upper_bound(number));
}

void Worker::kill(AttemptId attempt) {
  if (const auto found = holdings_.find(attempt); found != holdings_.end()) found->second.runner->kill();
}

void Worker::forget(AttemptId attempt, bool /*trial_goes_on*/) {
  kill(attempt);
  holdings_.erase(attempt);
}

}  // namespace ratchet::simulate
