#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "core/rules.hpp"
#include "simulation/check.hpp"

namespace ratchet::simulation {
namespace {

using core::TrialState;

/// Where attempts run, what is said about them, and who is blamed for their ends.
class Attempts final : public Check {
 public:
  using Check::Check;

  void on_fault(Fault fault) override {
    if (fault == Fault::crash_then_notice) ++crashes_before_notices_;
  }

  void on_sent(const msg::HeadFrame& frame) override {
    for (const msg::ToWorker& message : frame.messages) {
      if (const auto* start = std::get_if<msg::Start>(&message))
        require(records_.contains(start->attempt), "Store first: trial {} starts uncommitted", start->trial);
      if (const auto* stored = std::get_if<msg::Stored>(&message)) {
        require(records_.contains(stored->attempt) && records_[stored->attempt].results >= stored->results,
                "Store first: results are acknowledged before their commit");
      }
      const auto* durable = std::get_if<msg::Durable>(&message);
      if (durable != nullptr && is_open(durable->attempt))
        require(published_[durable->attempt] >= durable->number, "Store first: a copy is released too early");
    }
  }

  void on_note(const core::Note& note) override {
    if (note.kind != core::Note::Kind::worker || note.text.find("is lost") == std::string::npos) return;
    for (const auto& [attempt, record] : records_) {
      if (record.worker == note.worker) given_up_.insert(attempt);
    }
  }

  void on_launch(const simulate::Worker& worker, const msg::Start& /*start*/) override {
    require_room_on(worker);
    std::int64_t running = 0;
    for (const auto& [pid, any] : seen.cluster.workers()) {
      for (const auto& [attempt, holding] : any->holdings()) {
        if (holding.runner->busy() && is_open(attempt) && !given_up_.contains(attempt)) ++running;
      }
    }
    require(running <= seen.settings.max_concurrent.value_or(running), "Resources: {} trials run at once",
            running);
  }

  void before_commit(const core::Writes& writes) override {
    for (const auto& [name, row] : writes.checkpoints) {
      if (row) published_[row->attempt] = std::max(published_[row->attempt], row->number);
    }
    for (const auto& [key, record] : writes.attempts) {
      if (const auto old = store.attempts.find(key); old != store.attempts.end())
        records_[old->second.id].end = core::EndReason::cancelled;  // unless it is written again
      if (record) records_[record->id] = *record;
    }
  }

  void after_commit(const core::Writes& writes) override {
    for (const auto& [id, trial] : writes.trials) {
      std::int64_t open = 0;
      for (std::int64_t attempt = 0; attempt < trial.attempts; ++attempt) {
        if (!store.attempts.at({id, attempt}).end) ++open;
      }
      require(open <= (trial.state == TrialState::running || trial.state == TrialState::pending ? 1 : 0) &&
                  (open == 1 || trial.state != TrialState::running),
              "One history: trial {} has {} open attempts", number(id), open);
      require_fair_blame(trial);
    }
  }

  void on_finished() override {
    for (const auto& [key, attempt] : store.attempts) {
      require(attempt.end && !attempt.unconfirmed, "Finishes: trial {} has an open attempt",
              number(attempt.trial));
    }
  }

 private:
  bool is_open(AttemptId attempt) const {
    const auto found = records_.find(attempt);
    return found != records_.end() && !found->second.end;
  }

  void require_room_on(const simulate::Worker& worker) const {
    const msg::Machine& machine = worker.machine();
    const Experiment::Resources& share = seen.settings.resources;
    std::int64_t trials = 0;
    std::map<std::string, double> devices;
    for (const auto& [attempt, holding] : worker.holdings()) {
      if (!holding.runner->busy()) continue;
      ++trials;
      const std::vector<std::string> gpus = holding.runner->start().resources.devices(kGpu);
      require(static_cast<double>(gpus.size()) == std::ceil(share.gpu), "Resources: a trial has {} GPUs",
              gpus.size());
      for (const std::string& gpu : gpus) {
        devices[gpu] += std::min(share.gpu, 1.0);
        require(devices[gpu] <= 1 && std::ranges::count(machine.resources.devices(kGpu), gpu) == 1,
                "Resources: GPU {} is oversubscribed", gpu);
      }
    }
    const bool any_size = machine.local && machine.max_trials == 1;  // as `--workers` promises
    require((any_size || static_cast<double>(trials * kWhole) * share.cpu <=
                             static_cast<double>(machine.resources.total(kCpu))) &&
                (machine.max_trials == 0 || trials <= machine.max_trials),
            "Resources: {} trials oversubscribe their worker", trials);
  }

  void require_fair_blame(const core::TrialRecord& trial) const {
    // Where frames are late, a head cannot tell in time that a notice was behind a crash.
    const auto& faults = seen.scenario.faults;
    const bool delays = seen.scenario.frame_trouble > 0 ||
                        std::ranges::count(faults, Fault::freeze_worker) > 0 ||
                        std::ranges::count(faults, Fault::freeze_head) > 0;
    const std::int64_t real = seen.trainable.failures(trial.id) + (delays ? crashes_before_notices_ : 0);
    require(trial.failures <= real,
            "Preemption is not failure: trial {} has {} failures, of which {} are real", number(trial.id),
            trial.failures, real);
    const std::int64_t allowed = seen.settings.max_failures;
    require(trial.failures <= allowed + 1, "Preemption is not failure: trial {} was retried too often",
            number(trial.id));
    if (trial.state != TrialState::failed) return;
    const bool rejected =
        trial.error.starts_with("the model is too large") || trial.error.starts_with("step ");
    require(trial.failures > allowed || rejected || !trial.progress.last_loss || trial.preemptions >= 20,
            "Preemption is not failure: trial {} failed: {}", number(trial.id), trial.error);
  }

  std::map<AttemptId, core::AttemptRecord> records_;  ///< of every attempt that was ever committed
  std::map<AttemptId, std::int64_t> published_;       ///< the number of its newest checkpoint that got a row
  std::set<AttemptId> given_up_;                      ///< the head cannot stop these
  std::int64_t crashes_before_notices_ = 0;
};

}  // namespace

std::unique_ptr<Check> check_attempts(const Evidence& evidence) {
  return std::make_unique<Attempts>(evidence);
}

}  // namespace ratchet::simulation
