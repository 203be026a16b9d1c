#pragma once

#include "core/opening.hpp"
#include "core/retelling.hpp"

// How an experiment goes on under other settings. It is the same for a changed file and for `ratchet set`.
namespace ratchet::core {

/// The amendments that stay in force for a run whose file and flags give these settings. A flag counts only
/// if the last run did not have it, so that the same command goes on as it was.
Amendments amendments_for(Amendments before, const Experiment& given, const Flags& flags);

/// Settles the settings of an experiment that is about to be opened: applies the assignments of `ratchet
/// set`, and what `experiment::resumed` keeps. With `flags`, the settings are those of a new run, which lack
/// the assignments and may overrule them. Without, they are the stored ones. Throws InputError.
void settle_settings(Opening& opening, const std::optional<Flags>& flags);

/// Throws InputError if a trial with this config has no value for a parameter of the space.
void require_earlier_values(const Space& space, const TrialRecord& trial);

/// Brings `opening.stored` in line with the settled settings, and carries out the open requests that need an
/// opening. `lessons` are those of the sources that are new in `learn_from`.
void adapt(Opening& opening, const HistoryReader& read_history, double unix_time,
           std::vector<Lesson> lessons = {});

}  // namespace ratchet::core
