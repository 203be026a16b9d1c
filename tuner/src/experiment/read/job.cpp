// The keys of a batch job, but for its data. Each works in a tuning experiment too.
#include <algorithm>

#include "experiment/document/scalars.hpp"
#include "experiment/document/wording.hpp"
#include "experiment/duration.hpp"
#include "experiment/read/readers.hpp"
#include "job/secrets.hpp"

namespace ratchet::experiment {
namespace {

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

std::optional<Experiment::Duration> protection_in(const Field& field) {
  if (!field) return std::nullopt;
  const std::string text = field.is_scalar() ? field.text().value_or("") : "";
  if (parse_duration(text)) return read_duration(field);
  if (!document::parse_boolean(text)) return field.refuse("it must be true, false or a time such as 2h");
  if (!field.boolean().value_or(false)) return std::nullopt;
  return Experiment::Duration(std::numeric_limits<double>::infinity());
}

/// `secret: NAME` names a stored secret on other platforms. Here each worker's environment is the store.
bool is_marked_secret(const Field& entry) {
  const Field mark = entry["secret"];
  if (!mark.is_scalar() || document::parse_boolean(mark.text().value_or("")))
    return mark.boolean().value_or(false);
  if (mark.text() != entry.key())
    mark.fail("names another secret than its variable; Ratchet stores none, so set " +
              document::ticked(entry.key()) + " on the workers and write `secret: true`");
  return true;
}

}  // namespace

void read_run(const Field& field, Draft& draft) {
  if (!field) return;
  const Field& root = draft.root;
  Experiment& experiment = draft.experiment;
  if (root["trainable"] || root["command"])
    field.fail(std::string("takes the place of `") + (root["command"] ? "command" : "trainable") +
               "`; remove one of them");
  for (const Field& item : field.items()) {
    const Experiment::Step& step = experiment.run.emplace_back(read_step(item));
    if (!step.wait) experiment.command = step.command;
  }
  if (experiment.command.empty() && !field.has_mistake()) field.fail("has no command; add one");
}

void read_protection(const Field& field, Draft& draft) {
  const Field other = draft.root["termination_protection"];
  if (field && other) other.fail("is another spelling of `termination_protect`; remove one of them");
  draft.experiment.termination_protect = protection_in(field ? field : other);
}

std::string read_image(const Field& field) {
  std::string image = field.text().value_or("");
  const auto is_blank = [](unsigned char byte) { return byte <= ' '; };
  if (field.is_scalar() && (image.empty() || image.starts_with('-') || std::ranges::any_of(image, is_blank)))
    field.refuse("it must name an image, such as registry.example.com/team/torch:2.4");
  return image;
}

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

void read_env(const Field& field, Draft& draft) {
  for (const Field& entry : field.entries("{DATA: /data}")) {
    const std::string& name = entry.key();
    if (name.empty() || name.find('=') != std::string::npos || document::one_line(name) != name)
      entry.fail("is not the name of a variable; write NAME: value");
    if (entry.is_map()) entry.allow_keys({"value", "secret"});
    const std::string value = (entry.is_map() ? entry["value"] : entry).text().value_or("");
    const bool secret = is_marked_secret(entry) || job::holds_credential(name, value);
    (secret ? draft.experiment.secrets : draft.experiment.env)[name] = value;
  }
}

}  // namespace ratchet::experiment
