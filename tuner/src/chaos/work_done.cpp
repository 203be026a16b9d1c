#include "chaos/work_done.hpp"

#include <algorithm>
#include <limits>

namespace ratchet::chaos {
namespace {

/// The guess at the length of a trial that ends by itself, until one has.
constexpr double kShortTrial = 8;

double expected_iterations(store::Reader& reader, double per_sample, double done) {
  const Experiment& settings = reader.settings();
  double expected = kForever;
  if (settings.num_samples) expected = per_sample * static_cast<double>(*settings.num_samples);
  if (const auto size = settings.space.size(); size && settings.search.type == SearchType::grid)
    expected = std::min(expected, per_sample * static_cast<double>(*size));
  if (settings.budget.iterations)
    expected = std::min(expected, static_cast<double>(*settings.budget.iterations));
  if (const Seconds elapsed = reader.experiment().elapsed; settings.budget.time && elapsed > 0)
    expected = std::min(expected, done * settings.budget.time->count() / elapsed);
  return expected < kForever ? expected : 2 * done;
}

}  // namespace

WorkDone work_done(store::Reader& reader, std::int64_t last_iteration) {
  using State = core::TrialState;
  WorkDone work;
  double settled = 0;
  double settled_iterations = 0;
  reader.for_each_trial([&](const core::TrialRecord& trial) {
    const std::int64_t iteration = trial.progress.iteration();
    work.iterations += iteration - trial.inherited;
    work.longest = std::max(work.longest, iteration);
    if (trial.state == State::running && (!work.running || iteration > work.running->iteration))
      work.running = {static_cast<std::int64_t>(trial.id), iteration, trial.progress.last.seconds};
    if (trial.state == State::running || trial.state == State::pending || iteration == 0) return;
    ++settled;
    settled_iterations += static_cast<double>(iteration);
  });
  work.any_settled = settled > 0;

  const bool has_end = last_iteration < std::numeric_limits<std::int64_t>::max();
  const double first_guess = has_end ? static_cast<double>(last_iteration)
                                     : std::max(kShortTrial, 2 * static_cast<double>(work.longest));
  // Under `pbt` a paused trial, or a clone in its place, always goes on to the end.
  const bool runs_on = has_end && reader.settings().scheduler.type == SchedulerType::pbt;
  const double per_sample = work.any_settled && !runs_on ? settled_iterations / settled : first_guess;
  work.expected = expected_iterations(reader, per_sample, static_cast<double>(work.iterations));
  return work;
}

}  // namespace ratchet::chaos
