#pragma once

#include <string>
#include <string_view>

#include <ratchet/experiment.hpp>

namespace ratchet::experiment {

/// The settings as run, defaults filled in, as an experiment file. `folder` is left out, and so are the
/// values of `secrets`.
std::string to_yaml(const Experiment& experiment);

/// Reads settings that are new: made in code or submitted, and then written by `to_yaml`. It checks them and
/// fills in defaults as `Experiment::load` does, but `name` and `trainable` may be missing, and it sets no
/// `folder`. `origin` names the text in messages. Touches no file. Throws InputError.
Experiment from_yaml(std::string_view text, const std::string& origin);

/// Reads settings that were accepted once and then stored by `to_yaml`, in this release or an earlier one. It
/// takes every value as it stands, even if a file with that value would be refused today. It sets no
/// `folder`. Throws InputError only for text that `to_yaml` cannot have written: an unknown key, or a value
/// of another type.
Experiment from_stored(std::string_view text, const std::string& origin);

/// The settings with which an experiment goes on: `next`, with the stored seed and each stored `was` where it
/// has none, and the stored commit of each git import that is unchanged. Throws InputError, naming each key
/// and the choices, for a change under which the old results would have no meaning. Another order of the keys
/// in `space` is no change: the stored order stays, and new parameters follow.
Experiment resumed(const Experiment& stored, Experiment next);

/// A sentence for each setting that has changed, with what that means for the old results. It leaves out
/// what belongs to the revision.
std::vector<std::string> describe_changes(const Experiment& stored, const Experiment& next);

/// Throws InputError unless `next` has its own searcher and scheduler just where the stored settings had
/// them.
void check_own_parts(std::string_view stored_yaml, const Experiment& next);

/// For editing a folder whose program is not at hand: sets `own_searcher` and `own_scheduler` where the
/// stored settings had them, to parts that decide nothing.
void stand_in_for_own_parts(std::string_view stored_yaml, Experiment& settings);

/// Throws InputError if an entry of `files` is missing or outside the folder, or if the trainable is to run
/// on this machine and cannot. A bare name is looked for in PATH, which `env` may set.
void check_files(const Experiment& experiment, bool trainable_runs_here);

/// For `Program::job`. Empty if the runner needs no more than the rest of `Program` says.
std::string job_spec(const Experiment& experiment);

/// A few lines, each with its line break, that say what the run will do and when trials stop.
std::string describe(const Experiment& experiment);

}  // namespace ratchet::experiment
