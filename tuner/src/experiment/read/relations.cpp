#include "experiment/read/relations.hpp"

#include <algorithm>
#include <sstream>

#include "experiment/document/wording.hpp"
#include "experiment/objective.hpp"
#include "experiment/words.hpp"
#include "job/secrets.hpp"
#include "job/url.hpp"
#include "script/command_line.hpp"

namespace ratchet::experiment {
namespace {

void check_program(const Field& root, const Experiment& experiment, bool needs_trainable) {
  if (root["command"] && root["trainable"])
    root["command"].fail("takes the place of `trainable`; remove one of them");
  if (root["command"] || root["run"]) return;
  if (needs_trainable && !root["run"].has_mistake())
    root["trainable"].require("name the program to tune, as in `trainable: ./train`");
  if (root["checkpoint"]["dir"])
    root["checkpoint"]["dir"].fail("is only for a `command`; a trainable is told where to save");
  if (experiment.checkpoint.saved != setting::Saved::automatic)
    root["checkpoint"]["saved"].fail("is only for a `command`; a trainable is told when to save");
  if (experiment.checkpoint.keeps_config) root["checkpoint"]["keeps_config"].fail("is only for a `command`");
  const std::string one_process = "is only for `run` or a `command`; a trainable is one process";
  if (experiment.processes > 1) root["processes"].fail(one_process);
  if (experiment.nodes > 1) root["nodes"].fail(one_process);
}

void check_workdir(const Field& root, const Experiment& experiment) {
  if (experiment.workdir != Experiment::Workdir::own) return;
  if (root["checkpoint"]["dir"])
    root["checkpoint"]["dir"].fail(
        "cannot go with `workdir: private`, whose whole folder is the checkpoint; remove one of them");
  const auto is_relative = [](const Experiment::Data& data) { return !data.place.starts_with('/'); };
  for (const auto* section : {&experiment.imports, &experiment.mounts, &experiment.exports}) {
    if (std::ranges::none_of(*section, is_relative)) continue;
    root["workdir"].refuse(
        "relative places give each trial a folder of its own already; make the places absolute, or remove "
        "this key");
    return;
  }
}

void check_placeholders(const Field& field, const std::string& command, const SpaceAsRead& space) {
  std::vector<std::string_view> names(space.names.begin(), space.names.end());
  names.insert(names.end(), script::kOwnPlaceholders.begin(), script::kOwnPlaceholders.end());
  for (const std::string& typed : script::names_in_braces(command)) {
    if (std::ranges::count(names, typed) > 0) continue;
    const auto near = document::nearest(typed, names);
    // A job has no parameters, so there only a slip for one of Ratchet's own names is plain.
    if (space.names.empty() && !near) continue;
    std::vector<std::string> choices;
    for (const std::string_view name : names) choices.push_back("{" + document::shortened(name) + "}");
    field.fail("has " + document::ticked("{" + typed + "}") + ", which is no parameter; " +
               (near ? "did you mean " + document::ticked("{" + std::string(*near) + "}") + "?"
                     : "it may use " + document::shortened(document::joined(choices, "and"), 400) + ".") +
               " To pass the braces on as they are, put them in single quotes");
  }
}

void check_commands(const Field& root, const Experiment& experiment, const SpaceAsRead& space) {
  if (root["space"].has_mistake()) return;
  if (experiment.run.empty()) check_placeholders(root["command"], experiment.command, space);
  for (const Experiment::Step& step : experiment.run) check_placeholders(root["run"], step.command, space);
}

void fill_in_num_samples(const Field& root, Experiment& experiment) {
  const Field field = root["num_samples"];
  if (field) return;
  if (experiment.space.size() == 1) {
    experiment.num_samples = 1;
  } else if (!experiment.budget.time && !experiment.budget.iterations && !experiment.budget.cost &&
             experiment.search.type != SearchType::grid && !root["budget"].has_mistake() &&
             !root["search"].has_mistake()) {
    field.require("say how many trials to run, or give a `budget`, or use `search: grid`");
  }
}

void check_scheduler(const Field& field, const SchedulerOptions& options) {
  if (field.is_map() && !field.entries({}).empty())
    field["type"].require("name the scheduler, as in `type: asha`");
  field.report(options.problems());
}

/// A preset whose name ends in `.spot` or `-spot` allows spot workers, unless `spot` says otherwise. The
/// second ending stays, since the cluster file may have a preset of that whole name.
void take_spot_from_preset(Experiment& experiment) {
  constexpr std::string_view kSpot = ".spot";
  std::string& preset = experiment.resources.preset;
  if (preset.ends_with(kSpot) || preset.ends_with("-spot")) experiment.spot = experiment.spot.value_or(true);
  if (preset.ends_with(kSpot)) preset.resize(preset.size() - kSpot.size());
}

/// A mount is shared, so it must lie in no folder that is emptied or uploaded.
void check_around_mounts(const Field& root, const Experiment& experiment) {
  const std::vector<std::string> mounts = mounted_places(root);
  const std::string state = experiment.checkpoint.dir.empty() ? "" : job::normal(experiment.checkpoint.dir);
  if (!state.empty() &&
      std::ranges::any_of(mounts, [&](const std::string& mount) { return job::is_within(mount, state); }))
    root["checkpoint"]["dir"].refuse(
        "it is emptied for each attempt, so it cannot be a mount or hold one; name a folder of its own");
  for (const Experiment::Data& output : experiment.exports) {
    const auto is_inside = [&](const std::string& mount) {
      return mount != output.place && job::is_within(mount, output.place);
    };
    if (std::ranges::any_of(mounts, is_inside))
      root["export"][output.place].fail("has a mount inside it; export a folder beside the mount");
  }
}

void require_objective(const Field& root, const Experiment& experiment, const SpaceAsRead& space) {
  const bool needs_none = space.names.empty() && !root["metric"] && !root["mode"] && !root["require"] &&
                          !root["patience"] && experiment.repeats == 1 &&
                          experiment.scheduler.type == SchedulerType::fifo;
  if (needs_none || root["objectives"] || root["objectives"].has_mistake()) return;
  root["metric"].require("name the metric to optimise, as the trainable reports it");
  root["mode"].require("write `min` or `max`, for whether a lower or a higher metric is better");
}

void require_checkpoints(const Field& root, const Experiment& experiment) {
  if (!experiment.scheduler.pauses() ||
      experiment.checkpoint.cadence != Experiment::Checkpoint::Cadence::never)
    return;
  const std::string name = experiment.scheduler.type == SchedulerType::pbt ? "`pbt`" : "`variant: promote`";
  root["checkpoint"]["every"].refuse(
      name + " pauses trials, so it needs checkpoints; write `auto`, or change the scheduler");
}

void require_kept_config(const Field& root, const Experiment& experiment) {
  if (experiment.scheduler.type != SchedulerType::pbt || experiment.command.empty() ||
      experiment.checkpoint.keeps_config || root["checkpoint"]["keeps_config"].has_mistake())
    return;
  root["scheduler"].fail(
      "`pbt` gives a clone new values and its parent's checkpoint, and code that loads a saved optimiser or "
      "config gets the parent's values back. Make sure that your script or function keeps its own, and then "
      "set checkpoint.keeps_config to true");
}

/// The command is stored and mirrored, and a webhook's usually has a token.
void check_notify(const Field& field, const std::string& command) {
  if (field.is_map() && !field.has_mistake() && !field.entries({}).empty())
    field["command"].require("give the command that tells you, as in `command: ./page.sh`");
  const auto is_literal = [](const std::string& text) {
    return text.find_first_of("$`") == std::string::npos;
  };
  bool has_credential = std::ranges::any_of(job::credentials_inside(command), is_literal);
  std::istringstream words(command);
  for (std::string word; words >> word;) {
    std::erase_if(word, [](char c) { return c == '"' || c == '\''; });
    has_credential = has_credential || (is_literal(word) && job::holds_credential("", word));
  }
  if (has_credential)
    field["command"].fail(
        "has a credential, which would be stored; put that under `env` with `secret: true`, and write $NAME "
        "here");
}

}  // namespace

void relate_keys(Draft& draft, bool needs_trainable) {
  const Field& root = draft.root;
  Experiment& experiment = draft.experiment;
  if (!fits_as_name(experiment.name))
    root["name"].require("give one, since the file's name will not do as a folder's");
  check_program(root, experiment, needs_trainable);
  check_workdir(root, experiment);
  check_commands(root, experiment, draft.space);
  root["search"].report(experiment.search.problems(space_of(experiment)));
  fill_in_num_samples(root, experiment);
  experiment.names_scheduler = static_cast<bool>(root["scheduler"]);
  fill_in_scheduler(experiment);
  check_scheduler(root["scheduler"], experiment.scheduler);
  take_spot_from_preset(experiment);
  check_around_mounts(root, experiment);
  require_objective(root, experiment, draft.space);
  require_checkpoints(root, experiment);
  if (needs_trainable) require_kept_config(root, experiment);
  check_notify(root["notify"], experiment.notify.command);
  if (experiment.repeats != 1 && experiment.scheduler.type == SchedulerType::pbt)
    root["repeats"].fail(
        "cannot go with `pbt`, whose results come from a line of configs and not from one; remove it");
}

void fill_in_scheduler(Experiment& experiment) {
  SchedulerOptions& options = experiment.scheduler;
  for (const Experiment::Stop& stop : experiment.stop) {
    if (!options.max_t && stop.metric == kIteration && stop.at_least)
      options.max_t = static_cast<std::int64_t>(*stop.at_least);
  }
  if (options.type == SchedulerType::pbt && !options.population) options.population = experiment.num_samples;
}

}  // namespace ratchet::experiment
