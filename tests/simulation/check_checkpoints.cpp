#include <algorithm>
#include <set>
#include <tuple>

#include "core/rules.hpp"
#include "simulation/check.hpp"

namespace ratchet::simulation {
namespace {

using core::CheckpointName;
using core::CheckpointRecord;

double score_of(const CheckpointRecord& checkpoint) {
  return checkpoint.name.part == 0 ? Score::of(checkpoint.progress.last).loss : kForever;
}

/// Compares the store with the folder, and asks for a reason whenever an intact checkpoint goes.
class Checkpoints final : public Check {
 public:
  using Check::Check;

  void on_removed(const CheckpointName& name) override {
    require(!store.checkpoints.contains(name),
            "Whole checkpoints: the store names {} of trial {}, which is gone", name.iteration,
            number(name.trial));
  }

  void on_note(const core::Note& note) override {
    if (note.trial && note.text.find("failed for good") != std::string::npos) failed_.insert(*note.trial);
    if (note.trial && note.text.find(" failed") != std::string::npos) said_to_fail_.insert(*note.trial);
  }

  void before_commit(const core::Writes& writes) override {
    going_.clear();
    for (const auto& [name, checkpoint] : writes.checkpoints) {
      const auto found = folder.checkpoints.find(name);
      const bool whole = found != folder.checkpoints.end() && found->second.synced;
      require(whole || !checkpoint, "Whole checkpoints: the store names {} of trial {} before it is durable",
              name.iteration, number(name.trial));
      const auto row = store.checkpoints.find(name);
      if (checkpoint || !whole || row == store.checkpoints.end() ||
          found->second.bytes != row->second.manifest->front().hash)
        continue;
      // A trial that failed without the objective starts from the beginning if it is given another go, which
      // may be in the commit of its failure.
      const core::TrialRecord& trial = store.trial(name.trial);
      if ((trial.state != core::TrialState::failed && !said_to_fail_.contains(name.trial)) ||
          trial.progress.last_loss)
        going_.push_back(row->second);
    }
  }

  void after_commit(const core::Writes& writes) override {
    for (const CheckpointRecord& checkpoint : going_) require_reason(checkpoint);
    for (const auto& [key, attempt] : writes.attempts) {
      if (!attempt || attempt->end != core::EndReason::cancelled) continue;
      const auto reports_it = [trial = attempt->trial](const core::Note& note) {
        return note.trial == trial && note.text.find("damaged") != std::string::npos;
      };
      require(std::ranges::any_of(writes.notes, reports_it), "Whole checkpoints: damage was not reported");
    }
  }

  void on_finished() override {
    require(folder.checkpoints.size() == store.checkpoints.size(), "Retention: {} folders for {} rows",
            folder.checkpoints.size(), store.checkpoints.size());
    if (!seen.settings.objectives.empty()) return;  // check_goals.cpp asks why each of those is kept
    const Experiment::Checkpoint& settings = seen.settings.checkpoint;
    std::int64_t ended_with_any = 0;
    for (const core::TrialRecord& trial : store.trials) {
      const bool ended = core::has_ended(trial.state);
      const std::int64_t count = std::ssize(rows_of(trial.id));
      require(count <= (ended && !trial.forgotten ? 1 : settings.keep) + 1, "Retention: trial {} keeps {}",
              number(trial.id), count);
      if (ended && count > 0) ++ended_with_any;
    }
    require(seen.settings.repeats != 1 || ended_with_any <= settings.keep_trials.value_or(ended_with_any),
            "Retention: {} ended trials keep checkpoints", ended_with_any);
  }

 private:
  std::vector<const CheckpointRecord*> rows_of(TrialId trial) const {
    std::vector<const CheckpointRecord*> rows;
    for (auto it = store.checkpoints.lower_bound({trial});
         it != store.checkpoints.end() && it->first.trial == trial; ++it)
      rows.push_back(&it->second);
    return rows;
  }

  bool outranked(const core::TrialRecord& trial) const {
    const auto score = [this](const core::TrialRecord& of) {
      const bool best = seen.settings.score == Experiment::Score::best;
      const Progress& progress = of.progress;
      const double loss = of.infeasible ? kForever
                                        : (best ? Score::best_of(progress)
                                                : Score::of(progress.last_loss, progress.last_criteria))
                                              .loss;
      return std::tuple(loss == kForever, !best && loss < kForever && of.state != core::TrialState::completed,
                        loss);
    };
    const auto as_good = [&](const core::TrialRecord& other) {
      return other.id != trial.id && core::has_ended(other.state) && score(other) <= score(trial);
    };
    const auto& kept = seen.settings.checkpoint.keep_trials;
    return kept && core::has_ended(trial.state) &&
           (seen.settings.repeats != 1 || std::ranges::count_if(store.trials, as_good) >= *kept);
  }

  /// It had failed for good, and was pruned as such, before its worker was found to blame. Under
  /// `keep_trials` it may have displaced any other trial meanwhile.
  bool was_forgiven(const core::TrialRecord& trial) const {
    return std::ranges::any_of(failed_, [&](TrialId id) {
      return store.trial(id).state != core::TrialState::failed &&
             (id == trial.id || seen.settings.checkpoint.keep_trials);
    });
  }

  void require_reason(const CheckpointRecord& gone) const {
    const core::TrialRecord& trial = store.trial(gone.name.trial);
    if (outranked(trial) || was_forgiven(trial)) return;
    std::int64_t newer = 0;
    double best = kForever;
    for (const CheckpointRecord* row : rows_of(trial.id)) {
      if (row->name > gone.name) ++newer;
      best = std::min(best, score_of(*row));
    }
    require(
        newer >=
                (core::has_ended(trial.state) || trial.extended_to > 0 ? 1 : seen.settings.checkpoint.keep) &&
            best <= score_of(gone),
        "Retention: checkpoint {} of trial {} was among its newest, or its best", gone.name.iteration,
        number(trial.id));
  }

  std::vector<CheckpointRecord> going_;
  std::set<TrialId> failed_;
  std::set<TrialId> said_to_fail_;
};

}  // namespace

std::unique_ptr<Check> check_checkpoints(const Evidence& evidence) {
  return std::make_unique<Checkpoints>(evidence);
}

}  // namespace ratchet::simulation
