#include "head/run.hpp"

#include <charconv>
#include <iostream>
#include <optional>

#include "cli/commands.hpp"
#include "report/names.hpp"
#include "view/run_in_view.hpp"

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

}  // namespace

int execute(const RunCommand& command) {
  Experiment settings = Experiment::load(command.file, command.overrides, Experiment::Purpose::run);
  const head::RunOptions options{
      command.dir.empty() ? std::filesystem::path("ratchet-results") / settings.name : command.dir,
      command.workers,
      command.listen.empty() ? std::nullopt : std::optional(parse_listen(command.listen)),
      command.advertise,
      scratch_folder(command.scratch),
      command.fresh,
      command.retry_failed};
  const head::RunOutcome outcome = view::run_in_view(std::move(settings), options);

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
