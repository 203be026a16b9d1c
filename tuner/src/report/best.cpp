#include "report/best.hpp"

#include <algorithm>
#include <stdexcept>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "report/metrics.hpp"
#include "report/names.hpp"
#include "report/picker.hpp"

namespace ratchet::report {
namespace {

using Among = Picker::Among;

/// Says how a result that is not eligible falls short.
std::string shortfall_of(const Objective& objective, const Metrics& values) {
  std::vector<std::string> faults;
  for (const std::string& name : objective.metrics()) {
    if (!values.contains(name)) faults.push_back(fmt::format("it lacks `{}`", printable(name)));
  }
  for (const auto& [name, at_most, at_least] : objective.limits) {
    const std::optional<double> value = values.find(name);
    if (value && at_most && !(*value <= *at_most))
      faults.push_back(fmt::format("{} must be at most {:g}", printable(name), *at_most));
    if (value && at_least && !(*value >= *at_least))
      faults.push_back(fmt::format("{} must be at least {:g}", printable(name), *at_least));
  }
  return faults.empty() ? "" : fmt::format("; {}", fmt::join(faults, ", and "));
}

[[noreturn]] void explain_absence(store::Reader& reader, Picker& picker, const Selection& selection) {
  const Objective& objective = reader.objective();
  if (!selection.where.empty() && !Picker(reader).leaders(Among::all, 1).empty())
    throw std::runtime_error(fmt::format("no result{} meets `{}`",
                                         objective.limits.empty() ? "" : " within the limits",
                                         printable(selection.where)));
  const std::optional<Pick> nearest = objective.has_criteria() ? picker.nearest() : std::nullopt;
  if (!nearest) {
    throw std::runtime_error(
        fmt::format("there is no best result yet: no trial has a finite `{}`", printable(objective.metric)));
  }
  throw std::runtime_error(fmt::format(
      "no result {}\nthe nearest is trial {} at iteration {}, with {}{}{}\nits config is {}",
      objective.limits.empty() ? "has every objective" : "is within the limits",
      static_cast<std::int64_t>(nearest->trial), nearest->iteration, nearest->runs > 1 ? "the means " : "",
      describe(nearest->values), shortfall_of(objective, nearest->values), short_config(nearest->config)));
}

/// Names the saved one, unless there is none.
Best choose_between(store::Reader& reader, Pick leader, std::optional<Pick> saved) {
  if (!saved) {
    // A script may save only between its results. Its newest state is then the nearest thing to a model.
    std::vector<core::CheckpointRecord> own = reader.checkpoints(leader.trial);
    if (!reader.settings().command.empty() && !own.empty() && own.back().name.part > 0)
      leader.checkpoint = std::move(own.back());
    return {std::move(leader)};
  }
  const bool is_as_good = saved->value == leader.value;
  return {std::move(*saved), is_as_good ? std::nullopt : std::optional(std::move(leader))};
}

Best best_of_trial(store::Reader& reader, Picker& picker, const Selection& selection, TrialId id) {
  const auto number = static_cast<std::int64_t>(id);
  const std::optional<core::TrialRecord> trial = reader.trial(id);
  if (!trial)
    throw InputError(fmt::format("there is no trial {}; the experiment has {}", number,
                                 counted(reader.trial_count(), "trial")));
  std::optional<Pick> leader = picker.of_trial(*trial, Among::all);
  if (leader && !trial->infeasible)
    return choose_between(reader, std::move(*leader), picker.of_trial(*trial, Among::saved));
  const Objective& objective = reader.objective();
  const std::optional<Result> result = ranked_result(reader, *trial);
  if (trial->infeasible) throw std::runtime_error(fmt::format("trial {} is infeasible", number));
  if (!result || result->loss == kForever)
    throw std::runtime_error(fmt::format("trial {} has no finite `{}`", number, printable(objective.metric)));
  if (Score::of(*result).eligible())
    throw std::runtime_error(
        fmt::format("no result of trial {} meets `{}`", number, printable(selection.where)));
  const Metrics values = values_of(objective, *result);
  throw std::runtime_error(
      fmt::format("no result of trial {} can be best; the nearest is at iteration {}, with {}{}", number,
                  result->iteration, describe(values), shortfall_of(objective, values)));
}

Best best_of_all(store::Reader& reader, Picker& picker, const Selection& selection) {
  const auto count = static_cast<std::size_t>(std::min(selection.top.value_or(1), reader.trial_count() + 1));
  std::vector<Pick> leaders = picker.leaders(Among::all, count);
  if (leaders.empty()) explain_absence(reader, picker, selection);
  const std::vector<Pick> saved = picker.leaders(Among::saved, count);
  Best best =
      choose_between(reader, leaders.front(), saved.empty() ? std::nullopt : std::optional(saved.front()));
  if (!selection.top) return best;
  // Where too few have a model, as under `keep_trials`, the best of the others follow.
  best.top = saved.empty() ? std::vector<Pick>{best} : saved;
  for (Pick& leader : leaders) {
    const auto is_same = [&](const Pick& one) {
      return one.trial == leader.trial || (!reader.evidence().empty() && one.config == leader.config);
    };
    if (best.top.size() < count && std::ranges::none_of(best.top, is_same))
      best.top.push_back(std::move(leader));
  }
  return best;
}

}  // namespace

Best find_best(store::Reader& reader, const Selection& selection) {
  if (reader.objective().metric.empty())
    throw std::runtime_error("the experiment has no `metric`, so no trial is best");
  if (const std::string clash = reader.experiment().clash; !clash.empty())
    throw std::runtime_error("no trial is best, since several have shared the file " + printable(clash));
  Picker picker(reader, selection.where);
  Best best = selection.trial ? best_of_trial(reader, picker, selection, *selection.trial)
                              : best_of_all(reader, picker, selection);
  best.front =
      reader.objective().further.empty() ? std::vector<Pick>{best.unsaved.value_or(best)} : picker.front();
  const Result last = reader.trial(best.trial).value_or(core::TrialRecord()).progress.last;
  for (const std::string& name : reader.objective().metrics()) {
    if (last.loss.value_or(kForever) < best.score.loss && !metrics_of(last).contains(name))
      best.lacking = name;
  }
  const auto complete = [&](Pick& pick) {
    pick.config = reader.settings().space.with_earlier_values(Config::from_json(pick.config)).to_json();
  };
  complete(best);
  if (best.unsaved) complete(*best.unsaved);
  std::ranges::for_each(best.front, complete);
  std::ranges::for_each(best.top, complete);
  best.is_chosen = selection.trial.has_value();
  best.newest_revision = reader.newest_revision();
  return best;
}

}  // namespace ratchet::report
