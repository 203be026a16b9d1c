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
#include "experiment/document/scalars.hpp"
#include "experiment/duration.hpp"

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

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "ratchet " RATCHET_VERSION);
    app_.require_subcommand(0, 1);
    app_.footer(
        "Example:\n  ratchet run fashion.yaml --workers 2\n  ratchet kill-random-node "
        "ratchet-results/fashion --hard\n"
        "  ratchet best ratchet-results/fashion\n\n`ratchet COMMAND --help` says more.");
    add_init();
    add_validate();
    add_run();
    add_worker();
    add_reports();
    add_kill();
    add_simulate();
    add_scripts();
    add_completion();
  }

  int run(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? 0 : kBadInput;
    }
    if (chosen_) return chosen_();
    std::cerr << app_.help();
    return kBadInput;
  }

 private:
  template <class Command>
  std::pair<CLI::App&, Command&> add(const std::string& name, const std::string& summary,
                                     const std::string& example) {
    const auto command = std::make_shared<Command>();
    CLI::App& app = *app_.add_subcommand(name, summary);
    app.footer("Example:\n  ratchet " + name + " " + example);
    app.callback([this, command] { chosen_ = [command] { return execute(*command); }; });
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
  static void add_amount(CLI::App& app, const std::string& name, Number& amount, const std::string& help) {
    const auto store = [&amount, name](const std::string& text) {
      const auto number = document::parse_number(text);
      if (!number || !(number->real >= 0 && number->real <= 1e9))
        throw CLI::ValidationError(name, "`" + text + "` is not a number from 0 to a billion, such as 0.25");
      amount = number->real;
    };
    app.add_option_function<std::string>(name, store, help)->type_name("X");
  }

  /// The experiment file, its folder and its overrides.
  template <class Command>
  static void add_experiment(CLI::App& app, Command& command) {
    add_path(app, "FILE", command.file, "The experiment file")->required();
    add_path(app, "--dir", command.dir, "Its folder (default: ratchet-results/NAME)");
    app.add_option("--set", command.overrides, "Override a key of the file")
        ->type_name("a.b=VALUE")
        ->allow_extra_args(false);
    app.add_flag("--fresh", command.fresh, "Move the old folder aside and start again");
  }

  void add_init() {
    auto [app, init] = add<InitCommand>("init", "Write a small project that works", "my-sweep --python");
    add_path(app, "DIR", init.dir, "Where to write it (default: here)");
    CLI::Option* cpp = app.add_flag("--cpp")->description("In C++ (the default)");
    app.add_flag("--python", init.python, "In Python")->excludes(cpp);
  }

  void add_validate() {
    auto [app, validate] = add<ValidateCommand>(
        "validate", "Check an experiment file, and that its trainable resumes exactly", "fashion.yaml");
    add_path(app, "FILE", validate.file, "The experiment file")->required();
    app.add_option("--set", validate.overrides, "Override a key of the file")
        ->type_name("a.b=VALUE")
        ->allow_extra_args(false);
    const auto count = CLI::Range(1, 1'000'000).description("");
    app.add_option("--configs", validate.configs, "Configs to try (default: 3)")
        ->type_name("N")
        ->check(count);
    app.add_option("--steps", validate.steps, "Steps to compare after the save (default: 3)")
        ->type_name("N")
        ->check(count);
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
    app.add_option("--workers", run.workers,
                   "Local workers with room for one trial each (default: one for the whole machine)")
        ->type_name("N")
        ->check(CLI::Range(0, 10'000).description(""));
    app.add_flag("--retry-failed", run.retry_failed, "Give failed trials another go");
    app.add_flag("--strict", run.strict, "Exit with status 1 if any trial failed");
    CLI::Option* listen = app.add_option("--listen", run.listen, "Take remote workers too; port 0 picks one")
                              ->type_name("HOST:PORT");
    app.add_option("--advertise", run.advertise, "The name by which they reach this machine")
        ->type_name("HOST")
        ->needs(listen);
    add_path(app, "--scratch", run.scratch,
             "Where local workers keep checkpoints in transit (default: TMPDIR)");
  }

  void add_worker() {
    auto [app, worker] =
        add<WorkerCommand>("worker", "Add this machine to a run", "--join join.json --spot --notice aws");
    add_path(app, "--join", worker.join, "The join.json in the experiment's folder, or a copy of it");
    app.add_option("--local", worker.local)->group("");
    app.add_option("--instance", worker.instance)->group("");
    app.add_option("--gpu-count", worker.gpu_count)->group("")->check(CLI::Range(0, 1024));
    app.add_option("--advertise", worker.advertise,
                   "The name by which the other nodes of a trial reach this machine")
        ->type_name("HOST");
    app.add_option("--cpus", worker.cpus, "CPUs to offer (default: all that it may use)")->type_name("N");
    app.add_option("--gpus", worker.gpus, "GPUs to offer, or none (default: all that are visible)")
        ->type_name("0,1");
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

    auto [best_app, best] = add<BestCommand>("best", "Show the best config and its checkpoint",
                                             "ratchet-results/fashion --out model");
    add_dir(best_app, best.dir);
    add_path(best_app, "--out", best.out, "Copy the checkpoint and config.json into this new folder");

    auto [logs_app, logs] =
        add<LogsCommand>("logs", "Print a trial's output", "ratchet-results/fashion 7 -f");
    add_dir(logs_app, logs.dir);
    logs_app.add_option("TRIAL", logs.trial, "The trial's id")->required();
    logs_app.add_flag("-f,--follow", logs.follow, "Go on until the trial ends");

    auto [results_app, results] = add<ResultsCommand>(
        "results", "Export every result", "ratchet-results/fashion --format csv --out results.csv");
    add_dir(results_app, results.dir);
    results_app.add_option("--format", results.format, "Default: jsonl")
        ->transform(CLI::IsMember({"jsonl", "csv", "tensorboard"}, CLI::ignore_case));
    add_path(results_app, "--out", results.out,
             "A file, or for tensorboard a folder (default: standard output)");
  }

  void add_scripts() {
    auto [app, report] = add<ReportCommand>("report", "End an iteration, from inside an experiment's command",
                                            "loss=0.3 accuracy=0.91");
    app.add_option("METRIC", report.metrics, "NAME=NUMBER; training_iteration=N gives the iteration's number")
        ->required();
    auto [serve_app, serve] = add<ServeScriptCommand>("serve-script", "", "");
    serve_app.group("")->add_option("SETUP", serve.setup)->required();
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
    app.add_option("--workers", simulate.workers, "Workers with room for one trial each (default: 1)")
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
    add_duration(app, "--restart-delay", simulate.restart_delay, "Until a lost worker's replacement joins");
    add_amount(app, "--price-per-hour", simulate.price, "Of one worker");
  }

  CLI::App app_{"Ratchet tunes hyperparameters on machines that may vanish.", "ratchet"};
  std::function<int()> chosen_;
};

}  // namespace
}  // namespace ratchet::cli

int main(int argc, char** argv) {
  using namespace ratchet::cli;
  fill_closed_streams();
  try {
    const int status = CommandLine().run(argc, argv);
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
