#include "view/live_state.hpp"

#include <algorithm>
#include <limits>

#include "core/experiment_view.hpp"
#include "messages/front.hpp"

namespace ratchet::view {
namespace {

using core::TrialState;

constexpr std::int64_t kMostCounted = 1LL << 50;

report::LiveTrial row_of(const core::ExperimentView& experiment, TrialId id) {
  const core::TrialRecord& record = experiment.trial(id);
  report::LiveTrial row{id, record.state, record.config, record.progress.iteration()};
  row.checkpoint_iteration = experiment.checkpoint_iteration(id);
  row.value = report::objective_cell(experiment.rules().plan.objective, record.progress);
  if (experiment.placed_trials().contains(id)) row.worker = experiment.placement(id).worker_name;
  row.preemptions = record.preemptions;
  return row;
}

std::optional<std::int64_t> total_trials(const core::ExperimentView& experiment) {
  const Experiment& settings = experiment.rules().settings;
  if (experiment.is_search_over()) return experiment.trial_count();
  std::optional<std::int64_t> samples = settings.num_samples;
  if (settings.search.type == SearchType::grid) {
    if (const auto size = settings.space.size()) samples = std::min(*size, samples.value_or(*size));
  }
  if (!samples) return std::nullopt;
  const bool repeats_all = settings.repeats > 1 && settings.scheduler.type == SchedulerType::fifo;
  const std::int64_t configs = std::max(*samples, experiment.sample_count());
  return std::max(configs + experiment.trial_count() - experiment.sample_count(),
                  repeats_all ? std::min(configs, kMostCounted) * settings.repeats : 0);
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
  if (budget.cost) consider(experiment.money(), *budget.cost);
  if (budget.time) consider(experiment.elapsed(), budget.time->count());
  return fraction;
}

/// A trial, and with repeats the mean of its config as text.
using Leader = std::pair<TrialId, std::string>;

/// The first few, or the whole front. The head knows each trial only by the result that it is ranked by.
std::vector<Leader> leaders_of(const core::ExperimentView& experiment, bool is_front) {
  std::vector<Leader> leaders;
  const auto is_full = [&] { return !is_front && leaders.size() == report::LiveState::kBestShown; };
  const std::vector<Evidence> configs = experiment.evidence();
  for (const Evidence& config : configs) {
    if (is_full() || !config.criteria.eligible() || (is_front && !config.on_front)) continue;
    std::string mean =
        report::objective_cell(experiment.rules().plan.objective, config.loss, config.criteria);
    if (config.standard_error)
      mean +=
          " +-" + report::short_number(*config.standard_error) + " of " + std::to_string(config.runs.size());
    leaders.emplace_back(config.first, std::move(mean));
  }
  Front<int> front;
  for (const TrialId id : experiment.ranking(is_front ? experiment.trial_count()
                                                      : std::int64_t{report::LiveState::kBestShown})) {
    if (is_full() || !configs.empty()) break;
    if (!is_front || front.offer(experiment.score_of(id).losses())) leaders.emplace_back(id, "");
  }
  return leaders;
}

}  // namespace

report::LiveState live_state_of(const core::ExperimentView& experiment) {
  report::LiveState state{experiment.rules().settings.name,
                          report::objective_heading(experiment.rules().plan.objective),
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
  state.is_front = !experiment.rules().plan.objective.further.empty();
  const std::vector<Leader> leaders = leaders_of(experiment, state.is_front);
  const std::size_t shown = std::min(leaders.size(), report::LiveState::kBestShown);
  for (std::size_t place = 0; place < shown; ++place) {
    const auto& [id, mean] = leaders[place * (leaders.size() - 1) / std::max<std::size_t>(shown - 1, 1)];
    report::LiveTrial& row = state.best.emplace_back(row_of(experiment, id));
    if (!mean.empty()) row.value = mean;
  }
  return state;
}

}  // namespace ratchet::view
