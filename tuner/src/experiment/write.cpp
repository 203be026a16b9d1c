#include "experiment/write.hpp"

#include <cmath>

#include "experiment/document/scalars.hpp"
#include "experiment/document/wording.hpp"
#include "experiment/duration.hpp"
#include "experiment/settings.hpp"
#include "experiment/words.hpp"

// yaml-cpp's emitter would leave the quotes off text such as 10_000, and writes numbers by the locale.
namespace ratchet::experiment {
namespace {

using Settings = std::vector<Setting>;

std::string yaml(bool truth) { return truth ? "true" : "false"; }
std::string yaml(std::int64_t number) { return std::to_string(number); }
std::string yaml(std::uint64_t number) { return std::to_string(number); }
std::string yaml(double number) { return document::format_number(number); }
std::string yaml(Experiment::Duration time) { return format_duration(time); }
std::string yaml(const std::string& text) { return yaml_of(text); }
std::string yaml(AshaVariant variant) { return name_of(variant, kAshaVariants); }
std::string yaml(const Value& value);
std::string yaml(const Config& config);

template <class T>
std::string yaml(const std::vector<T>& items) {
  std::string text;
  for (const T& item : items) text += (text.empty() ? "" : ", ") + yaml(item);
  return '[' + text + ']';
}

std::string yaml(const Value& value) {
  if (const auto* text = value.as<std::string>()) return yaml(*text);
  if (const auto* list = value.as<Value::List>()) return yaml(*list);
  return value.to_json();
}

/// Nothing for none. Settings without a value are left out of a mapping.
template <class T>
std::string yaml(const std::optional<T>& value) {
  return value ? yaml(*value) : "";
}

template <class T>
std::string unless_empty(const T& value) {
  return value.empty() ? "" : yaml(value);
}

std::string inline_map(const Settings& settings) {
  std::string text;
  for (const auto& [key, value] : settings) {
    if (!value.empty()) text.append(text.empty() ? "{" : ", ").append(yaml(key)).append(": ").append(value);
  }
  return text.empty() ? text : text + '}';
}

/// A line for each setting. Each begins with its line break.
std::string block_map(const Settings& settings, std::string_view indent = "  ") {
  std::string text;
  for (const auto& [key, value] : settings) {
    if (value.empty()) continue;
    text.append("\n")
        .append(indent)
        .append(yaml(key))
        .append(value.starts_with('\n') ? ":" : ": ")
        .append(value);
  }
  return text;
}

std::string yaml(const Config& config) {
  Settings settings;
  for (const auto& [name, value] : config) settings.push_back({name, yaml(value)});
  return config.empty() ? "{}" : inline_map(settings);
}

Settings domain(const Float& range) {
  return {{"type", "float"},
          {"low", yaml(range.low)},
          {"high", yaml(range.high)},
          {"log", yaml(range.log)},
          {"step", yaml(range.step)}};
}

Settings domain(const Int& range) {
  return {{"type", "int"},
          {"low", yaml(range.low)},
          {"high", yaml(range.high)},
          {"log", yaml(range.log)},
          {"step", yaml(range.step)}};
}

Settings domain(const Choice& choice) { return {{"type", "choice"}, {"values", yaml(choice.values)}}; }
Settings domain(const Constant& constant) { return {{"type", "constant"}, {"value", yaml(constant.value)}}; }

std::string yaml(const Space& space) {
  Settings settings;
  for (const Parameter& parameter : space.parameters)
    settings.push_back({parameter.name, yaml_of(parameter)});
  return block_map(settings);
}

std::string stop_yaml(const std::vector<Experiment::Stop>& stop) {
  Settings settings;
  for (const auto& [metric, at_most, at_least] : stop) {
    const std::string bounds = inline_map({{"at_most", yaml(at_most)}, {"at_least", yaml(at_least)}});
    settings.push_back({metric, bounds.empty() ? "{}" : bounds});
  }
  return block_map(settings);
}

std::string yaml(const Experiment::Checkpoint& checkpoint) {
  using Cadence = Experiment::Checkpoint::Cadence;
  std::string every = checkpoint.cadence == Cadence::never ? "never" : "auto";
  if (checkpoint.cadence == Cadence::fixed) every = yaml(checkpoint.every);
  return inline_map({{"every", every},
                     {"keep", yaml(checkpoint.keep)},
                     {"keep_trials", yaml(checkpoint.keep_trials)},
                     {"dir", unless_empty(checkpoint.dir)}});
}

std::string texts_yaml(const std::map<std::string, std::string>& texts,
                       const std::map<std::string, std::string>& secrets = {}) {
  Settings settings;
  for (const auto& [name, value] : texts) {
    if (!secrets.contains(name)) settings.push_back({name, yaml(value)});
  }
  for (const auto& [name, value] : secrets) settings.push_back({name, "{secret: true}"});
  return block_map(settings);
}

std::string run_yaml(const std::vector<Experiment::Step>& run) {
  std::string text;
  for (const auto& [command, workdir, wait] : run) {
    text += "\n  - " + inline_map({{"command", unless_empty(command)},
                                   {"workdir", unless_empty(workdir)},
                                   {"wait", yaml(wait)}});
  }
  return text;
}

std::string data_yaml(const std::vector<Experiment::Data>& data) {
  Settings settings;
  for (const auto& [place, url, revision, commit] : data) {
    const Settings parts = {
        {"url", yaml(url)}, {"revision", unless_empty(revision)}, {"commit", unless_empty(commit)}};
    settings.push_back({place, revision.empty() && commit.empty() ? yaml(url) : inline_map(parts)});
  }
  return block_map(settings);
}

std::string protection_yaml(const std::optional<Experiment::Duration>& time) {
  return time && std::isinf(time->count()) ? "true" : yaml(time);
}

}  // namespace

std::string yaml_of(const std::string& text) {
  constexpr std::string_view kFirst = "abcdefghijklmnopqrstuvwxyz_./";
  constexpr std::string_view kOthers = "abcdefghijklmnopqrstuvwxyz_./-0123456789";
  const std::string lower = document::lower_case(text);
  const bool is_plain = lower.find_first_of(kFirst) == 0 &&
                        lower.find_first_not_of(kOthers) == std::string::npos && lower != "null" &&
                        !document::parse_boolean(text) && !document::parse_number(text);
  return is_plain ? text : Value(text).to_json();
}

std::string yaml_of(const Parameter& parameter) {
  const auto* constant = std::get_if<Constant>(&parameter.domain);
  if (constant != nullptr && parameter.when.empty()) return yaml(constant->value);
  Settings settings = std::visit([](const auto& held) { return domain(held); }, parameter.domain);
  Settings when;
  for (const Condition& condition : parameter.when)
    when.push_back({condition.parameter, yaml(condition.values)});
  settings.push_back({"when", inline_map(when)});
  return inline_map(settings);
}

Settings settings_of(const SearchOptions& options) {
  return {{"type", name_of(options.type, kSearchTypes)}, {"first", unless_empty(options.first)}};
}

Settings settings_of(const SchedulerOptions& options) {
  Settings settings = {{"type", name_of(options.type, kSchedulerTypes)}};
  visit_scheduler_options(options, [&](const char* key, const auto& option, bool applies) {
    if (applies) settings.push_back({key, yaml(option)});
  });
  return settings;
}

std::string to_yaml(const Experiment& experiment) {
  const Settings settings = {
      {"name", unless_empty(experiment.name)},
      {"description", unless_empty(experiment.description)},
      {"tags", unless_empty(experiment.tags)},
      {"trainable", unless_empty(experiment.trainable)},
      {"command", experiment.run.empty() ? unless_empty(experiment.command) : ""},
      {"run", run_yaml(experiment.run)},
      {"metrics", texts_yaml(experiment.metrics)},
      {"metric", unless_empty(experiment.metric)},
      {"mode", experiment.metric.empty() ? "" : name_of(experiment.mode, kModes)},
      {"score", name_of(experiment.score, kScores)},
      {"num_samples", yaml(experiment.num_samples)},
      {"max_concurrent", yaml(experiment.max_concurrent)},
      {"seed", yaml(experiment.seed)},
      {"space", yaml(experiment.space)},
      {"search", inline_map(settings_of(experiment.search))},
      {"scheduler", inline_map(settings_of(experiment.scheduler))},
      {"stop", stop_yaml(experiment.stop)},
      {"budget", inline_map({{"time", yaml(experiment.budget.time)},
                             {"iterations", yaml(experiment.budget.iterations)}})},
      {"resources", inline_map({{"cpu", yaml(experiment.resources.cpu)},
                                {"gpu", yaml(experiment.resources.gpu)},
                                {"preset", unless_empty(experiment.resources.preset)},
                                {"cluster", unless_empty(experiment.resources.cluster)}})},
      {"max_failures", yaml(experiment.max_failures)},
      {"checkpoint", yaml(experiment.checkpoint)},
      {"step_timeout", yaml(experiment.step_timeout)},
      {"on_timeout", name_of(experiment.on_timeout, kOnTimeouts)},
      {"reuse_runners", yaml(experiment.reuse_runners)},
      {"worker_timeout", yaml(experiment.worker_timeout)},
      {"env", texts_yaml(experiment.env, experiment.secrets)},
      {"files", unless_empty(experiment.files)},
      {"image", unless_empty(experiment.image)},
      {"import", data_yaml(experiment.imports)},
      {"mount", data_yaml(experiment.mounts)},
      {"export", data_yaml(experiment.exports)},
      {"spot", yaml(experiment.spot)},
      {"priority",
       experiment.priority == Experiment::Priority::normal ? "" : name_of(experiment.priority, kPriorities)},
      {"termination_protect", protection_yaml(experiment.termination_protect)},
      {"processes", experiment.processes == 1 ? "" : yaml(experiment.processes)},
      {"nodes", experiment.nodes == 1 ? "" : yaml(experiment.nodes)},
  };
  return own_parts_line(experiment) + block_map(settings, "").substr(1) + '\n';
}

std::string own_parts_line(const Experiment& experiment) {
  std::vector<std::string> keys;
  if (experiment.own_searcher) keys.emplace_back("`search`");
  if (experiment.own_scheduler) keys.emplace_back("`scheduler`");
  return keys.empty() ? ""
                      : "# The program's own code stands in for " + document::joined(keys, "and") + ".\n";
}

}  // namespace ratchet::experiment
