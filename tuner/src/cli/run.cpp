#include "head/run.hpp"

#include <unistd.h>

#include <charconv>
#include <iostream>
#include <optional>

#include "cli/commands.hpp"
#include "cli/live_state.hpp"
#include "experiment/settings.hpp"
#include "report/progress_view.hpp"

namespace ratchet::cli {
namespace {

head::RunOptions::Listen parse_listen(const std::string& text) {
  const std::size_t colon = text.rfind(':');
  const char* end = text.data() + text.size();
  std::uint16_t port = 0;
  const auto parsed = std::from_chars(text.data() + (colon + 1), end, port);
  if (colon == std::string::npos || colon == 0 || parsed.ec != std::errc() || parsed.ptr != end)
    throw InputError("--listen is `" + report::printable(text) +
                     "`, but it must be HOST:PORT, such as 0.0.0.0:7878");
  const bool bracketed = text.front() == '[' && text[colon - 1] == ']';
  return {bracketed ? text.substr(1, colon - 2) : text.substr(0, colon), port};
}

head::RunOutcome run_in_view(Experiment settings, const head::RunOptions& options) {
  std::optional<report::ProgressView> view;
  std::optional<report::LiveState> first;
  const auto on_start = [&](const Experiment& in_force, bool resumed) {
    std::cerr << experiment::describe(in_force) + (resumed ? "Resuming in " : "Results go to ") +
                     report::printable(options.dir.string()) + "\n";
    view.emplace(STDERR_FILENO);
  };
  const auto on_progress = [&](const core::ExperimentCore& experiment) {
    report::LiveState state = live_state_of(experiment);
    if (!first) first = state;
    state.fraction_done_at_start = first->fraction_done.value_or(0);
    state.elapsed_this_run = state.elapsed - first->elapsed;
    view->update(state);
  };
  try {
    return head::run(
        std::move(settings), options,
        {on_start, [&](const core::Note& note) { view->note(note); }, on_progress, [&] { view->finish(); }});
  } catch (const InputError&) {
    throw;
  } catch (const std::exception& error) {
    if (!view) throw;
    throw std::runtime_error(error.what() +
                             std::string("\nOnce that is mended, the same command goes on from here."));
  }
}

}  // namespace

int execute(const RunCommand& command) {
  Experiment settings = Experiment::load(command.file, command.overrides);
  const head::RunOptions options{
      command.dir.empty() ? std::filesystem::path("ratchet-results") / settings.name : command.dir,
      command.workers,
      command.listen.empty() ? std::nullopt : std::optional(parse_listen(command.listen)),
      command.advertise,
      scratch_folder(command.scratch),
      command.fresh,
      command.retry_failed};
  const head::RunOutcome outcome = run_in_view(std::move(settings), options);

  if (outcome.state == core::ExperimentState::interrupted) {
    std::cerr << "Interrupted. The same command goes on from here.\n";
  } else if (!outcome.worked) {
    std::cerr << "There is nothing left to do. Raise num_samples, budget or stop to go on, or start again "
                 "with --fresh"
              << (outcome.failed_trials > 0 ? "; --retry-failed runs the failed trials again.\n" : ".\n");
  }
  if (!outcome.error.empty()) std::cerr << "ratchet: " << report::printable(outcome.error) << '\n';
  execute(StatusCommand{options.dir, command.json});

  if (outcome.state == core::ExperimentState::interrupted) return 128 + outcome.signal;
  return outcome.state == core::ExperimentState::failed || (command.strict && outcome.failed_trials > 0) ? 1
                                                                                                         : 0;
}

}  // namespace ratchet::cli
