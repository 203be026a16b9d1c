#include <algorithm>
#include <map>

#include "simulation/check.hpp"
#include "simulation/truth.hpp"

namespace ratchet::simulation {
namespace {

using core::TrialState;

/// `objectives`, `require`, `where` and `repeats`.
class Goals final : public Check {
 public:
  using Check::Check;

  void after_commit(const core::Writes& writes) override {
    for (const auto& [id, trial] : writes.trials) {
      if (!seen.settings.where.empty()) {
        const Config config = Config::from_json(trial.config);
        require(config.get<int>("a") % 2 == 1 || config.get<std::string>("b") == "x", "Rules: trial {} is {}",
                number(id), trial.config);
      }
      if (!trial.repeat_of) continue;
      const core::TrialRecord& first = store.trial(*trial.repeat_of);
      require(trial.config.starts_with(first.config.substr(0, first.config.size() - 1)) &&
                  first.seed != trial.seed && !first.repeat_of && trial.verdict == core::Verdict::none,
              "Repeats: trial {} is no plain run of the config of trial {}", number(id), number(first.id));
    }
  }

  void on_finished() override {
    for (const core::TrialRecord& trial : store.trials) require_true_best(trial);
    if (seen.scenario.is_steered()) return;
    require_repeats();
    if (!seen.settings.objectives.empty()) require_no_spare_models();
  }

 private:
  void require_true_best(const core::TrialRecord& trial) const {
    std::set<Losses> eligible;
    for (const auto& row : store.history(trial.id)) {
      const std::optional<Losses> losses = true_losses(seen.settings, row.result);
      require(losses.has_value() == Score::of(row.result).eligible() &&
                  (!losses || losses == Score::of(row.result).losses()),
              "The answer is real: iteration {} of trial {} has a wrong score", row.result.iteration,
              number(trial.id));
      if (losses) eligible.insert(*losses);
    }
    const Score best = Score::best_of(trial.progress);
    require(eligible.empty() ? !best.eligible() : best.losses() == *eligible.begin(),
            "The answer is real: trial {} is not ranked by its best eligible result", number(trial.id));
  }

  void require_repeats() const {
    const Experiment& settings = seen.settings;
    std::map<TrialId, std::int64_t> runs;
    for (const core::TrialRecord& trial : store.trials) ++runs[trial.repeat_of.value_or(trial.id)];
    if (settings.budget.iterations || settings.budget.time) return;
    if (settings.repeats == Experiment::kAutoRepeats)
      return require(2 * store.trials.size() <= 3 * runs.size(), "Repeats: {} runs of {} configs",
                     store.trials.size(), runs.size());
    for (const auto& [first, count] : runs) {
      require(count <= settings.repeats &&
                  (count == settings.repeats || store.trial(first).state != TrialState::completed ||
                   !store.experiment.error.empty()),
              "Repeats: the config of trial {} has {} runs", number(first), count);
    }
  }

  /// Beside its newest and its best, an ended trial keeps only what no other kept model dominates. Under
  /// `score: last`, only a completed trial's last result dominates.
  void require_no_spare_models() const {
    std::set<Losses> kept;
    std::map<TrialId, std::int64_t> spare;
    for (const bool counts : {false, true}) {
      for (const auto& [name, checkpoint] : store.checkpoints) {
        const core::TrialRecord& trial = store.trial(name.trial);
        if (!core::has_ended(trial.state) || name.iteration == 0) continue;
        const std::optional<Losses> losses = true_losses(seen.settings, checkpoint.progress.last);
        const bool is_ranked = seen.settings.score == Experiment::Score::best ||
                               (trial.state == TrialState::completed &&
                                checkpoint.progress.last.loss == trial.progress.last_loss);
        if (losses && is_ranked && !trial.infeasible && name.part == 0) kept.insert(*losses);
        if (counts && (!losses || is_dominated(*losses, kept)))
          require(++spare[trial.id] <= 2, "Retention: trial {} keeps too many", number(trial.id));
      }
    }
  }
};

}  // namespace

std::unique_ptr<Check> check_goals(const Evidence& evidence) { return std::make_unique<Goals>(evidence); }

}  // namespace ratchet::simulation
