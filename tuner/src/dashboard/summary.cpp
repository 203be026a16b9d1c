#include <algorithm>
#include <map>
#include <set>

#include "dashboard/answers.hpp"
#include "json/writer.hpp"
#include "report/best.hpp"
#include "report/cost.hpp"
#include "report/deadline.hpp"
#include "report/entry_state.hpp"
#include "report/failures.hpp"
#include "store/mirror_lag.hpp"

namespace ratchet::dashboard {
namespace {

constexpr std::size_t kMostCauses = 20;
constexpr std::size_t kMostRungs = 64;

/// What one pass over the trials finds.
struct Survey {
  std::map<std::string_view, std::int64_t> counts;
  report::Cost cost;
  report::Failures failures;
  std::int64_t results = 0;
  std::int64_t longest = 0;
  std::int64_t interruptions = 0;
  report::Work at_stake;
  std::set<std::int64_t> paused_at;

  void add(const core::TrialRecord& trial, const report::Stints& stints) {
    ++counts[shown_state(trial)];
    cost.add(trial);
    cost.seconds_repeated += stints.lost_before_results(trial);
    if (trial.state == core::TrialState::failed) failures.add(trial);
    if (trial.verdict == core::Verdict::pause) paused_at.insert(trial.judged);
    results += trial.progress.iteration() - trial.inherited;
    longest = std::max(longest, trial.progress.iteration());
    for (const report::Interruption& interruption : stints.interruptions_of(trial)) {
      ++interruptions;
      at_stake.add(interruption.at_stake);
    }
  }
};

void append_survey(json::Writer& out, const Survey& survey, const SchedulerOptions& scheduler) {
  out.key("counts").begin_object();
  for (const auto& [state, count] : survey.counts) member(out, state, count);
  out.end_object();
  members(out, "iterations", survey.results, "interruptions", survey.interruptions);
  members(out, "lost_steps", survey.cost.steps_repeated, "lost_seconds", survey.cost.seconds_repeated);
  members(out, "steps_at_stake", survey.at_stake.steps, "seconds_at_stake", survey.at_stake.seconds);
  member(out, "save_share", survey.cost.save_share());

  std::vector<report::Failures::Group> groups = survey.failures.groups();
  member(out, "cause_count", groups.size());
  groups.resize(std::min(groups.size(), kMostCauses));
  objects_member(out, "causes", groups, [&](const report::Failures::Group& group) {
    members(out, "cause", group.cause, "count", group.trials.size(), "first", group.trials.front());
  });

  // `auto` plans its rungs as it goes, so they show only in where its trials wait.
  std::vector<std::int64_t> rungs = report::rungs_up_to(scheduler, survey.longest);
  if (scheduler.type == SchedulerType::automatic)
    rungs.assign(survey.paused_at.begin(), survey.paused_at.end());
  rungs.resize(std::min(rungs.size(), kMostRungs));
  members(out, "scheduler", report::scheduler_name(scheduler.type), "rungs", rungs);
}

void append_aims(json::Writer& out, const Objective& objective) {
  const auto mode = [](bool maximise) { return std::string_view(maximise ? "max" : "min"); };
  members(out, "metric", objective.metric, "mode", mode(objective.maximise));
  member(out, "score", std::string_view(objective.by_last ? "last" : "best"));
  objects_member(out, "further", objective.further, [&](const Objective::Further& further) {
    members(out, "metric", further.metric, "mode", mode(further.maximise));
  });
  objects_member(out, "limits", objective.limits, [&](const auto& limit) {
    const auto& [metric, at_most, at_least] = limit;
    members(out, "metric", metric, "at_most", at_most, "at_least", at_least);
  });
}

/// What `best` and `best --top` name.
void append_best(json::Writer& out, store::Reader& reader) {
  report::Best best;
  try {
    best = report::find_best(reader, {.top = kLeaders});
  } catch (const std::runtime_error& error) {
    return members(out, "why_no_best", std::string_view(error.what()), "leaders", json::Raw{"[]"});
  }
  out.key("best").begin_object();
  append_members(out, reader, best);
  if (const auto& unsaved = best.unsaved)
    members(out, "unsaved_trial", number_of(unsaved->trial), "unsaved_value", unsaved->value);
  out.end_object();
  array_member(out, "leaders", best.top, [&](const report::Pick& pick) { out.value(number_of(pick.trial)); });
}

void append_commitments(json::Writer& out, const store::Folder& folder, store::Reader& reader) {
  const core::ExperimentRecord experiment = reader.experiment();
  members(out, "money", experiment.money, "money_limit", reader.settings().budget.cost);
  if (const auto deadline = report::deadline_of(reader.settings(), experiment)) {
    member(out, "deadline",
           json::Raw{json::object("at", deadline->at, "expected_at", deadline->expected_at, "missed",
                                  deadline->is_missed, "ended", experiment.has_finished)});
  }
  if (const auto lag = store::mirror_lag(folder, reader))
    member(out, "mirror",
           json::Raw{json::object("lag_seconds", lag->seconds, "problem", lag->state.problem)});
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

std::string summary_json(const store::Folder& folder, store::Reader& reader) {
  const Experiment& settings = reader.settings();
  const core::ExperimentRecord experiment = reader.experiment();
  const report::Stints stints(folder, reader);
  Survey survey{.cost = {.time = reader.time_spent()}};
  reader.for_each_trial([&](const core::TrialRecord& trial) { survey.add(trial, stints); });

  json::Writer out;
  out.begin_object();
  members(out, "name", settings.name, "description", settings.description, "job", settings.is_job());
  members(out, "state", report::state_of(folder, reader), "error", experiment.error);
  members(out, "waiting", experiment.waiting, "elapsed", experiment.elapsed, "stamp", reader.stamp());
  members(out, "trials", reader.trial_count(), "num_samples", settings.num_samples);
  members(out, "workers", reader.workers().size(), "repeats", settings.repeats != 1);
  members(out, "revision", reader.newest_revision(), "metrics", metric_names(reader));
  member(out, "varies", std::ranges::any_of(settings.space.parameters, [](const Parameter& parameter) {
           return !std::holds_alternative<Constant>(parameter.domain);
         }));
  append_aims(out, reader.objective());
  append_survey(out, survey, settings.scheduler);
  append_best(out, reader);
  append_commitments(out, folder, reader);
  out.end_object();
  return out.take();
}

}  // namespace ratchet::dashboard
