#include "view/live_state.hpp"

#include <algorithm>
#include <limits>

#include "core/experiment_view.hpp"

namespace ratchet::view {
namespace {

using core::TrialState;

report::LiveTrial row_of(const core::ExperimentView& experiment, TrialId id) {
  const core::TrialRecord& record = experiment.trial(id);
  report::LiveTrial row{id, record.state, record.config, record.progress.iteration()};
  row.checkpoint_iteration = experiment.checkpoint_iteration(id);
  row.value = experiment.rules().plan.objective.value_of(record.progress);
  if (experiment.placed_trials().contains(id)) row.worker = experiment.placement(id).worker_name;
  row.preemptions = record.preemptions;
  return row;
}

std::optional<std::int64_t> total_trials(const core::ExperimentView& experiment) {
  const Experiment& settings = experiment.rules().settings;
  if (experiment.is_space_used_up()) return experiment.trial_count();
  std::optional<std::int64_t> samples = settings.num_samples;
  if (settings.search.type == SearchType::grid) {
    if (const auto size = settings.space.size()) samples = std::min(*size, samples.value_or(*size));
  }
  if (!samples) return std::nullopt;
  return std::max(*samples, experiment.sample_count()) +
         (experiment.trial_count() - experiment.sample_count());
}

// Whichever of the trials and the budgets is nearest to its end.
std::optional<double> fraction_done(const core::ExperimentView& experiment,
                                    std::optional<std::int64_t> total) {
  const Experiment::Budget& budget = experiment.rules().settings.budget;
  std::optional<double> fraction;
  const auto consider = [&](double done, double all) {
    fraction = std::clamp(done / all, fraction.value_or(0), 1.0);
  };
  if (total && *total > 0) {
    auto done =
        static_cast<double>(experiment.trial_count() - experiment.totals().in_state(TrialState::pending) -
                            experiment.totals().in_state(TrialState::running));
    for (const TrialId id : experiment.placed_trials()) {
      done += std::min(1.0, static_cast<double>(experiment.trial(id).progress.iteration()) /
                                static_cast<double>(experiment.rules().plan.stops.iteration));
    }
    consider(done, static_cast<double>(*total));
  }
  if (budget.iterations)
    consider(static_cast<double>(experiment.iterations_spent()), static_cast<double>(*budget.iterations));
  if (budget.time) consider(experiment.elapsed(), budget.time->count());
  return fraction;
}

}  // namespace

report::LiveState live_state_of(const core::ExperimentView& experiment) {
  report::LiveState state{experiment.rules().settings.name, experiment.rules().plan.objective.metric,
                          experiment.rules().plan.objective.maximise};
  for (std::size_t i = 0; i < state.counts.size(); ++i)
    state.counts[i] = experiment.totals().in_state(static_cast<TrialState>(i));
  state.total_trials = total_trials(experiment);
  state.fraction_done = fraction_done(experiment, state.total_trials);
  state.elapsed = experiment.elapsed();
  state.workers = experiment.worker_count();
  state.preemptions = experiment.totals().preemptions();
  state.steps_repeated = experiment.totals().steps_repeated();
  for (const TrialId id : experiment.placed_trials()) {
    if (state.running.size() == report::LiveState::kRunningShown) break;
    if (experiment.trial(id).state == TrialState::running) state.running.push_back(row_of(experiment, id));
  }
  for (const auto& [score, id] : experiment.totals().ranking()) {
    if (state.best.size() == report::LiveState::kBestShown) break;
    state.best.push_back(row_of(experiment, id));
  }
  return state;
}

}  // namespace ratchet::view
