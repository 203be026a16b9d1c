#include "view/run_in_view.hpp"

#include <unistd.h>

#include <iostream>
#include <optional>

#include "experiment/settings.hpp"
#include "mirror/mirror.hpp"
#include "report/progress_view.hpp"
#include "view/live_state.hpp"

namespace ratchet::view {

head::RunOutcome run_in_view(Experiment settings, const head::RunOptions& options) {
  std::optional<report::ProgressView> view;
  std::optional<report::LiveState> first;
  const auto on_start = [&](const Experiment& in_force, bool resumed) {
    std::cerr << experiment::describe(in_force) + (resumed ? "Resuming in " : "Results go to ") +
                     report::printable(options.dir.string()) + "\n";
    view.emplace(STDERR_FILENO);
  };
  const auto on_progress = [&](const core::ExperimentView& experiment) {
    report::LiveState state = live_state_of(experiment);
    if (!first) first = state;
    state.fraction_done_at_start = first->fraction_done.value_or(0);
    state.elapsed_this_run = state.elapsed - first->elapsed;
    view->update(state);
  };
  const auto on_note = [&](const core::Note& note) {
    if (view) return view->note(note);
    std::cerr << report::printable(note.text) + "\n";
  };
  try {
    return head::run(std::move(settings), options, {on_start, on_note, on_progress, [&] { view->finish(); }});
  } catch (const InputError&) {
    throw;
  } catch (const mirror::TakenOver&) {
    throw;
  } catch (const std::exception& error) {
    if (!view) throw;
    throw std::runtime_error(error.what() +
                             std::string("\nOnce that is mended, the same command goes on from here."));
  }
}

}  // namespace ratchet::view
