#pragma once

#include "core/opening.hpp"
#include "core/retelling.hpp"

// How an experiment goes on under other settings. It is the same for a changed file and for `ratchet set`.
namespace ratchet::core {

/// Settles the settings of an experiment that is about to be opened: applies the assignments of `ratchet
/// set`, and what `experiment::resumed` keeps. If they are `from_file`, they lack the assignments in force,
/// and may overrule them; otherwise they are the stored ones. Throws InputError.
void settle_settings(Opening& opening, bool from_file);

/// Throws InputError if a trial with this config has no value for a parameter of the space.
void require_earlier_values(const Space& space, const TrialRecord& trial);

/// Brings `opening.stored` in line with the settled settings, and carries out the open requests that need an
/// opening. `lessons` are those of the sources that are new in `learn_from`.
void adapt(Opening& opening, const HistoryReader& read_history, double unix_time,
           std::vector<Lesson> lessons = {});

}  // namespace ratchet::core
