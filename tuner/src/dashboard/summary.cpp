#include <algorithm>
#include <cmath>
#include <set>

#include "dashboard/activity.hpp"
#include "dashboard/answers.hpp"
#include "json/writer.hpp"
#include "report/cost.hpp"
#include "report/names.hpp"

namespace ratchet::dashboard {
namespace {

/// What one pass over the trials and their attempts finds.
struct Survey {
  report::TrialCounts counts{};
  report::Cost cost;
  std::int64_t results = 0;
  std::int64_t longest = 0;
  std::int64_t interruptions = 0;
  Interruption total;

  void add(const core::TrialRecord& trial) {
    ++counts.at(static_cast<std::size_t>(trial.state));
    results += trial.progress.iteration() - trial.inherited;
    longest = std::max(longest, trial.progress.iteration());
  }

  void add(const Stint& stint) {
    cost.add(stint.attempt);
    if (!stint.interruption) return;
    ++interruptions;
    total.lost.steps += stint.interruption->lost.steps;
    total.lost.seconds += stint.interruption->lost.seconds;
    total.at_stake.steps += stint.interruption->at_stake.steps;
    total.at_stake.seconds += stint.interruption->at_stake.seconds;
  }
};

std::set<std::int64_t> rungs_up_to(const SchedulerOptions& scheduler, std::int64_t last) {
  constexpr std::size_t kMostRungs = 64;
  std::set<std::int64_t> rungs;
  if (scheduler.type != SchedulerType::asha) return rungs;
  if (scheduler.max_t) last = std::min(last, *scheduler.max_t - 1);
  for (auto exact = static_cast<double>(scheduler.grace_period);
       std::round(exact) <= static_cast<double>(last) && rungs.size() < kMostRungs;
       exact *= scheduler.reduction_factor)
    rungs.insert(std::llround(exact));
  return rungs;
}

void append_survey(json::Writer& out, const Survey& survey) {
  out.key("counts").begin_object();
  for (std::size_t state = 0; state < survey.counts.size(); ++state)
    member(out, report::name_of(static_cast<core::TrialState>(state)), survey.counts.at(state));
  out.end_object();
  member(out, "iterations", survey.results);
  member(out, "interruptions", survey.interruptions);
  member(out, "lost_steps", survey.total.lost.steps);
  member(out, "lost_seconds", survey.total.lost.seconds);
  member(out, "steps_at_stake", survey.total.at_stake.steps);
  member(out, "seconds_at_stake", survey.total.at_stake.seconds);
  member(out, "save_share", survey.cost.save_share());
}

}  // namespace

std::vector<std::string> metric_names(store::Reader& reader) {
  constexpr std::int64_t kTrialsRead = 3;
  constexpr std::int64_t kResultsRead = 200;
  std::vector<std::string> names;
  std::set<std::string> known;
  const auto add = [&](const std::string& name) {
    if (!name.empty() && known.insert(name).second) names.push_back(name);
  };
  const auto add_those_of = [&](const Result& result) {
    if (result.metrics.empty()) return;
    for (const Metrics::Entry& entry : Metrics::from_json(result.metrics)) add(entry.name);
  };

  known.insert("done");
  add(reader.settings().metric);
  std::int64_t read = 0;
  reader.for_each_trial([&](const core::TrialRecord& trial) {
    add_those_of(trial.progress.last);
    if (trial.progress.iteration() == 0 || ++read > kTrialsRead) return;
    for (const Result& result : reader.latest_results(trial.id, kResultsRead)) add_those_of(result);
  });
  if (read > 0) add("time_this_iter_s");
  return names;
}

std::string summary_json(store::Reader& reader) {
  const Experiment& settings = reader.settings();
  const core::ExperimentRecord experiment = reader.experiment();
  Survey survey;
  reader.for_each_trial([&](const core::TrialRecord& trial) { survey.add(trial); });
  const std::vector<Stint> stints = all_stints(reader);
  for (const Stint& stint : stints) survey.add(stint);
  // The stored time stands still while the head has nothing to commit.
  const Seconds busy = experiment.state == core::ExperimentState::running ? Axis(stints).length() : 0;

  json::Writer out;
  out.begin_object();
  member(out, "name", settings.name);
  member(out, "description", settings.description);
  member(out, "state", report::name_of(experiment.state));
  member(out, "error", experiment.error);
  member(out, "waiting", experiment.waiting);
  member(out, "elapsed", std::max(experiment.elapsed, busy));
  member(out, "metric", settings.metric);
  member(out, "mode", std::string_view(settings.mode == Experiment::Mode::max ? "max" : "min"));
  member(out, "score", std::string_view(settings.score == Experiment::Score::best ? "best" : "last"));
  member(out, "job", settings.is_job());
  member(out, "trials", reader.trial_count());
  member(out, "num_samples", settings.num_samples);
  member(out, "workers", reader.workers().size());
  member(out, "varies", std::ranges::any_of(settings.space.parameters, [](const Parameter& parameter) {
           return !std::holds_alternative<Constant>(parameter.domain);
         }));
  append_survey(out, survey);
  member(out, "metrics", metric_names(reader));
  array_member(out, "rungs", rungs_up_to(settings.scheduler, survey.longest),
               [&](std::int64_t rung) { out.value(rung); });
  for (const core::TrialRecord& best : reader.best_trials(1)) {
    member(out, "best_trial", number_of(best.id));
    const Evidence* config = reader.evidence().empty() ? nullptr : &reader.evidence().front();
    member(out, "best_value",
           config != nullptr ? reader.objective().value_of(Score{config->loss})
                             : reader.objective().value_of(best.progress));
    if (config != nullptr)
      members(out, "best_runs", std::ssize(config->runs), "best_error", config->standard_error);
  }
  out.end_object();
  return out.take();
}

}  // namespace ratchet::dashboard
