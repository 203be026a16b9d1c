// Every key of an experiment file. Keys are read in this order, and a message that lists them has it too.
#include "experiment/keys/forms.hpp"
#include "experiment/keys/hints.hpp"
#include "experiment/keys/kinds.hpp"
#include "experiment/words.hpp"

namespace ratchet::experiment {
namespace {

using namespace kinds;

constexpr OnResume kFixed = OnResume::fixed;
constexpr OnResume kBetweenRuns = OnResume::between_runs;
constexpr OnResume kMayChange = OnResume::may_change;
constexpr std::int64_t kMostRanks = 4096;

const Section* search() {
  static const Section section{
      {
          {"type", "The searcher.",
           plain(word(kSearchTypes, kSearchTypeHints), &Experiment::search, &SearchOptions::type)},
          {"first", "Configs to try before any other.", forms::first()},
      },
      kSearchHints};
  return &section;
}

/// `SchedulerOptions::problems` checks the bounds, since options that are made in code have them too.
const Section* scheduler() {
  using Options = SchedulerOptions;
  const auto option = [](const auto& kind, auto field) { return plain(kind, &Experiment::scheduler, field); };
  const auto count = [] { return integer().with_schema(R"("minimum": 1)"); };
  static const Section section{
      {
          {"type", "The scheduler.", option(word(kSchedulerTypes, kSchedulerTypeHints), &Options::type)},
          {"grace_period",
           "The first iteration at which a trial is judged.",
           option(count(), &Options::grace_period),
           kMayChange,
           {"asha", "median"}},
          {"reduction_factor",
           "One in this many goes on at a rung.",
           option(number().with_schema(R"("minimum": 1.1)"), &Options::reduction_factor),
           kMayChange,
           {"asha"}},
          {"max_t",
           "The last iteration. Default: stop.training_iteration.",
           option(count(), &Options::max_t),
           kMayChange,
           {"asha"}},
          {"brackets",
           "Each further bracket starts judging one rung later.",
           option(count().with_schema(R"("maximum": 64)"), &Options::brackets),
           kMayChange,
           {"asha"}},
          {"variant",
           "Whether a losing trial ends or pauses.",
           option(word(kAshaVariants), &Options::variant),
           kMayChange,
           {"asha"}},
          {"advice",
           "Follow the advice of the searcher's model.",
           option(boolean(), &Options::advice),
           kMayChange,
           {"asha"}},
          {"min_samples_required",
           "No trial is stopped at an iteration that fewer others have reached.",
           option(count(), &Options::min_samples_required),
           kMayChange,
           {"median"}},
          {"perturbation_interval",
           "The iterations between comparisons.",
           option(count(), &Options::perturbation_interval),
           kMayChange,
           {"pbt"}},
          {"quantile_fraction",
           "The share that is replaced, and the share that is cloned from.",
           option(number().with_schema(R"("exclusiveMinimum": 0, "maximum": 0.5)"),
                  &Options::quantile_fraction),
           kMayChange,
           {"pbt"}},
          {"resample_probability",
           "The chance that a clone's parameter is drawn anew.",
           option(number().with_schema(R"("minimum": 0, "maximum": 1)"), &Options::resample_probability),
           kMayChange,
           {"pbt"}},
          {"population",
           "No trial is resumed before this many have started. Default: num_samples.",
           option(count(), &Options::population),
           kMayChange,
           {"pbt"}},
      },
      kSchedulerHints};
  return &section;
}

const Section* budget() {
  using Budget = Experiment::Budget;
  static const Section section{
      {{"time", "Wall-clock time, added up across resumes.",
        plain(duration(), &Experiment::budget, &Budget::time)},
       {"iterations", "Summed over all trials.", plain(integer(1), &Experiment::budget, &Budget::iterations)},
       {"cost", "Money, by the prices in the cluster file.",
        plain(number().read_by(read_cost).with_schema(R"("exclusiveMinimum": 0)"), &Experiment::budget,
              &Budget::cost)}},
      kBudgetHints};
  return &section;
}

const Section* resources() {
  using Resources = Experiment::Resources;
  static const Section section{
      {
          {"cpu", "May be a fraction.",
           plain(number().read_by(read_cpus).with_schema(R"("minimum": 0.001, "maximum": 100000)"),
                 &Experiment::resources, &Resources::cpu)},
          {"gpu", "A fraction of one device, or a whole number of them.",
           plain(number().read_by(read_gpus).with_schema(R"("minimum": 0, "maximum": 100000)"),
                 &Experiment::resources, &Resources::gpu)},
          {"memory", "Such as 8G. A trial that takes more is ended.",
           plain(size(), &Experiment::resources, &Resources::memory)},
          {"preset",
           "A name from the cluster file, in place of the numbers. With .spot or -spot, it allows spot "
           "workers.",
           plain(text().read_by(read_preset), &Experiment::resources, &Resources::preset), kBetweenRuns},
          {"cluster", "The cluster that the file was written for.",
           plain(text(), &Experiment::resources, &Resources::cluster), kBetweenRuns},
      },
      kResourceHints};
  return &section;
}

const Section* checkpoint() {
  using Checkpoint = Experiment::Checkpoint;
  static const Section section{
      {
          {"every", "auto, never, or a number of iterations.", forms::every()},
          {"keep", "The newest checkpoints that a live trial keeps, beside its best.",
           plain(integer(1), &Experiment::checkpoint, &Checkpoint::keep)},
          {"keep_trials", "Only this many of the best ended trials keep their checkpoints.",
           plain(integer(1), &Experiment::checkpoint, &Checkpoint::keep_trials)},
          {"dir", "The fixed folder in which a command keeps its state.",
           plain(text().read_by(read_checkpoint_dir), &Experiment::checkpoint, &Checkpoint::dir),
           kBetweenRuns},
          {"saved",
           "Whether a command saves an iteration before or after it reports, or its best weights at its end. "
           "Default: Ratchet finds out.",
           unless_default(plain(word(kSaveOrders), &Experiment::checkpoint, &Checkpoint::saved)),
           kBetweenRuns},
          {"keeps_config",
           "Says that a command trains with its own config after it has restored a clone's parent. "
           "`pbt` needs it.",
           unless_default(plain(boolean(), &Experiment::checkpoint, &Checkpoint::keeps_config)),
           kBetweenRuns},
      },
      kCheckpointHints};
  return &section;
}

const Section* patience() {
  using Patience = Experiment::Patience;
  static const Section section{{{"iterations", "A trial ends after so many without a gain.",
                                 plain(integer(1), &Experiment::patience, &Patience::iterations)},
                                {"trials", "No new trial starts after so many in a row without a gain.",
                                 plain(integer(1), &Experiment::patience, &Patience::trials)}}};
  return &section;
}

const Section* notify() {
  using Notify = Experiment::Notify;
  static const Section section{
      {{"on", "The events to tell of. Default: all.",
        plain(words(kNotifyEvents, kNotifyEventHints), &Experiment::notify, &Notify::on)},
       {"command", "A shell command for the head. It gets the event as JSON on standard input.",
        plain(text(), &Experiment::notify, &Notify::command)},
       {"stall_after", "How long without a result is a stall.",
        plain(duration(), &Experiment::notify, &Notify::stall_after)}},
      kNotifyHints};
  return &section;
}

/// With `objectives`, the fields `metric` and `mode` only repeat the first of them.
bool has_metric(const Experiment& experiment) {
  return !experiment.metric.empty() &&
         (experiment.objectives.empty() || experiment.objectives.front().metric != experiment.metric);
}

/// With `run`, the field `command` only repeats its last command.
bool has_no_run(const Experiment& experiment) { return experiment.run.empty(); }

std::vector<Key> tuning_keys() {
  return {
      {"name", "Names the experiment and its folder. Default: the file's name without its extension.",
       plain(text().read_by(read_name).with_schema(R"("pattern": "^[^/]+$")"), &Experiment::name),
       kBetweenRuns},
      {"trainable", "The program, or a list of it and its arguments.",
       plain(texts().read_by(read_trainable).with_schema(R"("minItems": 1)"), &Experiment::trainable),
       kBetweenRuns},
      {"metric",
       "The objective: a name that the trainable reports.",
       plain(text().read_by(read_metric).with_schema(R"("minLength": 1)"), &Experiment::metric),
       kFixed,
       {},
       has_metric},
      {"mode",
       "Whether a lower or a higher metric is better.",
       plain(word(kModes), &Experiment::mode),
       kFixed,
       {},
       has_metric},
      {"objectives", "Up to four metrics, each with min or max, in place of metric and mode.",
       forms::objectives(), kFixed},
      {"require", "Limits on metrics. A result outside them is never best.", forms::require()},
      {"score", "Which of a trial's values stands for it.", plain(word(kScores), &Experiment::score), kFixed},
      {"num_samples", "The number of trials. May be left out with a grid, a budget, or nothing to vary.",
       plain(integer(1), &Experiment::num_samples)},
      {"max_concurrent", "The most trials at a time. Default: what the workers can hold.",
       plain(integer(1), &Experiment::max_concurrent)},
      {"seed", "Default: drawn once, then stored.", plain(unsigned_integer(), &Experiment::seed), kFixed},
      {"space", "The parameters, by name.", forms::space()},
      {"where", "Rules that every config meets, such as hidden % heads == 0.", forms::where()},
      {"repeats", "How often each config is run, with other seeds. auto repeats those that could be best.",
       forms::repeats()},
      {"patience", "Ends a trial, or the experiment, that has stopped gaining.", patience()},
      {"learn_from", "The folders of other experiments. Their trials guide the search, and are never best.",
       plain(texts(), &Experiment::learn_from), kBetweenRuns},
      {"search", "How configs are chosen.", search()},
      {"scheduler", "Which trials end early.", scheduler()},
      {"stop",
       "A trial ends when any of these holds. A bare number is for the objective, training_iteration and "
       "time_total_s.",
       forms::stop()},
      {"budget", "When the whole experiment ends.", budget()},
      {"deadline", "How long after its start it is to have ended. Steady workers are used as that needs.",
       plain(duration(), &Experiment::deadline)},
      {"notify", "Runs a command when the experiment finishes, fails or stalls.", notify()},
      {"resources", "What each trial takes.", resources()},
      {"max_failures", "Retries for each trial. Losing a worker does not count.",
       plain(integer(0), &Experiment::max_failures)},
      {"checkpoint", "How often trials are saved, and what is kept.", checkpoint()},
      {"step_timeout", "The longest time that one step may take.",
       plain(duration_or_none(), &Experiment::step_timeout)},
      {"on_timeout", "Whether a timeout is a crash, or shows that the config is hopeless.",
       plain(word(kOnTimeouts), &Experiment::on_timeout)},
      {"on_out_of_memory", "Whether running out of memory shows that the config is hopeless, or is a crash.",
       unless_default(plain(word(kOnTimeouts), &Experiment::on_out_of_memory))},
      {"on_change", "What a run does if its code differs from the code that has results. Default: refuse.",
       plain(word(kOnChanges), &Experiment::on_change), kBetweenRuns},
      {"reuse_runners", "false gives every trial a new process.",
       plain(boolean(), &Experiment::reuse_runners)},
      {"worker_timeout", "How long a worker may be silent before its trials move.",
       plain(duration(), &Experiment::worker_timeout), kBetweenRuns},
      {"env", "Environment variables for the trainable.", forms::env(), kBetweenRuns},
      {"files", "Files and folders that remote workers get a copy of.", plain(texts(), &Experiment::files),
       kBetweenRuns},
      {"workdir", "private gives each trial a folder of its own, and shared lets trials share files by name.",
       unless_default(plain(word(kWorkdirs), &Experiment::workdir)), kBetweenRuns},
  };
}

std::vector<Key> script_and_job_keys() {
  return {
      {"command",
       "A shell command, in place of a trainable. {name} stands for a parameter.",
       plain(text().read_by(read_command), &Experiment::command),
       kBetweenRuns,
       {},
       has_no_run},
      {"metrics", "For each metric, a regular expression that finds it in the command's output.",
       forms::metrics(), kBetweenRuns},
      {"description", "Shown in the queue.", plain(text(), &Experiment::description)},
      {"tags", "Shown in the queue.", plain(texts(), &Experiment::tags)},
      {"run", "A job's command, or a list of commands and waits.", forms::run(), kBetweenRuns},
      {"image", "The container image in which trials run.",
       plain(text().read_by(read_image), &Experiment::image), kBetweenRuns},
      {"import", "For each place, the path, git repository or bucket that is copied there.", forms::imports(),
       kBetweenRuns},
      {"mount", "For each place, the folder on the worker that it stands for.", forms::mounts(),
       kBetweenRuns},
      {"export", "For each place, the path or bucket that it is uploaded to at the end.", forms::exports(),
       kBetweenRuns},
      {"spot", "Whether spot workers are allowed. Default: for an experiment, and not for a job.",
       plain(boolean(), &Experiment::spot)},
      {"priority", "low runs only on idle capacity.",
       unless_default(plain(word(kPriorities), &Experiment::priority))},
      {"termination_protect",
       "Keeps the environment after the commands end: until it is cancelled, or for a time.",
       forms::termination_protect(), kBetweenRuns},
      {"termination_protection", "The same as termination_protect.", forms::termination_protection(),
       kBetweenRuns},
      {"processes", "Ranks on each node.",
       unless_default(plain(integer(1, kMostRanks), &Experiment::processes)), kBetweenRuns},
      {"nodes", "Workers for each trial.", unless_default(plain(integer(1, kMostRanks), &Experiment::nodes)),
       kBetweenRuns},
  };
}

}  // namespace

const Section& top_level() {
  static const Section section = [] {
    Section all{tuning_keys(), kTopLevelHints};
    for (Key& key : script_and_job_keys()) all.keys.push_back(std::move(key));
    return all;
  }();
  return section;
}

}  // namespace ratchet::experiment
