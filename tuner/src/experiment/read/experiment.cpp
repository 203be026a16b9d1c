// The top level of an experiment file, and the rules that span its sections.
#include "experiment/document/overrides.hpp"
#include "experiment/document/parse.hpp"
#include "experiment/document/wording.hpp"
#include "experiment/read/sections.hpp"
#include "experiment/settings.hpp"
#include "experiment/words.hpp"
#include "script/patterns.hpp"

namespace ratchet::experiment {
namespace {

constexpr auto kHints = std::to_array<Hint>({
    {"resources_per_trial", "here that is `resources: {cpu: N, gpu: N}`"},
    {"checkpoint_freq", "here that is `checkpoint: {every: N}`"},
    {"checkpoint_frequency", "here that is `checkpoint: {every: N}`"},
    {"checkpoint_config", "here that is `checkpoint: {every: N, keep: N}`"},
    {"checkpoint_at_end", "a trial is always saved when it ends; remove it"},
    {"keep_checkpoints_num", "here that is `checkpoint: {keep: N}`"},
    {"max_concurrent_trials", "here that is `max_concurrent`"},
    {"n_jobs", "here that is `max_concurrent`"},
    {"n_trials", "here that is `num_samples`"},
    {"config", "here that is `space`"},
    {"param_space", "here that is `space`"},
    {"search_space", "here that is `space`"},
    {"parameters", "here that is `space`"},
    {"search_alg", "here that is `search`"},
    {"sampler", "here that is `search`"},
    {"pruner", "here that is `scheduler`"},
    {"direction", "here that is `mode`"},
    {"objective", "here that is `metric`"},
    {"study_name", "here that is `name`"},
    {"imports", "here that is `import`"},
    {"volumes", "here that is `import`, `mount` or `export`"},
    {"workdir", "that is a key of an entry of `run`"},
    {"nproc_per_node", "here that is `processes`"},
    {"num_nodes", "here that is `nodes`"},
    {"nnodes", "here that is `nodes`"},
    {"interactive", "to work inside a job, set `termination_protect: true` and use `ratchet exec`"},
    {"time_budget_s", "here that is `budget: {time: 2h}`"},
    {"timeout", "here that is `budget: {time: 2h}` for the experiment, or `step_timeout` for one step"},
    {"reuse_actors", "here that is `reuse_runners`"},
    {"failure_config", "here that is `max_failures`"},
    {"points_to_evaluate", "here that is `search: {first: [...]}`"},
    {"storage_path", "choose the experiment's folder with the flag `--dir`"},
    {"local_dir", "choose the experiment's folder with the flag `--dir`"},
    {"resume", "running again always resumes; remove it"},
    {"restore", "running again always resumes; remove it"},
});

constexpr std::size_t kLongestName = 200;

/// The name is also that of a folder.
std::string read_name(const Field& field, const std::string& fallback) {
  const auto given = field.text();
  std::string name = given.value_or(fallback);
  const bool fits = name != "." && name != ".." && name.find('/') == std::string::npos &&
                    name.size() <= kLongestName && document::one_line(name) == name;
  if (given && (!fits || name.empty())) {
    field.refuse(
        "it must do as a folder's name: 1 to 200 bytes on one line, with no `/`, and not `.` or `..`");
  } else if (!fits) {
    field.require("give one, since the file's name will not do as a folder's");
  }
  return name;
}

std::vector<std::string> read_trainable(const Field& field) {
  std::vector<std::string> words = read_texts(field);
  if (field && (field.items().empty() || field.items()[0].is(""))) field.refuse("it must name a program");
  return words;
}

void read_objective(const Field& root, Experiment& experiment) {
  experiment.metric = root["metric"].text().value_or("");
  if (root["metric"].is("")) root["metric"].refuse("it must name a metric that the trainable reports");
  experiment.mode = root["mode"].word(kModes).value_or(experiment.mode);
  experiment.score = root["score"].word(kScores).value_or(experiment.score);
}

void read_script(const Field& root, Experiment& experiment) {
  experiment.command = read_command(root["command"]);
  if (root["command"] && root["trainable"])
    root["command"].fail("takes the place of `trainable`; remove one of them");
  const bool command = root["command"] || root["run"];
  if (!command && root["checkpoint"]["dir"])
    root["checkpoint"]["dir"].fail("is only for a `command`; a trainable is told where to save");

  const Field metrics = root["metrics"];
  if (!metrics) return;
  if (!command) return metrics.fail("is only for a `command`; to name the objective, write `metric`");
  for (const Field& entry : metrics.entries("{loss: 'loss=(\\S+)'}")) {
    const std::string& pattern = experiment.metrics[entry.key()] = entry.text().value_or("");
    if (const auto problem = script::problem_with_pattern(pattern)) entry.refuse(*problem);
    if (entry.key() == "time_this_iter_s" || entry.key() == "time_total_s" || entry.key() == "timestamp")
      entry.fail("is a metric that Ratchet adds itself; give it another name");
  }
  root["metric"].require("name the one of `metrics` that ends an iteration");
  if (metrics.is_map() && root["metric"] && !experiment.metrics.contains(experiment.metric))
    metrics.fail("has no pattern for the objective, `" + document::one_line(experiment.metric) +
                 "`; add one");
}

void require_objective(const Field& root, const Experiment& experiment, const SpaceAsRead& space) {
  if (space.names.empty() && !root["metric"] && !root["mode"] &&
      experiment.scheduler.type == SchedulerType::fifo)
    return;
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

void read_num_samples(const Field& root, Experiment& experiment) {
  const Field field = root["num_samples"];
  experiment.num_samples = field.integer(1);
  if (field) return;
  if (experiment.space.size() == 1) {
    experiment.num_samples = 1;
  } else if (!experiment.budget.time && !experiment.budget.iterations &&
             experiment.search.type != SearchType::grid && !root["budget"].has_mistake() &&
             !root["search"].has_mistake()) {
    field.require("say how many trials to run, or give a `budget`, or use `search: grid`");
  }
}

/// `experiment` comes with the default name and the folder.
Experiment read_experiment(const document::Node& document, document::Errors& errors, Experiment experiment,
                           bool needs_trainable) {
  const Field root(document, errors);
  if (!root.is_map()) {
    root.refuse("it must hold keys and values, such as `trainable: ./train`");
    errors.throw_if_any();
  }
  root.allow_keys({"name",
                   "trainable",
                   "metric",
                   "mode",
                   "score",
                   "num_samples",
                   "max_concurrent",
                   "seed",
                   "space",
                   "search",
                   "scheduler",
                   "stop",
                   "budget",
                   "resources",
                   "max_failures",
                   "checkpoint",
                   "step_timeout",
                   "on_timeout",
                   "reuse_runners",
                   "worker_timeout",
                   "env",
                   "files",
                   "command",
                   "metrics",
                   "description",
                   "tags",
                   "run",
                   "image",
                   "import",
                   "mount",
                   "export",
                   "spot",
                   "priority",
                   "termination_protect",
                   "termination_protection",
                   "processes",
                   "nodes"},
                  kHints);
  experiment.name = read_name(root["name"], experiment.name);
  experiment.trainable = read_trainable(root["trainable"]);
  if (needs_trainable && !root["command"] && !root["run"] && !root["run"].has_mistake())
    root["trainable"].require("name the program to tune, as in `trainable: ./train`");
  read_objective(root, experiment);
  read_script(root, experiment);
  experiment.max_concurrent = root["max_concurrent"].integer(1);
  experiment.seed = root["seed"].unsigned_integer();
  const SpaceAsRead space = read_space(root["space"]);
  experiment.space = space.sound;
  experiment.search = read_search(root["search"], space);
  experiment.stop = read_stop(root["stop"], experiment);
  experiment.budget = read_budget(root["budget"]);
  read_num_samples(root, experiment);
  experiment.scheduler = read_scheduler(root["scheduler"], experiment);
  experiment.resources = read_resources(root["resources"]);
  experiment.max_failures = root["max_failures"].integer(0).value_or(experiment.max_failures);
  experiment.checkpoint = read_checkpoint(root["checkpoint"]);
  if (!root["step_timeout"].is("none")) experiment.step_timeout = read_duration(root["step_timeout"]);
  experiment.on_timeout = root["on_timeout"].word(kOnTimeouts).value_or(experiment.on_timeout);
  experiment.reuse_runners = root["reuse_runners"].boolean().value_or(experiment.reuse_runners);
  experiment.worker_timeout = read_duration(root["worker_timeout"]).value_or(experiment.worker_timeout);
  read_env(root["env"], experiment);
  experiment.files = read_texts(root["files"]);
  read_job(root, experiment);
  require_objective(root, experiment, space);
  require_checkpoints(root, experiment);
  errors.throw_if_any();
  return experiment;
}

}  // namespace

std::vector<std::string> read_texts(const Field& field) {
  std::vector<std::string> texts;
  for (const Field& item : field.items()) {
    if (!item) item.refuse("it must be text; write \"\", \"~\" or \"null\" in quotes");
    if (auto text = item.text()) texts.push_back(std::move(*text));
  }
  return texts;
}

Experiment from_yaml(std::string_view text, const std::string& origin) {
  // With its aliases written out and its defaults filled in, a file that was within the limits may be past
  // them.
  constexpr document::Limits kRoomy{
      .bytes = 64 * document::kMiB, .depth = 64, .values = 1'000'000, .text = 64 * document::kMiB};
  document::Errors errors;
  const auto root = document::parse(text, {std::make_shared<std::string>(origin), 1, 1}, errors, kRoomy);
  return read_experiment(*root, errors, {}, false);
}

}  // namespace ratchet::experiment

ratchet::Experiment ratchet::Experiment::load(const std::filesystem::path& path,
                                              const std::vector<std::string>& overrides, Purpose purpose) {
  constexpr auto kTyped = std::to_array<std::string_view>({"search", "scheduler"});
  document::Errors errors;
  document::NodePtr root = document::parse_file(path, errors);
  for (const std::string& assignment : overrides)
    root = document::with_override(root, assignment, kTyped, errors);
  Experiment defaults;
  defaults.name = path.stem().string();
  defaults.folder = std::filesystem::weakly_canonical(std::filesystem::absolute(path).parent_path());
  return experiment::read_experiment(*root, errors, std::move(defaults), purpose == Purpose::run);
}
