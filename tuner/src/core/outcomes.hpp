#pragma once

#include <ratchet/experiment.hpp>
#include <ratchet/repeats.hpp>

#include "core/records.hpp"

// How stored trials are told to `Repeats`. The head and the reports share this, so they weigh configs alike.
namespace ratchet::core {

inline Outcome outcome_of(const TrialRecord& trial, Ending ending, const Objective& objective) {
  auto [loss, criteria] = told_of(objective.score_of(trial.progress), trial.progress);
  return {trial.id, ending, trial.progress.iteration(), loss, std::move(criteria)};
}

/// `is_eager` is as for `Repeats`.
inline Repeats repeats_for(const Experiment& settings, bool is_eager = false) {
  return Repeats(
      settings.repeats == Experiment::kAutoRepeats ? std::nullopt : std::optional(settings.repeats),
      is_eager);
}

/// Takes a trial in any state, any number of times. A clone has no config of its own to repeat.
inline void tell(Repeats& repeats, const TrialRecord& trial, const Objective& objective) {
  if (trial.outdated || trial.forgotten || trial.parent) return;
  repeats.on_start(trial.id, trial.repeat_of);
  if (!has_ended(trial.state) || trial.state == TrialState::cancelled) return;
  const Ending ending = trial.state == TrialState::completed       ? Ending::completed
                        : trial.state == TrialState::early_stopped ? Ending::early_stopped
                        : trial.infeasible                         ? Ending::infeasible
                                                                   : Ending::failed;
  repeats.on_end(outcome_of(trial, ending, objective));
}

}  // namespace ratchet::core
