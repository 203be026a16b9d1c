#include "view/live_state.hpp"

#include <algorithm>
#include <limits>

#include "core/experiment_core.hpp"

namespace ratchet::view {
namespace {

using core::TrialState;

report::LiveTrial row_of(const core::ExperimentCore& experiment, TrialId id) {
  const core::Scope& scope = experiment.scope();
  const core::Trial& trial = experiment.roster().at(id);
  const core::TrialRecord& record = trial.record();
  report::LiveTrial row{id, record.state, record.config, record.progress.iteration()};
  if (const core::CheckpointRecord* checkpoint = scope.ledger.newest(id))
    row.checkpoint_iteration = checkpoint->name.iteration;
  if (const double score = scope.rules.score(record.progress); score < kForever)
    row.value = scope.rules.value(score);
  if (trial.attempt() != nullptr) row.worker = trial.attempt()->record.worker;
  row.preemptions = record.preemptions;
  return row;
}

std::optional<std::int64_t> total_trials(const core::ExperimentCore& experiment) {
  const Experiment& settings = experiment.scope().rules.settings;
  const core::Roster& roster = experiment.roster();
  if (experiment.scope().strategy.exhausted()) return roster.size();
  std::optional<std::int64_t> samples = settings.num_samples;
  if (settings.search.type == SearchType::grid) {
    if (const auto size = settings.space.size()) samples = std::min(*size, samples.value_or(*size));
  }
  if (!samples) return std::nullopt;
  return std::max(*samples, roster.samples()) + (roster.size() - roster.samples());
}

// Whichever of the trials and the budgets is nearest to its end.
std::optional<double> fraction_done(const core::ExperimentCore& experiment,
                                    std::optional<std::int64_t> total) {
  const core::Scope& scope = experiment.scope();
  const Experiment::Budget& budget = scope.rules.settings.budget;
  std::optional<double> fraction;
  const auto consider = [&](double done, double all) {
    fraction = std::clamp(done / all, fraction.value_or(0), 1.0);
  };
  if (total && *total > 0) {
    auto done = static_cast<double>(experiment.roster().size() - scope.tally.in_state(TrialState::pending) -
                                    scope.tally.in_state(TrialState::running));
    for (const TrialId id : scope.placements.trials()) {
      done += std::min(1.0, static_cast<double>(experiment.roster().at(id).record().progress.iteration()) /
                                static_cast<double>(scope.rules.plan.stops.iteration));
    }
    consider(done, static_cast<double>(*total));
  }
  if (budget.iterations)
    consider(static_cast<double>(scope.budget.spent()), static_cast<double>(*budget.iterations));
  if (budget.time) consider(scope.journal.elapsed(), budget.time->count());
  return fraction;
}

}  // namespace

report::LiveState live_state_of(const core::ExperimentCore& experiment) {
  const core::Scope& scope = experiment.scope();
  report::LiveState state{scope.rules.settings.name, scope.rules.plan.metric, scope.rules.plan.maximise};
  for (std::size_t i = 0; i < state.counts.size(); ++i)
    state.counts[i] = scope.tally.in_state(static_cast<TrialState>(i));
  state.total_trials = total_trials(experiment);
  state.fraction_done = fraction_done(experiment, state.total_trials);
  state.elapsed = scope.journal.elapsed();
  state.workers = std::ssize(scope.head.pool.workers());
  state.preemptions = scope.tally.preemptions();
  state.steps_repeated = scope.tally.steps_repeated();
  for (const TrialId id : scope.placements.trials()) {
    if (state.running.size() == report::LiveState::kRunningShown) break;
    if (experiment.roster().at(id).record().state == TrialState::running)
      state.running.push_back(row_of(experiment, id));
  }
  for (const auto& [score, id] : scope.tally.ranking()) {
    if (state.best.size() == report::LiveState::kBestShown) break;
    state.best.push_back(row_of(experiment, id));
  }
  return state;
}

}  // namespace ratchet::view
