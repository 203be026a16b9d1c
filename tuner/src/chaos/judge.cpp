#include "chaos/judge.hpp"

#include <algorithm>
#include <regex>

#include <fmt/format.h>

#include "validate/comparison.hpp"

namespace ratchet::chaos {
namespace {

/// After a difference. Two trainings could agree by chance on a coarse metric, such as an accuracy.
constexpr int kFurtherTrainings = 2;

/// A rounded timing can be the same in every undisturbed training and still change with a restart, just as
/// lost state does. Only its name tells the two apart.
bool is_named_as_timing(const std::string& metric) {
  static const std::regex kWordStart("([a-z])([A-Z])");
  static const std::regex kTiming(
      "(^|[^a-z])((run|wall|up)?time(stamp)?|timing|elapsed|duration|took|eta|(wall)?clock|wall|latency|"
      "speed|"
      "throughput|sec(ond)?s?|min(ute)?s|hours|ms|millis(econds)?|fps)($|[^a-z])|[^a-z]s$",
      std::regex::icase);
  return std::regex_search(std::regex_replace(metric, kWordStart, "$1_$2"), kTiming);
}

Metrics common_part(const Metrics& result, const Metrics& other, const std::string& objective) {
  Metrics part;
  for (const auto& [name, value] : result) {
    if (name == objective || other.contains(name)) part[name] = value;
  }
  return part;
}

}  // namespace

std::vector<Difference> Judge::differences(const History& disturbed, const History& undisturbed) {
  const std::string& objective = rules_.plan.objective.metric;
  std::map<std::int64_t, std::pair<Metrics, Metrics>> pairs;
  for (const auto& [iteration, result] : disturbed) pairs[iteration].first = result;
  for (const auto& [iteration, result] : undisturbed) pairs[iteration].second = result;
  std::vector<std::int64_t> iterations;
  validate::Steps ours;
  validate::Steps theirs;
  for (const auto& [iteration, pair] : pairs) {
    const auto& [one, other] = pair;
    // A script gives some metrics after the result that they join, so one that is ended there lacks them.
    const bool may_lack = rules_.is_script() && !one.empty() && !other.empty();
    iterations.push_back(iteration);
    ours.push_back(may_lack ? common_part(one, other, objective) : one);
    theirs.push_back(may_lack ? common_part(other, one, objective) : other);
  }

  std::vector<Difference> found;
  for (const validate::Difference& one : validate::compare(theirs, {ours})) {
    if (one.metric != objective && is_named_as_timing(one.metric)) ignored_.insert(one.metric);
    if (ignored_.contains(one.metric)) continue;
    found.push_back({.iteration = iterations[one.step],
                     .metric = one.metric,
                     .disturbed = one.restored,
                     .undisturbed = one.expected});
  }
  std::ranges::stable_sort(
      found, {}, [&](const Difference& one) { return std::pair(one.iteration, one.metric != objective); });
  return found;
}

std::optional<std::string> Judge::find_chance(const RecordedTrial& trial, const History& undisturbed) {
  const std::string& objective = rules_.plan.objective.metric;
  const bool has_objective =
      std::ranges::any_of(undisturbed, [&](const auto& entry) { return entry.second.contains(objective); });
  for (int count = 0; count < kFurtherTrainings; ++count) {
    const std::vector<Difference> varying = differences(trainer_.train(trial).history, undisturbed);
    for (const Difference& one : varying) {
      if (one.metric == objective || !has_objective) return one.metric;
    }
    for (const Difference& one : varying) ignored_.insert(one.metric);
  }
  return std::nullopt;
}

Difference Judge::place(Difference difference, const RecordedTrial& trial) const {
  difference.trial = trial.id();
  difference.config = trial.record.config;
  difference.beginning = trial.beginning_before(difference.iteration);
  // A restored script may go back, and so change results from before its checkpoint.
  const auto restore = std::ranges::find_if(trial.beginnings, &Beginning::restored);
  if (rules_.is_script() && !difference.beginning.restored && restore != trial.beginnings.end())
    difference.beginning = *restore;
  return difference;
}

Finding Judge::judge_ending(const RecordedTrial& trial, const Training& training) const {
  const std::int64_t reached = training.history.empty() ? 0 : training.history.rbegin()->first;
  const bool has_failed = trial.record.state == core::TrialState::failed;
  if (has_failed && !training.failure) {
    return {Conclusion::failed, place({.iteration = trial.iteration() + 1}, trial),
            "It fails under faults, but not undisturbed: " + trial.record.error};
  }
  if (training.failure && reached < trial.iteration()) {
    return {Conclusion::failed, place({.iteration = reached + 1}, trial),
            "It fails undisturbed, but went on under faults: " + *training.failure};
  }
  return {};
}

Finding Judge::judge(const RecordedTrial& trial, const History& history) {
  const Training training = trainer_.train(trial);
  Finding ending = judge_ending(trial, training);
  const auto first_difference = [&]() -> std::optional<Difference> {
    const std::vector<Difference> all = differences(history, training.history);
    // The results that are missing after a failure are no difference of their own.
    if (all.empty() || (ending.difference && ending.difference->iteration <= all.front().iteration))
      return std::nullopt;
    return place(all.front(), trial);
  };
  if (!first_difference()) return ending;

  const std::optional<std::string> chance = find_chance(trial, training.history);
  const std::optional<Difference> difference = first_difference();
  if (chance) {
    return {Conclusion::not_deterministic, difference,
            fmt::format("Undisturbed trainings of it differ from each other in `{}` too.", *chance)};
  }
  if (!difference) return ending;
  if (difference->beginning.restored)
    return {Conclusion::state_lost, difference, "Three undisturbed trainings of it agree with each other."};
  return {Conclusion::not_deterministic, difference,
          "Three trainings of it in fresh processes agree, so it depends on something beside its config and "
          "its seed, such as what an earlier trial or attempt has left in the process or in a file."};
}

}  // namespace ratchet::chaos
