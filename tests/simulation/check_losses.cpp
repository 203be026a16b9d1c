#include <algorithm>
#include <map>

#include "core/rules.hpp"
#include "simulation/check.hpp"

namespace ratchet::simulation {
namespace {

using core::EndReason;
using How = msg::Ended::How;

/// Compares where each attempt starts with how far its trial had come.
class Losses final : public Check {
 public:
  using Check::Check;

  void on_step(const msg::Start& start, std::int64_t iteration) override {
    attempts_[start.attempt].reached = iteration;
  }

  void on_breakdown(const msg::Start& start, const logic::Breakdown& /*breakdown*/) override {
    attempts_[start.attempt].had_breakdown = true;
  }

  void on_sent(const msg::WorkerFrame& frame) override {
    for (const msg::ToHead& message : frame.messages) {
      if (const auto* offer = std::get_if<msg::Offer>(&message))
        attempts_[offer->attempt].offers[offer->number] = offer->progress.iteration();
      if (const auto* ended = std::get_if<msg::Ended>(&message)) attempts_[ended->attempt].how = ended->how;
    }
  }

  void on_sent(const msg::HeadFrame& frame) override {
    for (const msg::ToWorker& message : frame.messages) {
      const auto* received = std::get_if<msg::Received>(&message);
      if (received == nullptr) continue;
      Attempt& attempt = attempts_.at(received->attempt);
      trials_[attempt.trial].receipts.emplace(attempt.offers.at(received->number), now());
    }
  }

  // Such a trial may lose its checkpoints to `keep_trials`, and then be forgiven.
  // A trial that has failed without the objective starts afresh, perhaps in the commit of its failure.
  void on_note(const core::Note& note) override {
    if (note.trial && note.text.find(" failed") != std::string::npos) said_to_fail_.insert(*note.trial);
    if (note.trial && note.text.find(" failed") != std::string::npos &&
        !store.trial(*note.trial).progress.last_loss)
      trials_.erase(*note.trial);
    if (note.trial && seen.settings.checkpoint.keep_trials &&
        note.text.find("failed for good") != std::string::npos)
      trials_.erase(*note.trial);
  }

  void on_fault(Fault fault) override {
    if (fault == Fault::freeze_head) frozen_at_ = std::min(frozen_at_, now());
    if (fault != Fault::kill_head && fault != Fault::power_loss) return;
    // A publish may wait for the one before it, and for a commit before and after.
    const Seconds safe_until =
        std::min(now(), std::exchange(frozen_at_, kForever)) - 1 - 12 * seen.scenario.disk;
    for (auto& [id, trial] : trials_) {
      std::erase_if(trial.receipts, [&](const auto& receipt) { return receipt.second > safe_until; });
      trial.last.reset();
    }
  }

  void before_commit(const core::Writes& writes) override {
    for (const auto& [name, checkpoint] : writes.checkpoints) {
      const auto row = store.checkpoints.find(name);
      const auto found = folder.checkpoints.find(name);
      const core::CheckpointRecord* record =
          checkpoint ? &*checkpoint : (row == store.checkpoints.end() ? nullptr : &row->second);
      if (record == nullptr || found == folder.checkpoints.end() ||
          found->second.bytes != record->manifest->front().hash)
        trials_[name.trial] = {};  // a damaged one; another check sees that the newest intact one stays
    }
    for (const auto& [id, trial] : writes.trials) {
      if (core::has_ended(trial.state)) trials_[id] = {};
    }
  }

  void after_commit(const core::Writes& writes) override {
    for (const auto& [key, record] : writes.attempts) {
      if (!record) continue;
      if (!std::exchange(attempts_[record->id].stored, true)) on_begun(*record);
      if (record->end && !std::exchange(attempts_[record->id].ended, true)) on_ended(*record);
    }
  }

 private:
  struct Attempt {
    TrialId trial{};
    std::int64_t reached = 0;
    std::map<std::int64_t, std::int64_t> offers;  ///< iterations, by number
    std::optional<How> how;
    bool had_breakdown = false;
    bool stored = false;
    bool ended = false;
  };

  struct Trial {
    std::map<std::int64_t, Seconds> receipts;  ///< when a checkpoint was acknowledged, by iteration
    std::optional<AttemptId> last;             ///< unless a head has died since it began
  };

  Seconds now() const { return seen.cluster.timeline.now(); }

  const core::CheckpointRecord* newest_row(TrialId trial) const {
    const auto after = store.checkpoints.lower_bound({TrialId{number(trial) + 1}});
    if (after == store.checkpoints.begin() || std::prev(after)->first.trial != trial) return nullptr;
    return &std::prev(after)->second;
  }

  void on_begun(const core::AttemptRecord& record) {
    attempts_[record.id].trial = record.trial;
    Trial& trial = trials_[record.trial];
    const core::CheckpointRecord* row = newest_row(record.trial);
    const std::int64_t newest = std::max(row == nullptr ? 0 : row->name.iteration,
                                         trial.receipts.empty() ? 0 : trial.receipts.rbegin()->first);
    require(record.from_iteration >= newest, "Resumes: trial {} goes on from {}, but had a checkpoint at {}",
            number(record.trial), record.from_iteration, newest);

    const Experiment::Checkpoint& checkpoint = seen.settings.checkpoint;
    const std::optional<AttemptId> last = std::exchange(trial.last, record.id);
    if (!last || !seen.scenario.saves() || checkpoint.cadence != Experiment::Checkpoint::Cadence::fixed)
      return;
    const std::int64_t repeated = attempts_[*last].reached - record.from_iteration;
    require(repeated <= 2 * checkpoint.every, "Loses little: trial {} repeats {} steps", number(record.trial),
            repeated);
  }

  // An attempt that ends in good order is committed with a checkpoint of all its work.
  void on_ended(const core::AttemptRecord& record) {
    const Attempt& attempt = attempts_[record.id];
    const bool orderly =
        (record.end == EndReason::finished || record.end == EndReason::paused ||
         record.end == EndReason::notice) &&
        (attempt.how == How::finished || attempt.how == How::handed_back || attempt.how == How::notice);
    if (!orderly || attempt.had_breakdown || !seen.scenario.saves() || attempt.reached == 0) return;
    if (seen.settings.checkpoint.keep_trials && core::has_ended(store.trial(record.trial).state)) return;
    if (store.trial(record.trial).state == core::TrialState::pending &&
        !store.trial(record.trial).progress.last_loss && said_to_fail_.contains(record.trial))
      return;
    const core::CheckpointRecord* row = newest_row(record.trial);
    require(row != nullptr && row->name.iteration == attempt.reached && !attempt.offers.empty() &&
                row->number == attempt.offers.rbegin()->first,
            "Loses little: trial {} left in good order at {}, but its last checkpoint is not stored",
            number(record.trial), attempt.reached);
  }

  std::map<AttemptId, Attempt> attempts_;
  std::map<TrialId, Trial> trials_;
  std::set<TrialId> said_to_fail_;
  Seconds frozen_at_ = kForever;
};

}  // namespace

std::unique_ptr<Check> check_losses(const Evidence& evidence) { return std::make_unique<Losses>(evidence); }

}  // namespace ratchet::simulation
