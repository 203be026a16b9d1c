#include <algorithm>
#include <set>

#include "simulation/check.hpp"
#include "simulation/truth.hpp"

namespace ratchet::simulation {
namespace {

using core::TrialState;

/// What `best` could name at the end, which code made it, and which trials a sick machine has cost.
class Answer final : public Check {
 public:
  using Check::Check;

  void on_fault(Fault fault) override { may_lose_it_ = may_lose_it_ || fault == Fault::damage; }

  void after_commit(const core::Writes& writes) override {
    if (!writes.revisions.empty()) {
      const auto says_so = [](const core::Note& note) {
        return note.text.starts_with("the code has changed");
      };
      require(store.revision->number == revision_ || std::ranges::any_of(writes.notes, says_so),
              "The answer is real: revision {} began unannounced", store.revision->number);
    }
    for (const auto& [key, attempt] : writes.attempts) {
      if (!attempt || !first_seen_.insert(attempt->id).second) continue;
      require(store.trial(attempt->trial).revision >= revision_,
              "The answer is real: trial {} runs new code under an old revision", number(attempt->trial));
    }
    revision_ = store.revision ? store.revision->number : 0;
  }

  void on_finished() override {
    require_best_models();
    // A fault may leave the sick machine as the only one, and nothing can then show that it is sick.
    if (seen.scenario.fault_count > 0 || seen.scenario.frame_trouble > 0 || seen.scenario.extended ||
        !store.experiment.error.empty())
      return;
    const Scenario::Trainable& ways = seen.scenario.trainable;
    for (const core::TrialRecord& trial : store.trials) {
      require(trial.state != TrialState::failed || !trial.error.starts_with(kNoData) ||
                  ways.broken_trials > 0 || ways.flakiness > 0,
              "A sick machine fails no trial: trial {} failed there", number(trial.id));
    }
  }

 private:
  /// Every eligible result that no other dominates must have its model. With one objective that is the best.
  void require_best_models() const {
    const Experiment& settings = seen.settings;
    if (!seen.scenario.saves() || settings.checkpoint.cadence != Experiment::Checkpoint::Cadence::automatic ||
        settings.score != Experiment::Score::best || may_lose_it_ || seen.scenario.trainable.flakiness > 0 ||
        (settings.repeats != 1 && settings.checkpoint.keep_trials))
      return;
    std::set<Losses> reached;
    std::set<Losses> saved;
    for (const core::TrialRecord& trial : store.trials) {
      // A trial that was cut off as the budget ran out has results that it never got to repeat.
      if (!core::has_ended(trial.state) &&
          !store.checkpoints.contains({trial.id, trial.progress.iteration()}))
        return;
      for (const auto& row : store.history(trial.id)) {
        // With repeats, each run stands for its best result, and any config may win by its mean.
        if (settings.repeats != 1 && row.result.iteration != trial.progress.best_iteration) continue;
        const std::optional<Losses> losses = true_losses(settings, row.result);
        if (!losses || trial.infeasible) continue;
        reached.insert(*losses);
        if (store.checkpoints.contains({trial.id, row.result.iteration})) saved.insert(*losses);
      }
    }
    for (const Losses& losses : reached) {
      require(saved.contains(losses) || (settings.repeats == 1 && is_dominated(losses, reached)),
              "The answer is real: the best result, {}, has no checkpoint", losses.front());
    }
  }

  std::set<AttemptId> first_seen_;
  std::int64_t revision_ = 0;
  bool may_lose_it_ = false;
};

}  // namespace

std::unique_ptr<Check> check_answer(const Evidence& evidence) { return std::make_unique<Answer>(evidence); }

}  // namespace ratchet::simulation
