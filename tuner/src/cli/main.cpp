#include <fcntl.h>
#include <unistd.h>

#include <exception>
#include <functional>
#include <iostream>
#include <memory>
#include <string>

#include <CLI/CLI.hpp>

#include <ratchet/experiment.hpp>

#include "cli/commands.hpp"
#include "cli/completion.hpp"
#include "cli/mirror_reports.hpp"
#include "cli/remote.hpp"
#include "experiment/document/scalars.hpp"
#include "experiment/duration.hpp"
#include "store/queue_file.hpp"
#include "store/sqlite.hpp"

namespace ratchet::cli {
namespace {

constexpr int kFailed = 1;
constexpr int kBadInput = 2;

/// A file that took the number of a closed standard stream would get what is printed.
void fill_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(stream, F_GETFD) < 0) ::open("/dev/null", O_RDWR);
  }
}

template <class Command>
int carry_out(Command command) {
  if constexpr (requires { command.dirs; }) {
    for (std::filesystem::path& dir : command.dirs) dir = head_folder_of(dir);
  } else if constexpr (requires { command.head; }) {
    command.head = head_folder_of(command.head);
  } else if constexpr (
      requires { command.dir; } && !requires { command.file; }) {
    command.dir = head_folder_of(command.dir);
    if (const std::optional<int> status = read_mirror(command)) return *status;
  }
  if constexpr (requires { forward(command); }) {
    if (const std::optional<int> status = forward(command)) return *status;
  }
  return execute(command);
}

class CommandLine {
 public:
  /// The commands that start most often do not wait for the others to be described.
  explicit CommandLine(const std::string& wanted) {
    app_.set_version_flag("--version", "ratchet " RATCHET_VERSION);
    app_.require_subcommand(0, 1);
    app_.footer(
        "Example:\n  ratchet run fashion.yaml --workers 2\n  ratchet kill-random-node "
        "ratchet-results/fashion --hard\n"
        "  ratchet best ratchet-results/fashion\n\n`ratchet COMMAND --help` says more.");
    if (wanted == "run") {
      add_run();
    } else if (wanted == "worker") {
      add_worker();
    } else if (wanted == "report" || wanted.starts_with("serve-")) {
      add_scripts();
    } else if (wanted == "status" || wanted == "best") {
      add_reports();
    } else {
      add_all();
    }
  }

  int run(int argc, char** argv) {
    try {
      // What follows `--` is the command for `exec`, whatever it looks like.
      if (argc > 1 && std::string_view(argv[1]) == "exec") {
        char** const rest = std::find(argv, argv + argc, std::string_view("--"));
        if (rest != argv + argc) exec_words_.assign(rest + 1, argv + argc);
        argc = static_cast<int>(rest - argv);
      }
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? 0 : kBadInput;
    }
    if (chosen_) return chosen_();
    std::cerr << app_.help();
    return kBadInput;
  }

 private:
  void add_all() {
    using Self = CommandLine;
    for (const auto add_group :
         {&Self::add_init, &Self::add_validate, &Self::add_chaos, &Self::add_run, &Self::add_worker,
          &Self::add_workers, &Self::add_scripts, &Self::add_reports, &Self::add_steering, &Self::add_storage,
          &Self::add_dashboard, &Self::add_kill, &Self::add_queue, &Self::add_exec, &Self::add_clusters,
          &Self::add_simulate, &Self::add_completion})
      (this->*add_group)();
  }

  template <class Command>
  std::pair<CLI::App&, Command&> add(const std::string& name, const std::string& summary,
                                     const std::string& example) {
    const auto command = std::make_shared<Command>();
    commands_.push_back(command);
    CLI::App& app = *app_.add_subcommand(name, summary);
    app.footer("Example:\n  ratchet " + name + " " + example);
    app.callback([this, command] { chosen_ = [command] { return carry_out(*command); }; });
    if constexpr (requires { command->json; })
      app.add_flag("--json", command->json, "Print one JSON value and nothing else");
    return {app, *command};
  }

  static CLI::Option* add_path(CLI::App& app, const std::string& name, std::filesystem::path& path,
                               const std::string& help) {
    const auto store = [&path, name](const std::string& text) {
      if (text.empty()) throw CLI::ValidationError(name, "the path is empty");
      path = text;
    };
    return app.add_option_function<std::string>(name, store, help)->type_name("PATH");
  }

  static void add_dir(CLI::App& app, std::filesystem::path& dir) {
    add_path(app, "DIR", dir, "The experiment's folder")->required();
  }

  static void add_dirs(CLI::App& app, std::vector<std::filesystem::path>& dirs, const std::string& help) {
    const auto store = [&dirs](const std::vector<std::string>& texts) {
      if (std::ranges::count(texts, "") > 0) throw CLI::ValidationError("DIR", "the path is empty");
      dirs.assign(texts.begin(), texts.end());
    };
    app.add_option_function<std::vector<std::string>>("DIR", store, help)->type_name("PATH")->required();
  }

  static CLI::Option* add_duration(CLI::App& app, const std::string& name, Seconds& seconds,
                                   const std::string& help) {
    const auto store = [&seconds, name](const std::string& text) {
      const auto duration = experiment::parse_duration(text);
      if (!duration || duration->count() < 0)
        throw CLI::ValidationError(name, "`" + text + "` is not a time, such as 30s or 10m");
      seconds = duration->count();
    };
    return app.add_option_function<std::string>(name, store, help)->type_name("TIME");
  }

  template <class Number>
  static CLI::Option* add_amount(CLI::App& app, const std::string& name, Number& amount,
                                 const std::string& help) {
    const auto store = [&amount, name](const std::string& text) {
      const auto number = document::parse_number(text);
      if (!number || !(number->real >= 0 && number->real <= 1e9))
        throw CLI::ValidationError(name, "`" + text + "` is not a number from 0 to a billion, such as 0.25");
      amount = number->real;
    };
    return app.add_option_function<std::string>(name, store, help)->type_name("X");
  }

  template <class Command>
  static void add_file(CLI::App& app, Command& command) {
    add_path(app, "FILE", command.file, "The experiment file")->required();
    app.add_option("--set", command.overrides, "Override a key of the file")
        ->type_name("a.b=VALUE")
        ->allow_extra_args(false);
  }

  template <class Command>
  static void add_experiment(CLI::App& app, Command& command) {
    add_file(app, command);
    add_path(app, "--dir", command.dir, "Its folder (default: ratchet-results/NAME)");
    app.add_flag("--fresh", command.fresh, "Move the old folder aside and start again");
  }

  template <class Command>
  static void add_resume_flags(CLI::App& app, Command& command) {
    app.add_flag("--retry-failed", command.retry_failed, "Give failed trials another go");
    const auto add_choice = [&](const std::string& flag, const std::string& choice, const std::string& help) {
      return app.add_flag_callback(
          flag, [&command, choice] { command.overrides.push_back("on_change=" + choice); }, help);
    };
    add_choice("--keep-results", "keep", "If the code has changed, rank old and new results together")
        ->excludes(add_choice("--relearn", "relearn",
                              "If the code has changed, let old results only guide the search"));
  }

  void add_init() {
    auto [app, init] = add<InitCommand>("init", "Write a small project that works", "my-sweep --python");
    add_path(app, "DIR", init.dir, "Where to write it (default: here)");
    CLI::Option* cpp = app.add_flag("--cpp")->description("In C++ (the default)");
    CLI::Option* python = app.add_flag("--python", init.python, "In Python")->excludes(cpp);
    add_path(app, "--from", init.from, "Write only tune.yaml, from this Weights & Biases sweep")
        ->excludes(cpp, python);
  }

  void add_validate() {
    auto [app, validate] = add<ValidateCommand>(
        "validate", "Check an experiment file, and that its trainable resumes exactly", "fashion.yaml");
    add_file(app, validate);
    add_path(app, "--cluster", validate.cluster, "Check it against this cluster file, and run nothing");
    const auto count = CLI::Range(1, 1'000'000).description("");
    app.add_option("--configs", validate.configs, "Configs to try (default: 3)")
        ->type_name("N")
        ->check(count);
    app.add_option("--steps", validate.steps, "Steps to compare after the save (default: 3)")
        ->type_name("N")
        ->check(count);
  }

  void add_chaos() {
    auto [app, chaos] = add<ChaosCommand>("chaos", "Check that an experiment's results survive random faults",
                                          "fashion.yaml --set num_samples=4");
    add_file(app, chaos);
    app.add_option("--faults", chaos.faults, "Notices, node kills and head kills to land (default: 10)")
        ->type_name("N")
        ->check(CLI::Range(1, 1'000'000).description(""));
    app.add_option("--seed", chaos.seed, "Draws the same faults again (default: random)")->type_name("N");
  }

  void add_completion() {
    CLI::App& app = *app_.add_subcommand("completion", "Print a shell's completion script");
    app.footer("Example:\n  source <(ratchet completion bash)");
    CLI::Option* shell = app.add_option("SHELL", "The shell")->required();
    shell->transform(CLI::IsMember({"bash", "zsh", "fish"}, CLI::ignore_case));
    app.callback([this, shell] {
      chosen_ = [this, shell] {
        std::cout << completion_script(shell->as<std::string>(), usage_of(app_));
        return 0;
      };
    });
  }

  void add_run() {
    auto [app, run] = add<RunCommand>("run", "Run an experiment, or resume it",
                                      "fashion.yaml --workers 4 --set num_samples=50");
    add_experiment(app, run);
    add_head_flags(app, run);
    add_resume_flags(app, run);
    app.add_flag("--strict", run.strict, "Exit with status 1 if any trial failed");
    app.add_flag("--for-python", run.for_python)->group("");
  }

  static void add_mirror(CLI::App& app, std::string& url) {
    app.add_option(
           "--mirror", url,
           "Keep a copy at this path, or ssh://, s3:// or gs:// URL; a missing folder is restored from it")
        ->type_name("URL")
        ->check([](const std::string& text) { return text.empty() ? "it is empty" : ""; });
  }

  static void add_head_flags(CLI::App& app, HeadFlags& flags) {
    app.add_option("--workers", flags.workers,
                   "Local workers with room for one trial each (default: one for the whole machine)")
        ->type_name("N")
        ->check(CLI::Range(0, 10'000).description(""));
    add_path(app, "--cluster", flags.cluster, "Get workers from the provider in this cluster file");
    app.add_option("--listen", flags.listen, "Take remote workers too; port 0 picks one")
        ->type_name("HOST:PORT");
    app.add_option("--advertise", flags.advertise, "The name by which they reach this machine")
        ->type_name("HOST");
    add_path(app, "--scratch", flags.scratch,
             "Where local workers keep checkpoints in transit (default: TMPDIR)");
    add_mirror(app, flags.mirror);
    app.add_flag("--dashboard", flags.dashboard, "Serve the dashboard meanwhile");
    app.add_flag("--on-head-node", flags.on_head_node)->group("");
  }

  void add_queue() {
    auto [head_app, head] =
        add<HeadCommand>("head", "Run a lasting head with a queue", "--dir pool --listen 0.0.0.0:7878");
    add_path(head_app, "--dir", head.dir, "Its folder, HEAD")->required();
    add_head_flags(head_app, head);
    add_duration(head_app, "--worker-timeout", head.worker_timeout,
                 "How long a worker may be silent (default: 10s)")
        ->check([](const std::string& text) {
          return experiment::parse_duration(text) == Experiment::Duration() ? "it must be above 0" : "";
        });

    const std::string where = "The head's folder, or its cluster file";
    auto [submit_app, submit] =
        add<SubmitCommand>("submit", "Queue a job or an experiment", "job.yaml --head pool --wait");
    add_file(submit_app, submit);
    add_path(submit_app, "--head", submit.head, where)->required();
    submit_app.add_flag("--wait", submit.wait, "Return when it has ended, with its exit status");
    submit_app.add_flag("--fresh", submit.fresh, "Move the old folder aside and start again");
    add_resume_flags(submit_app, submit);

    auto [queue_app, queue] = add<QueueCommand>("queue", "List a head's entries, and why they wait", "pool");
    add_path(queue_app, "HEAD", queue.head, where)->required();

    auto [cancel_app, cancel] =
        add<CancelCommand>("cancel", "Stop an entry, and release its environment", "pool finetune");
    add_path(cancel_app, "HEAD", cancel.head, where + "; or an experiment's folder")->required();
    cancel_app.add_option("NAME", cancel.name, "The entry");
  }

  void add_steering() {
    auto [set_app, set] = add<SetCommand>("set", "Change an experiment's settings, whether or not it runs",
                                          "ratchet-results/fashion num_samples=200 space.lr.high=1");
    add_dir(set_app, set.dir);
    set_app.add_option("KEY=VALUE", set.assignments, "As for --set")->required();

    auto [app, trial] =
        add<TrialCommand>("trial", "Add, stop, pause, resume, forget, extend or repeat trials",
                          "add ratchet-results/fashion lr=0.01");
    app.add_option("ACTION", trial.action, "What to do")
        ->required()
        ->transform(CLI::IsMember({"add", "stop", "pause", "resume", "forget", "extend", "repeat"},
                                  CLI::ignore_case));
    add_dir(app, trial.dir);
    app.add_option("TRIAL", trial.words, "An id, a range such as 0-14, or best; for add, NAME=VALUE");
    app.add_option("--to", trial.to, "For extend: the iteration to train to")->type_name("N");
    app.add_option("--times", trial.times, "For repeat: the further runs (default: 1)")->type_name("N");
    app.add_flag("--undo", trial.undo, "For forget: take that back");

    auto [compare_app, compare] =
        add<CompareCommand>("compare", "Show experiments' best results and costs side by side",
                            "ratchet-results/first ratchet-results/second");
    add_dirs(compare_app, compare.dirs, "The experiments' folders");
  }

  void add_storage() {
    auto [backup_app, backup] =
        add<BackupCommand>("backup", "Make one consistent copy, whether or not it runs",
                           "ratchet-results/fashion /mnt/backups/fashion-monday");
    add_path(backup_app, "DIR", backup.dir, "An experiment's folder, or a lasting head's")->required();
    backup_app.add_option("URL", backup.url, "A new path, or an ssh://, s3:// or gs:// URL")->required();
    backup_app.add_flag("--links", backup.links)->group("");

    auto [app, prune] =
        add<PruneCommand>("prune", "Free the checkpoints of ended trials that are not the best",
                          "ratchet-results/fashion --keep-trials 3 --dry-run");
    add_dir(app, prune.dir);
    app.add_option("--keep-trials", prune.keep_trials,
                   "The best that keep theirs (default: checkpoint.keep_trials, or else 1)")
        ->type_name("N")
        ->check(CLI::Range(0, 1'000'000'000).description(""));
    app.add_flag("--dry-run", prune.dry_run, "Say how much it would free, and free nothing");
  }

  void add_exec() {
    auto [app, exec] = add<ExecCommand>("exec", "Run a command or a shell in a job's environment",
                                        "pool/finetune -- ls /root/output");
    add_dir(app, exec.dir);
    app.add_option("--trial", exec.trial, "Needed if several have an environment")
        ->type_name("N")
        ->check(CLI::Range(0, 1'000'000'000).description(""));
    app.add_option("COMMAND", exec.words,
                   "After `--`; by default a shell. With a head's folder, the entry's name comes first");
    app.callback([this, &command = exec] {
      chosen_ = [this, &command] {
        const std::filesystem::path head = head_folder_of(command.dir);
        if (!command.words.empty() &&
            (head != command.dir ? is_regular_file(command.dir) : store::is_head_folder(head))) {
          command.dir /= command.words.front();
          command.words.erase(command.words.begin());
        }
        command.words.insert(command.words.end(), exec_words_.begin(), exec_words_.end());
        return carry_out(command);
      };
    });
  }

  void add_clusters() {
    auto [up_app, up] =
        add<UpCommand>("up", "Start a lasting head with its provider", "cluster.yaml --dry-run");
    add_path(up_app, "CLUSTER", up.file, "The cluster file")->required();
    up_app.add_flag("--dry-run", up.dry_run, "Print what would be created, and create nothing");
    add_mirror(up_app, up.mirror);

    auto [down_app, down] =
        add<DownCommand>("down", "Fetch a cluster's experiments, and release its machines", "cluster.yaml");
    add_path(down_app, "CLUSTER", down.file, "The cluster file")->required();
  }

  void add_dashboard() {
    auto [app, dashboard] = add<DashboardCommand>("dashboard", "Show an experiment or a queue in a browser",
                                                  "ratchet-results/fashion");
    add_dirs(app, dashboard.dirs, "An experiment's folder or a head's, or several experiments' to compare");
    app.add_option("--port", dashboard.port, "On loopback (default: any that is free)")
        ->type_name("N")
        ->check(CLI::Range(0, 65'535).description(""));
  }

  void add_workers() {
    auto [list_app, list] = add<WorkersCommand>("workers", "List the workers, with their states and failures",
                                                "ratchet-results/fashion");
    add_dir(list_app, list.dir);

    auto [drain_app, drain] = add<DrainCommand>(
        "drain", "Have a worker hand its trials back, and give it no more", "ratchet-results/fashion w3");
    add_dir(drain_app, drain.dir);
    drain_app.add_option("WORKER", drain.worker, "Its name, as `ratchet workers` shows it")->required();
  }

  void add_worker() {
    auto [app, worker] =
        add<WorkerCommand>("worker", "Add this machine to a run", "--join join.json --spot --notice aws");
    add_path(app, "--join", worker.join, "The join.json in the experiment's folder, or a copy of it");
    app.add_option("--local", worker.local)->group("");
    app.add_option("--instance", worker.instance)->group("");
    app.add_option("--type", worker.type)->group("");
    app.add_option("--zone", worker.zone)->group("");
    app.add_option("--cloud", worker.cloud)->group("");
    app.add_option("--gpu-count", worker.gpu_count)->group("")->check(CLI::Range(0, 1024));
    app.add_option("--advertise", worker.advertise,
                   "The name by which the other nodes of a trial reach this machine")
        ->type_name("HOST");
    app.add_option("--cpus", worker.cpus, "CPUs to offer (default: all that it may use)")->type_name("N");
    app.add_option("--gpus", worker.gpus, "GPUs to offer, or none (default: all that are visible)")
        ->type_name("0,1");
    app.add_option("--memory", worker.memory, "Memory to offer (default: all that it may use)")
        ->type_name("64G");
    app.add_option("--name", worker.name, "What to call it (default: w0, w1 and so on)")->type_name("NAME");
    app.add_option("--max-trials", worker.max_trials, "Run this many trials at once at most")
        ->type_name("N")
        ->check(CLI::Range(0, 1'000'000).description(""));
    add_path(app, "--scratch", worker.scratch, "Where to keep checkpoints and files (default: TMPDIR)");
    app.add_flag("--spot", worker.spot, "This machine may be taken away");
    CLI::Option* notice =
        app.add_option("--notice", worker.notice, "Watch this cloud's metadata service for a notice")
            ->transform(CLI::IsMember({"aws", "gcp", "azure"}, CLI::ignore_case));
    app.add_option("--notice-url", worker.notice_url, "Ask this address in its place")
        ->type_name("URL")
        ->needs(notice);
    add_duration(app, "--head-timeout", worker.head_timeout,
                 "Exit after this long without a head (default: 10m)");
  }

  void add_reports() {
    auto [status_app, status] = add<StatusCommand>(
        "status", "Show an experiment's trials, and what preemption has cost", "ratchet-results/fashion");
    add_dir(status_app, status.dir);
    status_app.add_option("--format", status.format, "Default: text")
        ->transform(CLI::IsMember({"text", "json", "prometheus"}, CLI::ignore_case))
        ->excludes("--json");

    auto [best_app, best] = add<BestCommand>("best", "Show the best config and its checkpoint",
                                             "ratchet-results/fashion --out model");
    add_dir(best_app, best.dir);
    add_path(best_app, "--out", best.out, "Copy the checkpoint and config.json into this new folder");
    best_app
        .add_option("--where", best.where,
                    "Choose among the results that meet this, such as 'latency_ms <= 5'")
        ->type_name("RULE");
    CLI::Option* top =
        best_app.add_option("--top", best.top, "Show, and copy, the best of so many trials")->type_name("N");
    best_app.add_option("--trial", best.trial, "Show, and copy, the best of this trial")
        ->type_name("N")
        ->excludes(top);

    auto [logs_app, logs] =
        add<LogsCommand>("logs", "Print a trial's output", "ratchet-results/fashion 7 -f");
    add_dir(logs_app, logs.dir);
    logs_app.add_option("TRIAL", logs.trial, "The trial's id (default: 0)");
    logs_app.add_flag("-f,--follow", logs.follow, "Go on until the trial ends");

    auto [results_app, results] = add<ResultsCommand>(
        "results", "Export every result", "ratchet-results/fashion --format csv --out results.csv");
    add_dir(results_app, results.dir);
    results_app
        .add_option("--format", results.format, "Default: csv or html if --out ends so, and otherwise jsonl")
        ->transform(CLI::IsMember({"jsonl", "csv", "tensorboard", "html"}, CLI::ignore_case));
    results_app.add_option("--per", results.per, "What a row stands for (default: result)")
        ->transform(CLI::IsMember({"result", "trial"}, CLI::ignore_case));
    add_path(results_app, "--out", results.out,
             "A file, or for tensorboard a folder (default: standard output)");
  }

  void add_scripts() {
    auto [app, report] = add<ReportCommand>("report", "End an iteration, from inside an experiment's command",
                                            "loss=0.3 accuracy=0.91");
    app.add_option("METRIC", report.metrics,
                   "NAME=NUMBER; training_iteration=N gives the script's own number for it");
    app.add_option("--infeasible", report.infeasible, "Say that the config is hopeless, which ends the trial")
        ->type_name("REASON");
    auto [serve_app, serve] = add<ServeScriptCommand>("serve-script", "", "");
    serve_app.group("")->add_option("SETUP", serve.setup)->required();
    auto [job_app, job] = add<ServeJobCommand>("serve-job", "", "");
    job_app.group("")->add_option("ROLE", job.role)->required();
    job_app.add_option("SETUP", job.setup)->required();
  }

  void add_kill() {
    auto [app, kill] = add<KillCommand>("kill-random-node", "Preempt a random busy worker",
                                        "ratchet-results/fashion --hard");
    add_dir(app, kill.dir);
    app.add_flag("--hard", kill.hard, "Kill it and its runners at once, with no notice");
    add_duration(app, "--wait", kill.wait, "How long to wait for a head and a busy worker (default: 30s)");
    app.add_option("--seed", kill.seed, "Makes the choice repeatable")->type_name("N");
  }

  void add_simulate() {
    auto [app, simulate] = add<SimulateCommand>("simulate", "Replay recorded curves on a simulated cluster",
                                                "fashion.yaml --curves ratchet-results/earlier --workers 8 "
                                                "--dir spot --recorded-times --preemption-rate 0.5");
    add_experiment(app, simulate);
    add_path(app, "--curves", simulate.curves, "A CSV table, or an earlier experiment's folder")->required();
    CLI::Option* cluster =
        add_path(app, "--cluster", simulate.cluster, "Start workers as this cluster file says");
    app.add_option("--workers", simulate.workers, "Workers with room for one trial each (default: 1)")
        ->excludes(cluster)
        ->type_name("N")
        ->check(CLI::Range(1, 10'000).description(""));
    CLI::Option* step_time =
        add_duration(app, "--step-time", simulate.step_time, "What every step takes (default: 1s)");
    app.add_flag("--recorded-times", simulate.recorded_times, "Steps take as long as they did when recorded")
        ->excludes(step_time);
    add_duration(app, "--checkpoint-cost", simulate.checkpoint_cost, "What each save and each restore takes");
    add_amount(app, "--preemption-rate", simulate.preemption_rate, "Preemptions of each worker in an hour");
    add_duration(app, "--notice-time", simulate.notice_time,
                 "From a notice to the worker's end (default: no notice)");
    add_duration(app, "--restart-delay", simulate.restart_delay, "Until a new worker joins");
    add_amount(app, "--price-per-hour", simulate.price, "Of one worker")->excludes(cluster);
    add_amount(app, "--spot-availability", simulate.spot_availability,
               "Each zone's share of time with spot capacity (default: 1)")
        ->needs(cluster);
    add_duration(app, "--outage", simulate.outage,
                 "The mean length of a zone's time without it (default: 1h)")
        ->needs(cluster);
  }

  CLI::App app_{"Ratchet tunes hyperparameters on machines that may vanish.", "ratchet"};
  std::function<int()> chosen_;
  std::vector<std::string> exec_words_;
  std::vector<std::shared_ptr<void>> commands_;
};

}  // namespace
}  // namespace ratchet::cli

int main(int argc, char** argv) {
  using namespace ratchet::cli;
  fill_closed_streams();
  ratchet::store::sqlite::keep_no_statistics();
  try {
    const int status = CommandLine(argc > 1 ? argv[1] : "").run(argc, argv);
    // An earlier cause keeps its status: the terminal is gone after SIGHUP, and a pipe's reader after Ctrl-C.
    if (!std::cout.flush() && status == 0) throw std::runtime_error("cannot write to standard output");
    return status;
  } catch (const ratchet::InputError& error) {
    std::cerr << error.what() << '\n';
    return kBadInput;
  } catch (const std::exception& error) {
    std::cerr << "ratchet: " << error.what() << '\n';
    return kFailed;
  }
}
