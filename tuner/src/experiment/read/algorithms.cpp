// The `search` and `scheduler` sections.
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
    {"optuna", "its default sampler is `tpe`"},
    {"optunasearch", "its default sampler is `tpe`"},
    {"hyperopt", "here that is `tpe`"},
    {"hyperoptsearch", "here that is `tpe`"},
    {"tpesampler", "here that is `tpe`"},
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
    {"medianstoppingrule", "here that is `median`"},
    {"median_stopping_rule", "here that is `median`"},
    {"medianpruner", "here that is `median`"},
    {"populationbasedtraining", "here that is `pbt`"},
    {"none", "`fifo` stops no trial early"},
});

constexpr auto kSchedulerHints = std::to_array<Hint>({
    {"metric", "the scheduler takes `metric` from the top level"},
    {"mode", "the scheduler takes `mode` from the top level"},
    {"time_attr", "a scheduler always counts `training_iteration`"},
    {"min_resource", "here that is `grace_period`"},
    {"max_resource", "here that is `max_t`"},
    {"hyperparam_mutations", "clones vary the parameters of `space`; remove it"},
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

void read_into(const Field& field, std::int64_t& option) { option = field.integer().value_or(option); }
void read_into(const Field& field, std::optional<std::int64_t>& option) { option = field.integer(); }
void read_into(const Field& field, double& option) { option = field.number().value_or(option); }
void read_into(const Field& field, bool& option) { option = field.boolean().value_or(option); }
void read_into(const Field& field, AshaVariant& option) {
  option = field.word(kAshaVariants).value_or(option);
}

void fill_in(SchedulerOptions& options, const Experiment& experiment) {
  for (const Experiment::Stop& stop : experiment.stop) {
    if (!options.max_t && stop.metric == kIteration && stop.at_least)
      options.max_t = static_cast<std::int64_t>(*stop.at_least);
  }
  if (options.type == SchedulerType::pbt && !options.population) options.population = experiment.num_samples;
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

SchedulerOptions read_scheduler(const Field& field, const Experiment& experiment) {
  SchedulerOptions options;
  const auto type = type_of(field).word(kSchedulerTypes, kSchedulerTypeHints);
  options.type = type.value_or(options.type);
  std::vector<std::string_view> keys = {"type"};
  visit_scheduler_options(options, [&](std::string_view key, auto& option, bool applies) {
    keys.push_back(key);
    // The file's options need not be removed one by one for `--set scheduler.type=fifo`.
    const bool is_left_over = field["type"].set_by_flag() && !field[key].set_by_flag();
    if (applies || !type) {
      read_into(field[key], option);
    } else if (field[key] && !is_left_over) {
      field[key].fail("is not an option of `" + name_of(*type, kSchedulerTypes) +
                      "`; remove it, or change the `type`");
    }
  });
  if (field.is_map()) field.allow_keys(keys, kSchedulerHints);
  if (field.is_map() && !field.entries({}).empty())
    field["type"].require("name the scheduler, as in `type: asha`");
  fill_in(options, experiment);
  field.report(options.problems());
  return options;
}

}  // namespace ratchet::experiment
