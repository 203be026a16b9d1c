// The `search` and `scheduler` sections.
#include <algorithm>

#include "experiment/read/sections.hpp"
#include "experiment/words.hpp"

namespace ratchet::experiment {
namespace {

constexpr auto kSearchTypeHints = std::to_array<Hint>({
    {"bayesopt", "here that is `bayes`"},
    {"bayesoptsearch", "here that is `bayes`"},
    {"gp", "here that is `bayes`"},
    {"variant_generator", "here that is `random` or `grid`"},
    {"basicvariantgenerator", "here that is `random` or `grid`"},
    {"grid_search", "here that is `grid`"},
    {"qmc", "here that is `sobol`"},
});

constexpr auto kSearchHints = std::to_array<Hint>({
    {"points_to_evaluate", "here that is `first`"},
    {"metric", "the searcher takes `metric` from the top level"},
    {"mode", "the searcher takes `mode` from the top level"},
    {"seed", "the searcher takes `seed` from the top level"},
    {"random_state", "the searcher takes `seed` from the top level"},
});

constexpr auto kSchedulerTypeHints = std::to_array<Hint>({
    {"ashascheduler", "here that is `asha`"},
    {"async_hyperband", "here that is `asha`"},
    {"asynchyperbandscheduler", "here that is `asha`"},
    {"hyperband", "the nearest is `asha` with several `brackets`"},
    {"none", "`fifo` stops no trial early"},
});

constexpr auto kSchedulerHints = std::to_array<Hint>({
    {"metric", "the scheduler takes `metric` from the top level"},
    {"mode", "the scheduler takes `mode` from the top level"},
    {"time_attr", "a scheduler always counts `training_iteration`"},
    {"min_resource", "here that is `grace_period`"},
    {"max_resource", "here that is `max_t`"},
    {"eta", "here that is `reduction_factor`"},
});

/// A bare name stands for {type: name}.
Field type_of(const Field& field) { return field.is_map() ? field["type"] : field; }

std::optional<Config> read_first(const Field& field, const SpaceAsRead& space) {
  const std::size_t mistakes = field.mistakes();
  Config config;
  for (const Field& entry :
       space.parameters_in(field.require("give a config, such as {lr: 0.01}"), "{lr: 0.01}")) {
    if (auto value = space.value_for(entry.key(), entry)) config.set(entry.key(), std::move(*value));
  }
  return field.mistakes() == mistakes ? std::optional(config) : std::nullopt;
}

/// The option, unless this type of scheduler has no use for it.
Field option(const Field& field, std::optional<SchedulerType> type, std::string_view key) {
  if (!type || std::ranges::count(options_of(*type), key) > 0) return field[key];
  // `--set scheduler.type=fifo` should not need the file's options to be removed one by one.
  if (field[key] && (field[key].set_by_flag() || !field["type"].set_by_flag())) {
    field[key].fail("is not an option of `" + name_of(*type, kSchedulerTypes) +
                    "`; remove it, or change the `type`");
  }
  return field[key].ignored();
}

}  // namespace

SearchOptions read_search(const Field& field, const SpaceAsRead& space) {
  SearchOptions options;
  options.type = type_of(field).word(kSearchTypes, kSearchTypeHints).value_or(options.type);
  if (field.is_map()) field.allow_keys({"type", "first"}, kSearchHints);
  // An empty config keeps the place of a wrong one, since problems are found by index.
  for (const Field& item : field["first"].items())
    options.first.push_back(read_first(item, space).value_or(Config()));
  field.report(options.problems(space.sound));
  return options;
}

SchedulerOptions read_scheduler(const Field& field, const std::vector<Experiment::Stop>& stop) {
  SchedulerOptions options;
  if (field.is_map())
    field.allow_keys({"type", "grace_period", "reduction_factor", "max_t", "brackets"}, kSchedulerHints);
  const auto type = type_of(field).word(kSchedulerTypes, kSchedulerTypeHints);
  if (field.is_map() && !field.entries({}).empty())
    field["type"].require("name the scheduler, as in `type: asha`");
  options.type = type.value_or(options.type);
  options.grace_period = option(field, type, "grace_period").integer().value_or(options.grace_period);
  options.reduction_factor =
      option(field, type, "reduction_factor").number().value_or(options.reduction_factor);
  options.brackets = option(field, type, "brackets").integer().value_or(options.brackets);
  options.max_t = option(field, type, "max_t").integer();
  for (const Experiment::Stop& condition : stop) {
    if (options.max_t || condition.metric != kIteration || !condition.at_least) continue;
    options.max_t = static_cast<std::int64_t>(*condition.at_least);
  }
  field.report(options.problems());
  return options;
}

}  // namespace ratchet::experiment
