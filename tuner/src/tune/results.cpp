#include <ratchet/tune.hpp>

#include <algorithm>

#include "control/client.hpp"
#include "report/best.hpp"
#include "report/metrics.hpp"

namespace ratchet {
namespace {

Results::State state_of(core::TrialState state) {
  switch (state) {
    case core::TrialState::pending:
      break;
    case core::TrialState::running:
      return Results::State::running;
    case core::TrialState::paused:
      return Results::State::paused;
    case core::TrialState::completed:
      return Results::State::completed;
    case core::TrialState::early_stopped:
      return Results::State::early_stopped;
    case core::TrialState::failed:
      return Results::State::failed;
    case core::TrialState::cancelled:
      return Results::State::cancelled;
  }
  return Results::State::pending;
}

Results::Best best_of(const store::Folder& folder, const report::Pick& found) {
  Results::Best best{found.trial, Config::from_json(found.config).without_nulls(), found.iteration,
                     found.value};
  best.values = found.values;
  best.runs = found.runs;
  best.standard_error = found.standard_error;
  if (found.checkpoint) {
    best.checkpoint = folder.checkpoint(found.checkpoint->name);
    best.checkpoint_iteration = found.checkpoint->name.iteration;
  }
  return best;
}

}  // namespace

Results::Results(const std::filesystem::path& dir) {
  const store::Folder folder(dir);
  store::Reader reader = control::open_reader(folder);
  const core::ExperimentRecord experiment = reader.experiment();
  dir_ = folder.root();
  finished_ = experiment.state == core::ExperimentState::finished;
  error_ = experiment.error;
  reader.for_each_trial([&](const core::TrialRecord& trial) {
    trials_.push_back({trial.id, state_of(trial.state), Config::from_json(trial.config).without_nulls(),
                       trial.progress.iteration(), report::metrics_of(trial.progress.last),
                       reader.objective().value_of(trial.progress), trial.error, trial.repeat_of});
  });
  try {
    const report::Best found = report::find_best(reader);
    best_ = best_of(folder, found);
    for (const report::Pick& member : found.front) front_.push_back(best_of(folder, member));
  } catch (const std::runtime_error& error) {
    why_no_best_ = error.what() + (error_.empty() ? "" : "\n" + error_);
    const auto failed =
        std::ranges::find_if(trials_, [](const Trial& trial) { return !trial.error.empty(); });
    if (failed != trials_.end()) why_no_best_ += "\nthe first failed because " + failed->error;
  }
}

Results::Best Results::best() const {
  if (!best_) throw std::runtime_error(why_no_best_);
  return *best_;
}

Results::Best Results::best(const std::string& where) const {
  const store::Folder folder(dir_);
  store::Reader reader = control::open_reader(folder);
  return best_of(folder, report::find_best(reader, {.where = where}));
}

std::vector<Metrics> Results::history(TrialId trial) const {
  std::vector<Metrics> history;
  control::open_reader(store::Folder(dir_)).for_each_result_of(trial, [&](const Result& result) {
    history.push_back(report::metrics_of(result));
  });
  return history;
}

}  // namespace ratchet
