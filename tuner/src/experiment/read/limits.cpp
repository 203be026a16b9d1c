// The sections that say how much a trial or the experiment may take: time, iterations, machines and disk.
#include <cmath>

#include "experiment/document/wording.hpp"
#include "experiment/duration.hpp"
#include "experiment/read/sections.hpp"
#include "experiment/words.hpp"

namespace ratchet::experiment {
namespace {

/// Stop conditions hold iterations as doubles.
constexpr std::int64_t kMostIterations = std::int64_t{1} << 53;

constexpr double kSmallestShare = 0.001;
constexpr double kLargestShare = 100'000;

constexpr auto kBoundHints = std::to_array<Hint>({
    {"min", "write `at_least` to stop at this value or above, or `at_most` for below"},
    {"max", "write `at_most` to stop at this value or below, or `at_least` for above"},
});

constexpr auto kBudgetHints = std::to_array<Hint>({
    {"time_s", "here that is `time`"},
    {"time_budget_s", "here that is `time`"},
    {"training_iteration", "here that is `iterations`, summed over all trials"},
    {"trials", "that is `num_samples`, at the top level"},
});

constexpr auto kResourceHints = std::to_array<Hint>({
    {"num_cpus", "here that is `cpu`"},
    {"num_gpus", "here that is `gpu`"},
    {"spot", "that is `spot`, at the top level"},
});

constexpr auto kCheckpointHints = std::to_array<Hint>({
    {"checkpoint_frequency", "here that is `every`"},
    {"checkpoint_freq", "here that is `every`"},
    {"frequency", "here that is `every`"},
    {"num_to_keep", "here that is `keep`"},
    {"checkpoint_at_end", "a trial is always saved when it ends; remove it"},
    {"checkpoint_score_attribute",
     "the best checkpoint by the experiment's `metric` is always kept; remove it"},
});

std::optional<double> read_threshold(const Field& field, const std::string& metric) {
  if (metric == kTotalTime) {
    const auto time = read_duration(field);
    return time ? std::optional(time->count()) : std::nullopt;
  }
  if (metric != kIteration) return field.number();
  const auto iteration = field.integer(1);
  if (iteration > kMostIterations)
    return field.refuse("it must be at most 2^53; to set no end, leave it out");
  return iteration ? std::optional(static_cast<double>(*iteration)) : std::nullopt;
}

void ask_for_direction(const Field& field, const Experiment& experiment) {
  std::string advice = "is not the objective, so it needs a direction: write {at_most: N} or {at_least: N}";
  const std::array<std::string_view, 3> known = {kIteration, kTotalTime, experiment.metric};
  const std::string lower = document::lower_case(field.key());
  auto meant = document::nearest(field.key(), known);
  if (lower.starts_with("iter") || lower.starts_with("epoch") || lower == "steps") meant = kIteration;
  if (lower == "time") meant = kTotalTime;
  if (meant && !meant->empty()) advice += "; or did you mean " + document::ticked(*meant) + "?";
  field.fail(advice);
}

Experiment::Stop read_condition(const Field& field, const Experiment& experiment) {
  Experiment::Stop stop{field.key()};
  if (field.is_map()) {
    field.allow_keys({"at_most", "at_least"}, kBoundHints);
    if (field.entries({}).empty()) field.fail("is empty; give `at_most` or `at_least`");
    stop.at_most = read_threshold(field["at_most"], stop.metric);
    stop.at_least = read_threshold(field["at_least"], stop.metric);
    if (stop.at_most && stop.at_least && *stop.at_most >= *stop.at_least) {
      field.fail(
          "holds for every value, since it holds when either bound does; put `at_most` below `at_least`");
    }
  } else if (stop.metric == kIteration || stop.metric == kTotalTime) {
    stop.at_least = read_threshold(field, stop.metric);
  } else if (stop.metric == experiment.metric) {
    (experiment.mode == Experiment::Mode::max ? stop.at_least : stop.at_most) = field.number();
  } else if (stop.metric == "done") {
    field.fail("is not needed, since a result with `done` always ends its trial; remove it");
  } else if (field) {
    ask_for_direction(field, experiment);
  }
  return stop;
}

}  // namespace

std::optional<Experiment::Duration> read_duration(const Field& field) {
  if (!field) return std::nullopt;
  const auto time = field.is_scalar() ? parse_duration(field.text().value_or("")) : std::nullopt;
  if (!time) return field.refuse("it must be a time such as 30s, 1.5h or 1h30m, of at most 100 years");
  if (time->count() <= 0) return field.refuse("it must be above 0");
  return time;
}

std::vector<Experiment::Stop> read_stop(const Field& field, const Experiment& experiment) {
  std::vector<Experiment::Stop> conditions;
  for (const Field& entry : field.entries("{training_iteration: 100}")) {
    Experiment::Stop stop = read_condition(entry, experiment);
    if (stop.at_most || stop.at_least) conditions.push_back(std::move(stop));
  }
  return conditions;
}

Experiment::Budget read_budget(const Field& field) {
  field.allow_keys({"time", "iterations"}, kBudgetHints);
  return {read_duration(field["time"]), field["iterations"].integer(1)};
}

Experiment::Resources read_resources(const Field& field) {
  field.allow_keys({"cpu", "gpu", "preset", "cluster"}, kResourceHints);
  Experiment::Resources resources;
  resources.cpu = field["cpu"].number().value_or(resources.cpu);
  resources.gpu = field["gpu"].number().value_or(resources.gpu);
  resources.preset = field["preset"].text().value_or("");
  resources.cluster = field["cluster"].text().value_or("");
  if (field["preset"].is("") || field["preset"].is(".spot"))
    field["preset"].refuse("it must be a name from the cluster file's `presets`");
  const auto is_share = [](double amount) { return amount >= kSmallestShare && amount <= kLargestShare; };
  if (!is_share(resources.cpu)) field["cpu"].refuse("it must be from 0.001 to 100000");
  if (resources.gpu != 0 && !is_share(resources.gpu)) {
    field["gpu"].refuse("it must be 0, or from 0.001 to 100000");
  } else if (resources.gpu > 1 && std::trunc(resources.gpu) != resources.gpu) {
    field["gpu"].refuse("a share never spans devices; give a fraction of one GPU, or a whole number of them");
  }
  return resources;
}

Experiment::Checkpoint read_checkpoint(const Field& field) {
  using Cadence = Experiment::Checkpoint::Cadence;
  field.allow_keys({"every", "keep", "keep_trials", "dir"}, kCheckpointHints);
  Experiment::Checkpoint checkpoint;
  const Field every = field["every"];
  if (every.is("never")) {
    checkpoint.cadence = Cadence::never;
  } else if (every.is_number()) {
    checkpoint.cadence = Cadence::fixed;
    checkpoint.every = every.integer().value_or(1);
    if (checkpoint.every < 1) every.refuse("it must be at least 1; for no saves at all, write `never`");
  } else if (every && !every.is("auto")) {
    every.refuse("it must be `auto`, `never` or a number of iterations");
  }
  checkpoint.keep = field["keep"].integer(1).value_or(checkpoint.keep);
  checkpoint.keep_trials = field["keep_trials"].integer(1);
  checkpoint.dir = read_path(field["dir"]);
  const std::string dir = std::filesystem::path(checkpoint.dir).lexically_normal();
  if (field["dir"] && dir.find_first_not_of("./") == std::string::npos)
    field["dir"].refuse(
        "it is emptied for each trial, so it must be a folder of the script's own, such as `checkpoints`");
  return checkpoint;
}

}  // namespace ratchet::experiment
