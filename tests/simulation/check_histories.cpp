#include <algorithm>
#include <map>

#include "core/rules.hpp"
#include "logic/stops.hpp"
#include "messages/overloaded.hpp"
#include "simulation/check.hpp"

namespace ratchet::simulation {
namespace {

using core::TrialState;

/// Trains every trial again, with no fault, and compares.
class Histories final : public Check {
 public:
  using Check::Check;

  void on_step(const msg::Start& start, std::int64_t iteration) override {
    require(iteration <= std::max(last_iteration(seen.settings), extended_to_[TrialId{start.trial}]),
            "Stops: trial {} ran step {}", start.trial, iteration);
  }

  void after_commit(const core::Writes& writes) override {
    for (const core::RequestRecord& request : writes.requests) {
      if (request.kind != core::RequestRecord::Kind::extend) continue;
      for (const TrialId id : request.trials) extended_to_[id] = std::max(extended_to_[id], request.count);
    }
    const Overloaded follow{
        [this](const core::Append& append) {
          for (const Result& result : append.results) add(store.trial(append.trial), result);
        },
        [this](const core::Truncate& truncate) { cut(truth_[truncate.trial], truncate.iteration); },
        [this](const core::Inherit& inherit) {
          cut(truth_[inherit.trial] = truth_[inherit.parent], inherit.iteration);
        }};
    for (const auto& change : writes.history) std::visit(follow, change);

    for (const auto& [id, trial] : writes.trials) {
      require(trial.progress == summary(id, std::ssize(store.history(id))),
              "One history: the record of trial {} is not that of its {} results", number(id),
              store.history(id).size());
      require(trial.verdict == core::Verdict::none || trial.progress.iteration() == trial.judged,
              "Stops: trial {} ran past the scheduler's decision at {}", number(id), trial.judged);
    }
    for (const auto& [name, checkpoint] : writes.checkpoints) {
      require(!checkpoint || checkpoint->progress == summary(name.trial, name.iteration),
              "One history: checkpoint {} of trial {} lacks its results", name.iteration, number(name.trial));
    }
    const auto& budget = seen.settings.budget.iterations;
    require(!budget || spent() <= *budget, "Budget: {} iterations of {}", spent(), budget.value_or(0));
  }

  void on_finished() override {
    const Experiment::Budget& budget = seen.settings.budget;
    const bool cut_short =
        (budget.iterations && most_spent_ >= *budget.iterations) ||
        (budget.time && store.experiment.elapsed >= budget.time->count()) ||
        store.experiment.error.starts_with("the first") ||
        (!seen.scenario.saves() && store.experiment.error.starts_with("the scheduler pauses"));
    const SchedulerOptions& scheduler = seen.settings.scheduler;
    const bool may_leave_paused = scheduler.type == SchedulerType::automatic ||
                                  (scheduler.type == SchedulerType::asha && scheduler.pauses());
    std::int64_t samples = 0;
    for (const core::TrialRecord& trial : store.trials) {
      if (trial.is_sample()) ++samples;
      const bool rests =
          trial.state == TrialState::paused &&
          (trial.wish == core::Wish::pause || (trial.verdict == core::Verdict::pause && may_leave_paused));
      require(core::has_ended(trial.state) || rests || (cut_short && trial.state != TrialState::running),
              "Finishes: trial {} has not ended", number(trial.id));
      if (trial.state == TrialState::completed && !seen.scenario.is_steered()) require_complete(trial);
    }
    const std::int64_t wanted = seen.settings.num_samples.value_or(0);
    const bool used_up = std::ssize(store.trials) >= seen.settings.space.size() ||
                         (!seen.settings.where.empty() &&
                          4 * std::ssize(store.trials) >= 3 * seen.settings.space.size().value_or(0)) ||
                         std::ssize(store.trials) >= seen.settings.patience.trials.value_or(kNever);
    require(samples == wanted || (samples < wanted && (cut_short || used_up)), "Finishes: {} samples of {}",
            samples, wanted);
  }

 private:
  struct Truth {
    std::uint64_t state = 0;
    bool completes = false;  ///< by something other than its iteration
    Progress progress;
  };

  static void cut(std::vector<Truth>& truth, std::int64_t iteration) {
    truth.resize(std::min(truth.size(), static_cast<std::size_t>(iteration)));
  }

  void add(const core::TrialRecord& trial, const Result& result) {
    std::vector<Truth>& truth = truth_[trial.id];
    require(result.iteration == std::ssize(truth) + 1, "One history: trial {} has iteration {} after {}",
            number(trial.id), result.iteration, truth.size());
    const Truth before = truth.empty() ? Truth{} : truth.back();
    require(
        !before.completes || extended_to_[trial.id] > 0 || extended_to_[trial.parent.value_or(trial.id)] > 0,
        "Stops: trial {} went on to iteration {}", number(trial.id), result.iteration);
    const auto step = seen.trainable.true_step(trial.seed, trial.config, result.iteration, before.state);
    require(result.metrics == step.metrics.to_json(), "Same answer: trial {} reported {} at iteration {}",
            number(trial.id), result.metrics, result.iteration);
    const auto holds = [&](const Experiment::Stop& stop) {
      if (stop.metric == "time_total_s") return result.total_seconds >= stop.at_least;
      return stop.metric == "loss" && step.metrics.find("loss").value_or(kForever) <= stop.at_most;
    };
    Progress progress = before.progress;
    advance(progress, result);
    const bool is_stale =
        logic::is_out_of_patience({.patience = seen.settings.patience.iterations}, progress);
    truth.push_back(
        {step.state,
         is_stale || step.metrics.contains("done") || std::ranges::any_of(seen.settings.stop, holds),
         progress});
  }

  Progress summary(TrialId trial, std::int64_t iteration) const {
    Progress progress;
    for (const auto& row : store.history(trial)) {
      if (row.result.iteration <= iteration) advance(progress, row.result);
    }
    return progress;
  }

  std::int64_t spent() {
    std::int64_t total = 0;
    for (const core::TrialRecord& trial : store.trials) total += trial.progress.iteration() - trial.inherited;
    most_spent_ = std::max(most_spent_, total);
    return total;
  }

  // Only a trial with a checkpoint is extended.
  void require_complete(const core::TrialRecord& trial) {
    const bool extensible = seen.scenario.saves() && !seen.settings.checkpoint.keep_trials;
    const std::int64_t last = last_iteration(extensible ? seen.settings : seen.scenario.settings);
    require(trial.progress.iteration() >= last || truth_[trial.id].back().completes,
            "Finishes: trial {} is completed at iteration {}", number(trial.id), trial.progress.iteration());
  }

  std::map<TrialId, std::vector<Truth>> truth_;
  std::map<TrialId, std::int64_t> extended_to_;  ///< the furthest that a user has asked for
  std::int64_t most_spent_ = 0;
};

}  // namespace

std::unique_ptr<Check> check_histories(const Evidence& evidence) {
  return std::make_unique<Histories>(evidence);
}

}  // namespace ratchet::simulation
