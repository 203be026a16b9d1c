#include <algorithm>

#include "experiment/document/wording.hpp"
#include "experiment/settings.hpp"
#include "experiment/words.hpp"
#include "experiment/write.hpp"

namespace ratchet::experiment {
namespace {

/// YAML by dotted key.
using Fixed = std::map<std::string, std::string>;

/// What gives the results their meaning, and what the searcher's and the scheduler's memory rests on. The
/// order of keys is no part of it.
Fixed fixed_settings(const Experiment& experiment) {
  Fixed fixed = {{"metric", experiment.metric.empty() ? "" : yaml_of(experiment.metric)},
                 {"mode", name_of(experiment.mode, kModes)},
                 {"score", name_of(experiment.score, kScores)},
                 {"seed", experiment.seed ? std::to_string(*experiment.seed) : ""}};
  for (Parameter parameter : experiment.space.parameters) {
    std::ranges::sort(parameter.when, {}, &Condition::parameter);
    fixed["space." + parameter.name] = yaml_of(parameter);
  }
  for (const auto& [key, value] : settings_of(experiment.search)) fixed["search." + key] = value;
  for (const auto& [key, value] : settings_of(experiment.scheduler)) fixed["scheduler." + key] = value;
  // These grow with `stop` and `num_samples`.
  fixed.erase("scheduler.max_t");
  fixed.erase("scheduler.population");
  return fixed;
}

std::string shown(const std::string& value) {
  constexpr std::size_t kLongest = 200;
  return value.empty() ? "left out" : '`' + document::shortened(value, kLongest) + '`';
}

}  // namespace

void check_own_parts(std::string_view stored_yaml, const Experiment& next) {
  const std::string_view line =
      stored_yaml.substr(0, stored_yaml.starts_with('#') ? stored_yaml.find('\n') + 1 : 0);
  if (line == own_parts_line(next)) return;
  throw InputError(
      "own_searcher or own_scheduler is set in only one of this run and the run that started the experiment\n"
      "resume it with the program that started it, or start again with --fresh");
}

Experiment resumed(const Experiment& stored, Experiment next) {
  if (!next.seed) next.seed = stored.seed;
  if (next.search.first == stored.search.first)
    next.search.first = stored.search.first;  // in the stored order
  Fixed before = fixed_settings(stored);
  Fixed after = fixed_settings(next);
  if (!stored.seed) before["seed"] = after["seed"];
  for (const auto& entry : after) before.try_emplace(entry.first);

  std::string changes;
  for (const auto& [key, value] : before) {
    const bool follows_type = key.starts_with("scheduler.") && key != "scheduler.type" &&
                              stored.scheduler.type != next.scheduler.type;
    if (after[key] == value || follows_type) continue;
    changes += document::one_line(key + " is " + shown(after[key]) + ", but was " + shown(value) +
                                  " when the experiment started") +
               '\n';
  }
  if (!changes.empty()) {
    throw InputError(
        changes + "that would change what the old results mean; change it back, or start again with --fresh");
  }
  for (Experiment::Data& import : next.imports) {
    for (const Experiment::Data& old : stored.imports) {
      if (import.commit.empty() && old.url == import.url && old.revision == import.revision)
        import.commit = old.commit;
    }
  }
  next.space = stored.space;  // the searcher remembers parameters by their position
  return next;
}

}  // namespace ratchet::experiment
