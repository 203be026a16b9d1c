// The forms of `objectives`, `require`, `where` and `repeats`.
#include <algorithm>

#include "experiment/keys/forms.hpp"
#include "experiment/objective.hpp"
#include "experiment/read/readers.hpp"
#include "experiment/words.hpp"

namespace ratchet::experiment {
namespace {

constexpr std::size_t kMostObjectives = 4;
constexpr std::size_t kMostLimits = 16;
constexpr std::int64_t kMostRepeats = 1000;

constexpr auto kLimitHints = std::to_array<Hint>({
    {"min", "here that is `at_least`"},
    {"max", "here that is `at_most`"},
});

void restore_objectives(const Field& field, Experiment& experiment) {
  for (const Field& entry : field.entries("{accuracy: max, latency_ms: min}")) {
    const auto mode = entry.require("write `min` or `max`").word(kModes);
    experiment.objectives.push_back({entry.key(), mode.value_or(Experiment::Mode::min)});
  }
  if (experiment.objectives.empty()) return;
  experiment.metric = experiment.objectives.front().metric;
  experiment.mode = experiment.objectives.front().mode;
  if (experiment.objectives.size() == 1) experiment.objectives.clear();
}

void read_objectives(const Field& field, Draft& draft) {
  if (!field) return;
  restore_objectives(field, draft.experiment);
  for (const char* key : {"metric", "mode"}) {
    if (draft.root[key])
      draft.root[key].fail("cannot go with `objectives`, which takes its place; remove one of them");
  }
  if (!field.is_map()) return;
  const std::vector<Field> entries = field.entries({});
  if (entries.empty() || entries.size() > kMostObjectives)
    return field.fail("has " + std::to_string(entries.size()) +
                      " metrics, but must have one to four; `require` can bound others");
  if (is_added_metric(entries.front().key()))
    entries.front().fail(
        "is a metric that Ratchet adds, so it cannot come first; begin with one that the trainable reports");
  for (const Field& entry : entries) {
    if (entry.key().empty()) entry.fail("has no name; name a metric that the trainable reports");
  }
}

std::string write_objectives(const Experiment& experiment) {
  Settings settings;
  for (const auto& [metric, mode] : experiment.objectives)
    settings.push_back({metric, name_of(mode, kModes)});
  return inline_map(settings);
}

/// They are sorted, since their order means nothing.
void restore_require(const Field& field, Experiment& experiment) {
  for (const Field& entry : field.entries("{latency_ms: {at_most: 5}}")) {
    if (!entry.is_map()) {
      entry.refuse("it must say which way it holds: write {at_most: N} or {at_least: N}");
      continue;
    }
    const std::size_t mistakes = entry.mistakes();
    entry.allow_keys({"at_most", "at_least"}, kLimitHints);
    const Experiment::Limit limit{entry.key(), entry["at_most"].number(), entry["at_least"].number()};
    if (!limit.at_most && !limit.at_least && entry.mistakes() == mistakes)
      entry.fail("is empty; give `at_most` or `at_least`");
    if (limit.at_most && limit.at_least > limit.at_most)
      entry.fail("holds for no value; put `at_least` below `at_most`");
    experiment.require.push_back(limit);
  }
  std::ranges::sort(experiment.require, {}, &Experiment::Limit::metric);
}

void read_require(const Field& field, Draft& draft) {
  restore_require(field, draft.experiment);
  if (draft.experiment.require.size() > kMostLimits) field.fail("has over 16 metrics, which is the limit");
}

std::string write_require(const Experiment& experiment) {
  Settings settings;
  for (const auto& [metric, at_most, at_least] : experiment.require)
    settings.push_back(bounds_setting(metric, at_most, at_least));
  return block_map(settings);
}

void read_where(const Field& field, Draft& draft) {
  const std::size_t mistakes = field.mistakes();
  const std::vector<std::string> rules = read_texts(field);
  if (rules.empty() || field.mistakes() > mistakes || draft.root["space"].has_mistake()) return;
  const std::vector<Field> items = field.items();
  for (const Problem& problem : Space{draft.space.sound.parameters, rules}.problems())
    (problem.field.size() == 2 ? items.at(std::stoul(problem.field[1])) : field)
        .fail_at(problem.offset, problem.message);
  if (field.mistakes() == mistakes) draft.experiment.where = rules;
}

void read_repeats(const Field& field, Experiment& experiment) {
  if (!field) return;
  const std::int64_t times = field.is_number() ? field.integer(1).value_or(1) : 1;
  if (field.is("auto")) {
    experiment.repeats = Experiment::kAutoRepeats;
  } else if (!field.is_number() || times > kMostRepeats) {
    field.refuse("it must be `auto`, or a number of runs from 1 to 1000");
  } else {
    experiment.repeats = times;
  }
}

std::string write_repeats(const Experiment& experiment) {
  if (experiment.repeats == Experiment::kAutoRepeats) return "auto";
  return experiment.repeats == 1 ? "" : yaml(experiment.repeats);
}

}  // namespace

Form forms::objectives() {
  return {
      read_objectives, restore_objectives, write_objectives,
      R"("type": ["object", "null"], "minProperties": 1, "maxProperties": 4, "additionalProperties": {"enum": ["min", "max"]})"};
}

Form forms::require() {
  return {read_require, restore_require, write_require, R"("type": ["object", "null"], "maxProperties": 16,
      "additionalProperties": {"type": "object", "minProperties": 1, "additionalProperties": false,
        "properties": {"at_most": {"type": ["number", "null"]}, "at_least": {"type": ["number", "null"]}}})"};
}

Form forms::where() {
  return {read_where,
          [](const Field& field, Experiment& experiment) { experiment.where = read_texts(field); },
          [](const Experiment& experiment) { return yaml_unless_empty(space_of(experiment).where); },
          R"("type": ["string", "array", "null"], "maxItems": 100, "items": {"type": "string"})"};
}

Form forms::repeats() {
  return {[](const Field& field, Draft& draft) { read_repeats(field, draft.experiment); }, read_repeats,
          write_repeats,
          R"("anyOf": [{"enum": ["auto", null]}, {"type": "integer", "minimum": 1, "maximum": 1000}])"};
}

}  // namespace ratchet::experiment
