#include <ratchet/tune.hpp>

#include <array>
#include <csignal>
#include <cstdio>
#include <iostream>
#include <set>
#include <sstream>
#include <utility>

#include "experiment/settings.hpp"
#include "os/machine.hpp"
#include "tune/roles.hpp"
#include "view/run_in_view.hpp"

namespace ratchet {
namespace {

namespace fs = std::filesystem;

/// Puts back what a head changes.
class SavedSignals {
 public:
  SavedSignals() {
    for (std::size_t i = 0; i < kSignals.size(); ++i) ::sigaction(kSignals[i], nullptr, &actions_[i]);
    ::pthread_sigmask(SIG_SETMASK, nullptr, &mask_);
  }
  SavedSignals(const SavedSignals&) = delete;
  SavedSignals& operator=(const SavedSignals&) = delete;
  ~SavedSignals() {
    ::pthread_sigmask(SIG_SETMASK, &mask_, nullptr);
    for (std::size_t i = 0; i < kSignals.size(); ++i) ::sigaction(kSignals[i], &actions_[i], nullptr);
  }

 private:
  static constexpr std::array kSignals{SIGCHLD, SIGHUP, SIGINT, SIGPIPE, SIGTERM, SIGXFSZ};
  std::array<struct sigaction, kSignals.size()> actions_{};
  sigset_t mask_{};
};

/// Settings in code have no lines and columns, and `tune` has no flags.
InputError in_terms_of_code(const InputError& error) {
  constexpr std::string_view kFlag = "--fresh";
  std::istringstream lines(error.what());
  std::string text;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("Experiment:")) line = "Experiment" + line.substr(line.find(": "));
    if (const std::size_t at = line.find(kFlag); at != std::string::npos)
      line.replace(at, kFlag.size(), "TuneOptions::fresh");
    text += (text.empty() ? "" : "\n") + line;
  }
  return InputError(text);
}

/// Checks the settings and fills in their defaults, by the rules of a file.
Experiment settings_for(Experiment given, const std::vector<std::string>& argv) {
  if (!given.command.empty())
    throw InputError("Experiment: `command` is for `ratchet run`; tune runs the trainable that it is given");
  const std::map<std::string, std::string> secrets = std::exchange(given.secrets, {});
  if (!experiment::job_spec(given).empty() || !given.resources.preset.empty())
    throw InputError(
        "Experiment: `image`, `import`, `mount`, `export`, `termination_protect`, `processes`, `nodes` and "
        "`resources.preset` are for `ratchet run`; tune runs this program where it is");
  if (given.name.empty()) given.name = os::this_executable().filename();
  if (given.own_searcher) given.search = {};
  if (given.own_scheduler) given.scheduler = {};
  given.files.clear();
  Experiment settings = experiment::from_yaml(experiment::to_yaml(given), "Experiment");
  settings.secrets.insert(secrets.begin(), secrets.end());
  settings.on_change = given.on_change.value_or(Experiment::OnChange::keep);
  settings.own_searcher = given.own_searcher;
  settings.own_scheduler = given.own_scheduler;
  settings.trainable = argv;
  settings.trainable.front() = os::this_executable();
  settings.folder = roles::start_folder();
  return settings;
}

/// A runner for a later call needs the results of the earlier ones, so they must stay where they are.
fs::path reserve_dir(const TuneOptions& options, const std::string& name) {
  static std::set<fs::path> used;
  fs::path dir = options.dir.empty() ? fs::path("ratchet-results") / name : options.dir;
  if (!used.insert(fs::weakly_canonical(fs::absolute(dir))).second && options.fresh)
    throw InputError("TuneOptions::fresh would move " + dir.string() +
                     ", which an earlier call of tune used; give this call another `dir` or `name`");
  return dir;
}

head::RunOutcome run_head(Experiment settings, const head::RunOptions& options, bool quiet) {
  const SavedSignals saved;
  if (!quiet) return view::run_in_view(std::move(settings), options);
  const auto ignore = [](const auto&... /*anything*/) {};
  return head::run(std::move(settings), options, {ignore, ignore, ignore, ignore});
}

Results lead(const std::vector<std::string>& argv, std::size_t call, const Experiment& experiment,
             const TuneOptions& options) {
  if (options.workers.value_or(1) < 1) throw InputError("TuneOptions::workers must be 1 or more");
  Experiment settings = settings_for(experiment, argv);
  const head::RunOptions run{
      .dir = reserve_dir(options, settings.name),
      .workers = options.workers,
      .scratch = fs::absolute(fs::temp_directory_path()),
      .fresh = options.fresh,
      .retry_failed = options.retry_failed,
      .adapt_worker = [&](os::Spawn& command) { roles::make_worker_command(command, argv, call); },
      .mirror = options.mirror};
  if (roles::is_runner()) return Results(run.dir);  // on its way to a later call

  const head::RunOutcome outcome = run_head(std::move(settings), run, options.quiet);
  if (!options.quiet && !outcome.error.empty()) std::cerr << "ratchet: " << outcome.error << '\n';
  if (outcome.signal == 0 && !outcome.loose_ends.empty()) throw std::runtime_error(outcome.loose_ends);
  if (outcome.signal != 0) {
    if (!outcome.loose_ends.empty()) std::cerr << "ratchet: " << outcome.loose_ends << '\n';
    if (!options.quiet) std::cerr << "Interrupted. The same program goes on from here.\n";
    std::cout.flush();
    std::fflush(nullptr);
    std::raise(outcome.signal);
  }
  return Results(run.dir);
}

}  // namespace

Results detail::tune(int argc, const char* const* argv, const Program& program, const Experiment& experiment,
                     const TuneOptions& options) {
  static std::size_t calls = 0;
  const std::size_t call = calls++;
  roles::work_if_worker();
  if (roles::is_runner() && roles::claim_call(call)) {
    if (!experiment.folder.empty()) fs::current_path(experiment.folder);
    std::_Exit(serve(argc, argv, program));
  }
  try {
    std::vector<std::string> arguments(argv, argv + argc);
    if (arguments.empty()) arguments.push_back(os::this_executable());
    return lead(arguments, call, experiment, options);
  } catch (const InputError& error) {
    throw in_terms_of_code(error);
  }
}

}  // namespace ratchet
