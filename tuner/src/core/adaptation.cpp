#include "core/adaptation.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "experiment/assignments.hpp"
#include "experiment/document/wording.hpp"
#include "experiment/objective.hpp"
#include "experiment/settings.hpp"

namespace ratchet::core {
namespace {

using Kind = RequestRecord::Kind;

Writes& writes_of(Opening& opening) {
  return opening.adaptation ? *opening.adaptation : opening.adaptation.emplace();
}

std::string listed(const std::vector<std::string>& assignments) {
  return document::one_line(document::shortened(fmt::format("{}", fmt::join(assignments, " ")), 400));
}

/// Returns whether any trial has been forgotten or taken back.
bool carry_out_requests(Opening& opening, double unix_time) {
  bool has_forgotten = false;
  for (RequestRecord& request : opening.stored.requests) {
    if (request.done_at || !request.needs_opening()) continue;
    for (const TrialId id : request.trials) {
      TrialRecord& trial = opening.stored.trials.at(static_cast<std::size_t>(id));
      trial.forgotten = request.kind == Kind::forget;
      writes_of(opening).trials[id] = trial;
      has_forgotten = true;
    }
    request.done_at = unix_time;
    writes_of(opening).requests.push_back(request);
  }
  return has_forgotten;
}

void renew_lessons(Opening& opening, std::vector<Lesson> added) {
  std::vector<Lesson>& lessons = opening.stored.lessons;
  const std::size_t dropped = std::erase_if(lessons, [&](const Lesson& lesson) {
    return std::ranges::count(opening.settings.learn_from, lesson.source) == 0;
  });
  if (dropped == 0 && added.empty()) return;
  std::ranges::move(added, std::back_inserter(lessons));
  writes_of(opening).lessons = lessons;
}

/// A later last iteration or a larger population moves no rung.
bool judges_elsewhere(SchedulerOptions before, const SchedulerOptions& now) {
  before.max_t = now.max_t;
  before.population = now.population;
  return before != now;
}

}  // namespace

void require_earlier_values(const Space& space, const TrialRecord& trial) {
  const auto missing = space.missing_from(space.with_earlier_values(Config::from_json(trial.config)));
  if (missing.empty()) return;
  throw InputError(
      fmt::format("space.{0} is new, and trial {1} has no value for it; add `was: VALUE` to the parameter, "
                  "with the value "
                  "that the old trials had, or start again with --fresh",
                  document::one_line(missing.front()->name), static_cast<std::int64_t>(trial.id)));
}

Amendments amendments_for(Amendments before, const Experiment& given, const Flags& flags) {
  std::vector<std::string>& assignments = before.assignments;
  if (!before.given.empty())
    experiment::drop_overruled(assignments, experiment::from_stored(before.given, "the settings"), given);
  for (const std::string& flag : flags.on_file) {
    if (!before.flags.has(flag)) experiment::drop_replaced(assignments, flag);
  }
  for (const std::string& flag : flags.on_assignments) {
    if (!before.flags.has(flag)) experiment::add_assignment(assignments, flag);
  }
  return {assignments.empty() ? "" : experiment::to_yaml(given), assignments, flags};
}

void settle_settings(Opening& opening, const std::optional<Flags>& flags) {
  Amendments now = opening.stored.amendments;
  std::vector<std::string> unapplied = open_assignments(opening.stored.requests);
  for (const std::string& assignment : unapplied) experiment::add_assignment(now.assignments, assignment);
  if (now.given.empty() && !unapplied.empty() && opening.previous)
    now.given = experiment::to_yaml(*opening.previous);
  if (flags) {
    now = amendments_for(std::move(now), opening.settings, *flags);
    unapplied = now.assignments;
    if (!unapplied.empty())
      opening.changes.push_back("still in force from `ratchet set`: " + listed(unapplied));
  }
  if (now != opening.stored.amendments)
    writes_of(opening).amendments = opening.stored.amendments = std::move(now);
  if (!opening.previous) return;
  try {
    opening.settings = experiment::with_assignments(std::move(opening.settings), unapplied);
  } catch (const InputError& error) {
    throw InputError(error.what() + ("\nthe file no longer goes with `ratchet set " + listed(unapplied)) +
                     "`; give those keys new values in the file or with --set");
  }
  opening.settings = experiment::resumed(*opening.previous, std::move(opening.settings));
  if (flags && opening.settings.space != opening.previous->space) {
    for (const TrialRecord& trial : opening.stored.trials)
      require_earlier_values(opening.settings.space, trial);
  }
  std::ranges::move(experiment::describe_changes(*opening.previous, opening.settings),
                    std::back_inserter(opening.changes));
}

void adapt(Opening& opening, const HistoryReader& read_history, double unix_time,
           std::vector<Lesson> lessons) {
  Stored& stored = opening.stored;
  const Experiment& now = opening.settings;
  const Experiment& before = opening.previous ? *opening.previous : now;
  const bool has_forgotten = carry_out_requests(opening, unix_time);
  renew_lessons(opening, std::move(lessons));

  const bool has_new_limits = experiment::has_other_limits(before, now);
  const bool has_new_rungs = !now.own_scheduler && judges_elsewhere(before.scheduler, now.scheduler);
  const bool has_new_space = before.space != now.space || before.where != now.where;
  if (has_new_limits || has_new_rungs) retell(now, has_new_limits, read_history, stored, writes_of(opening));
  if (has_new_space || has_new_limits || before.search != now.search)
    stored.experiment.first_since_change = std::ssize(stored.trials);

  const bool is_revised =
      has_forgotten || has_new_limits || has_new_rungs || has_new_space || before.seed != now.seed;
  if (is_revised || before.search != now.search)
    writes_of(opening).searcher = stored.searcher = {stored.events.empty() ? 0 : stored.events.back().order};
  if (is_revised || before.scheduler != now.scheduler) writes_of(opening).scheduler = stored.scheduler = {};
  if (opening.adaptation) opening.adaptation->experiment = stored.experiment;
}

}  // namespace ratchet::core
