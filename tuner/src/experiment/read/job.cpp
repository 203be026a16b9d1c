// The keys of a batch job, but for its data. Each works in a tuning experiment too.
#include <algorithm>

#include "experiment/document/scalars.hpp"
#include "experiment/document/wording.hpp"
#include "experiment/duration.hpp"
#include "experiment/read/sections.hpp"
#include "experiment/words.hpp"
#include "job/secrets.hpp"

namespace ratchet::experiment {
namespace {

constexpr std::int64_t kMostRanks = 4096;

constexpr auto kStepHints = std::to_array<Hint>({
    {"cwd", "here that is `workdir`"},
    {"working_dir", "here that is `workdir`"},
    {"sleep", "here that is `wait`"},
});

Experiment::Step read_step(const Field& field) {
  if (!field.is_map()) {
    if (!field) field.refuse("it must be a command, or have `command` or `wait`");
    return {read_command(field)};
  }
  field.allow_keys({"command", "workdir", "wait"}, kStepHints);
  if (!field["wait"]) {
    field["command"].require("give a `command` to run, or a time to `wait`");
  } else if (field["command"] || field["workdir"]) {
    field["wait"].fail("must be an entry of its own, with no `command` or `workdir`");
  }
  return {read_command(field["command"]), read_path(field["workdir"]), read_duration(field["wait"])};
}

void read_run(const Field& root, Experiment& experiment) {
  const Field run = root["run"];
  if (!run) return;
  if (root["trainable"] || root["command"])
    run.fail(std::string("takes the place of `") + (root["command"] ? "command" : "trainable") +
             "`; remove one of them");
  for (const Field& item : run.items()) {
    const Experiment::Step& step = experiment.run.emplace_back(read_step(item));
    if (!step.wait) experiment.command = step.command;
  }
  if (experiment.command.empty() && !run.has_mistake()) run.fail("has no command; add one");
}

std::optional<Experiment::Duration> read_protection(const Field& root) {
  const Field field =
      root["termination_protect"] ? root["termination_protect"] : root["termination_protection"];
  if (root["termination_protect"] && root["termination_protection"])
    root["termination_protection"].fail("is another spelling of `termination_protect`; remove one of them");
  if (!field) return std::nullopt;
  const std::string text = field.is_scalar() ? field.text().value_or("") : "";
  if (parse_duration(text)) return read_duration(field);
  if (!document::parse_boolean(text)) return field.refuse("it must be true, false or a time such as 2h");
  if (!field.boolean().value_or(false)) return std::nullopt;
  return Experiment::Duration(std::numeric_limits<double>::infinity());
}

std::int64_t read_ranks(const Field& root, std::string_view key) {
  const std::int64_t count = root[key].integer(1).value_or(1);
  if (count > kMostRanks) root[key].refuse("it must be at most " + std::to_string(kMostRanks));
  if (count > 1 && !root["run"] && !root["command"])
    root[key].fail("is only for `run` or a `command`; a trainable is one process");
  return count;
}

std::string read_image(const Field& field) {
  std::string image = field.text().value_or("");
  const auto is_blank = [](unsigned char byte) { return byte <= ' '; };
  if (field.is_scalar() && (image.empty() || image.starts_with('-') || std::ranges::any_of(image, is_blank)))
    field.refuse("it must name an image, such as registry.example.com/team/torch:2.4");
  return image;
}

}  // namespace

std::string read_command(const Field& field) {
  std::string command = field.text().value_or("");
  if (field.is_scalar() && command.find_first_not_of(" \t\n") == std::string::npos)
    field.refuse("it must be a shell command, such as `python3 train.py --lr {lr}`");
  return command;
}

std::string read_path(const Field& field) {
  std::string path = field.text().value_or("");
  if (path.starts_with('~') || path.starts_with('$'))
    field.refuse("`~` and variables are not expanded; write the path out");
  return path;
}

void read_env(const Field& field, Experiment& experiment) {
  for (const Field& entry : field.entries("{DATA: /data}")) {
    const std::string& name = entry.key();
    if (name.empty() || name.find('=') != std::string::npos || document::one_line(name) != name)
      entry.fail("is not the name of a variable; write NAME: value");
    if (entry.is_map()) entry.allow_keys({"value", "secret"});
    const bool secret = entry["secret"].boolean().value_or(false) || job::is_credential(name);
    (secret ? experiment.secrets : experiment.env)[name] =
        (entry.is_map() ? entry["value"] : entry).text().value_or("");
  }
}

void read_job(const Field& root, Experiment& experiment) {
  constexpr std::string_view kSpot = ".spot";
  experiment.description = root["description"].text().value_or("");
  experiment.tags = read_texts(root["tags"]);
  read_run(root, experiment);
  experiment.image = read_image(root["image"]);
  read_data(root, experiment);
  experiment.spot = root["spot"].boolean();
  if (std::string& preset = experiment.resources.preset; preset.ends_with(kSpot)) {
    preset.resize(preset.size() - kSpot.size());
    experiment.spot = experiment.spot.value_or(true);
  }
  experiment.priority = root["priority"].word(kPriorities).value_or(experiment.priority);
  experiment.termination_protect = read_protection(root);
  experiment.processes = read_ranks(root, "processes");
  experiment.nodes = read_ranks(root, "nodes");
}

}  // namespace ratchet::experiment
