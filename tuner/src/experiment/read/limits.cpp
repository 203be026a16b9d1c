// The keys that say how much a trial or the experiment may take: time, iterations, machines and disk.
#include <cmath>

#include "experiment/document/wording.hpp"
#include "experiment/duration.hpp"
#include "experiment/read/readers.hpp"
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

bool is_share(double amount) { return amount >= kSmallestShare && amount <= kLargestShare; }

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

void read_stop(const Field& field, Draft& draft) {
  for (const Field& entry : field.entries("{training_iteration: 100}")) {
    Experiment::Stop stop = read_condition(entry, draft.experiment);
    if (stop.at_most || stop.at_least) draft.experiment.stop.push_back(std::move(stop));
  }
}

std::optional<double> read_cost(const Field& field) {
  const auto money = field.number();
  return money && *money <= 0 ? field.refuse("it must be above 0") : money;
}

std::optional<double> read_cpus(const Field& field) {
  const auto cpus = field.number();
  if (cpus && !is_share(*cpus)) return field.refuse("it must be from 0.001 to 100000");
  return cpus;
}

std::optional<double> read_gpus(const Field& field) {
  const auto gpus = field.number();
  if (!gpus || *gpus == 0) return gpus;
  if (!is_share(*gpus)) return field.refuse("it must be 0, or from 0.001 to 100000");
  if (*gpus > 1 && std::trunc(*gpus) != *gpus)
    return field.refuse("a share never spans devices; give a fraction of one GPU, or a whole number of them");
  return gpus;
}

std::string read_preset(const Field& field) {
  if (field.is("") || field.is(".spot")) field.refuse("it must be a name from the cluster file's `presets`");
  return field.text().value_or("");
}

void read_every(const Field& field, Draft& draft) {
  using Cadence = Experiment::Checkpoint::Cadence;
  Experiment::Checkpoint& checkpoint = draft.experiment.checkpoint;
  if (field.is("never")) {
    checkpoint.cadence = Cadence::never;
  } else if (field.is_number()) {
    checkpoint.cadence = Cadence::fixed;
    checkpoint.every = field.integer().value_or(1);
    if (checkpoint.every < 1) field.refuse("it must be at least 1; for no saves at all, write `never`");
  } else if (field && !field.is("auto")) {
    field.refuse("it must be `auto`, `never` or a number of iterations");
  }
}

std::string read_checkpoint_dir(const Field& field) {
  std::string dir = read_path(field);
  if (std::filesystem::path(dir).lexically_normal().string().find_first_not_of("./") == std::string::npos)
    field.refuse(
        "it is emptied for each trial, so it must be a folder of the script's own, such as `checkpoints`");
  return dir;
}

}  // namespace ratchet::experiment
