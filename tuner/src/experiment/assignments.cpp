#include "experiment/assignments.hpp"

#include <algorithm>

#include "experiment/document/overrides.hpp"
#include "experiment/document/parse.hpp"
#include "experiment/document/wording.hpp"
#include "experiment/keys/key.hpp"
#include "experiment/read/relations.hpp"
#include "experiment/read/whole.hpp"
#include "experiment/settings.hpp"

namespace ratchet::experiment {
namespace {

/// The values that follow from other keys are left out, so that they follow a change of those too.
document::NodePtr document_of(Experiment settings, document::Errors& errors) {
  const SchedulerOptions given = settings.scheduler;
  SchedulerOptions& options = settings.scheduler;
  options.max_t = options.population = std::nullopt;
  fill_in_scheduler(settings);
  options.max_t = options.max_t == given.max_t ? std::nullopt : given.max_t;
  options.population = options.population == given.population ? std::nullopt : given.population;
  settings.resources.preset.clear();
  return parse_written(to_yaml(settings), "experiment.yaml", errors);
}

std::string key_of(const std::string& assignment) { return assignment.substr(0, assignment.find('=')); }

bool is_inside(const std::string& key, const std::string& outer) { return key.starts_with(outer + '.'); }

bool is_settable_in(const Section& section, std::string_view path) {
  const std::string_view name = path.substr(0, path.find('.'));
  const auto key = std::ranges::find(section.keys, name, &Key::name);
  if (key == section.keys.end()) return true;
  if (key->section() == nullptr || name == path) return key->on_resume != OnResume::between_runs;
  return is_settable_in(*key->section(), path.substr(name.size() + 1));
}

}  // namespace

bool is_settable(const std::string& assignment) { return is_settable_in(top_level(), key_of(assignment)); }

Experiment with_assignments(Experiment settings, const std::vector<std::string>& assignments) {
  if (assignments.empty()) return settings;
  if (const auto wrong = std::ranges::find_if_not(assignments, is_settable); wrong != assignments.end()) {
    throw InputError(document::one_line(document::ticked(key_of(*wrong))) +
                     " is settled when a run starts; change the file, and run or submit it again");
  }
  document::Errors errors;
  const document::NodePtr root = with_overrides(document_of(settings, errors), assignments, errors);
  Experiment changed = read_experiment(*root, errors, {.folder = settings.folder}, false);
  changed.secrets = std::move(settings.secrets);
  changed.resources.preset = std::move(settings.resources.preset);
  changed.checkpoint.dir = std::move(settings.checkpoint.dir);
  changed.checkpoint.saved = settings.checkpoint.saved;
  changed.checkpoint.keeps_config = settings.checkpoint.keeps_config;
  changed.own_searcher = std::move(settings.own_searcher);
  changed.own_scheduler = std::move(settings.own_scheduler);
  return changed;
}

// Another type of scheduler has other options.
void drop_replaced(std::vector<std::string>& assignments, const std::string& flag) {
  const std::string key = key_of(flag);
  const bool is_type = key == "scheduler.type";
  std::erase_if(assignments, [&](const std::string& old) {
    return key_of(old) == key || is_inside(key_of(old), is_type ? "scheduler" : key);
  });
}

void add_assignment(std::vector<std::string>& assignments, const std::string& assignment) {
  drop_replaced(assignments, assignment);
  assignments.push_back(assignment);
}

bool refines_any(const std::string& assignment, const std::vector<std::string>& others) {
  return std::ranges::any_of(
      others, [&](const std::string& other) { return is_inside(key_of(assignment), key_of(other)); });
}

void drop_overruled(std::vector<std::string>& assignments, const Experiment& before, const Experiment& now) {
  document::Errors errors;
  const document::NodePtr old_root = document_of(before, errors);
  const document::NodePtr new_root = document_of(now, errors);
  const auto has_changed = [&](const std::string& key) {
    return !document::says_the_same(document::target_of(*old_root, key), document::target_of(*new_root, key));
  };
  for (const std::string& assignment : std::vector(assignments)) {
    if (has_changed(key_of(assignment))) drop_replaced(assignments, assignment);
  }
  if (has_changed("scheduler.type")) drop_replaced(assignments, "scheduler");
}

Config partial_config(const Space& space, const std::vector<std::string>& assignments) {
  document::Errors errors;
  SpaceAsRead known{space};
  for (const Parameter& parameter : space.parameters) known.names.push_back(parameter.name);
  document::Node given{document::Node::Kind::map, {std::make_shared<std::string>("the config")}};
  for (const std::string& assignment : assignments) {
    const document::Place place{std::make_shared<std::string>(document::shortened(assignment))};
    const std::size_t equals = assignment.find('=');
    const std::string name = assignment.substr(0, equals);
    if (equals == std::string::npos || given.find(name) != nullptr) {
      errors.add(place, "give each parameter once, as a name, `=` and a value, such as lr=0.01");
    } else {
      given.entries.push_back({name, place, document::parse(assignment.substr(equals + 1), place, errors)});
    }
  }
  const Field root(given, errors);
  Config config;
  for (const Field& entry : known.parameters_in(root, {})) {
    if (auto value = known.value_for(entry.key(), entry)) {
      config.set(entry.key(), std::move(*value));
    } else {
      entry.require("give it a value");
    }
  }
  errors.throw_if_any();
  root.report(space.problems_with(config));
  errors.throw_if_any();
  return config;
}

}  // namespace ratchet::experiment
