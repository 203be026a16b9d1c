// The forms of the keys that say what a trial runs, in which environment, and with which data.
#include <cmath>
#include <limits>

#include "experiment/keys/forms.hpp"
#include "experiment/keys/kinds.hpp"
#include "job/secrets.hpp"

namespace ratchet::experiment {
namespace {

constexpr const char* kTextsByName =
    R"("type": ["object", "null"], "additionalProperties": {"type": "string"})";
constexpr const char* kProtection = R"("anyOf": [{"type": "boolean"}, {"$ref": "#/definitions/time"}])";

std::string text_in(const Field& field) { return field.text().value_or(""); }

std::string texts_yaml(const std::map<std::string, std::string>& texts,
                       const std::map<std::string, std::string>& secrets = {}) {
  Settings settings;
  for (const auto& [name, value] : texts) {
    if (!secrets.contains(name)) settings.push_back({name, yaml(value)});
  }
  for (const auto& [name, value] : secrets) settings.push_back({name, "{secret: true}"});
  return block_map(settings);
}

void restore_metrics(const Field& field, Experiment& experiment) {
  for (const Field& entry : field.entries("{loss: pattern}"))
    experiment.metrics[entry.key()] = text_in(entry);
}

void restore_env(const Field& field, Experiment& experiment) {
  for (const Field& entry : field.entries("{DATA: /data}")) {
    if (entry["secret"]) {
      experiment.secrets[entry.key()] = "";
    } else if (job::holds_credential(entry.key(), text_in(entry))) {  // an earlier release missed it
      experiment.secrets[entry.key()] = text_in(entry);
    } else {
      experiment.env[entry.key()] = text_in(entry);
    }
  }
}

std::string write_run(const Experiment& experiment) {
  std::string text;
  for (const auto& [command, workdir, wait] : experiment.run) {
    text += "\n  - " + inline_map({{"command", yaml_unless_empty(command)},
                                   {"workdir", yaml_unless_empty(workdir)},
                                   {"wait", yaml(wait)}});
  }
  return text;
}

void restore_run(const Field& field, Experiment& experiment) {
  for (const Field& item : field.items()) {
    item.allow_keys({"command", "workdir", "wait"});
    const Experiment::Step step{text_in(item["command"]), text_in(item["workdir"]),
                                kinds::duration().restore(item["wait"])};
    if (!step.wait) experiment.command = step.command;
    experiment.run.push_back(step);
  }
}

std::string data_yaml(const std::vector<Experiment::Data>& data) {
  Settings settings;
  for (const auto& [place, url, revision, commit] : data) {
    const Settings parts = {
        {"url", yaml(url)}, {"revision", yaml_unless_empty(revision)}, {"commit", yaml_unless_empty(commit)}};
    settings.push_back({place, revision.empty() && commit.empty() ? yaml(url) : inline_map(parts)});
  }
  return block_map(settings);
}

Form data_form(decltype(Form::read) read, std::vector<Experiment::Data> Experiment::*entries,
               const char* schema) {
  const auto restore = [entries](const Field& field, Experiment& experiment) {
    for (const Field& entry : field.entries("{/data: s3://bucket/folder}")) {
      const Experiment::Data data{entry.key(), text_in(entry.is_map() ? entry["url"] : entry),
                                  text_in(entry["revision"]), text_in(entry["commit"])};
      (experiment.*entries).push_back(data);
    }
  };
  return {std::move(read), restore,
          [entries](const Experiment& experiment) { return data_yaml(experiment.*entries); }, schema};
}

std::string write_protection(const Experiment& experiment) {
  const std::optional<Experiment::Duration>& time = experiment.termination_protect;
  return time && std::isinf(time->count()) ? "true" : yaml(time);
}

void restore_protection(const Field& field, Experiment& experiment) {
  experiment.termination_protect = field.is("true")
                                       ? Experiment::Duration(std::numeric_limits<double>::infinity())
                                       : kinds::duration().restore(field);
}

}  // namespace

Form forms::metrics() {
  return {read_metrics, restore_metrics,
          [](const Experiment& experiment) { return texts_yaml(experiment.metrics); }, kTextsByName};
}

Form forms::env() {
  return {read_env, restore_env,
          [](const Experiment& experiment) { return texts_yaml(experiment.env, experiment.secrets); },
          R"("type": ["object", "null"],
      "additionalProperties": {
        "type": ["string", "number", "boolean", "null", "object"],
        "properties": {
          "value": {"type": ["string", "number", "boolean", "null"]},
          "secret": {"description": "The value is never stored or shown.", "type": ["boolean", "string", "null"]}},
        "additionalProperties": false})"};
}

Form forms::run() {
  return {read_run, restore_run, write_run, R"("anyOf": [
        {"type": "null"}, {"$ref": "#/definitions/step"},
        {"type": "array", "minItems": 1, "items": {"$ref": "#/definitions/step"}}])"};
}

Form forms::imports() {
  return data_form(read_imports, &Experiment::imports, R"("type": ["object", "null"],
      "additionalProperties": {"anyOf": [
        {"$ref": "#/definitions/source"},
        {"type": "object", "properties": {"git": {"$ref": "#/definitions/source"}},
         "additionalProperties": false, "required": ["git"]}]})");
}

Form forms::mounts() { return data_form(read_mounts, &Experiment::mounts, kTextsByName); }

Form forms::exports() { return data_form(read_exports, &Experiment::exports, kTextsByName); }

Form forms::termination_protect() {
  return {read_protection, restore_protection, write_protection, kProtection};
}

Form forms::termination_protection() {
  return {[](const Field& /*field*/, Draft& /*draft*/) {},
          [](const Field& /*field*/, Experiment& /*experiment*/) {},
          [](const Experiment& /*experiment*/) { return std::string(); }, kProtection};
}

}  // namespace ratchet::experiment
