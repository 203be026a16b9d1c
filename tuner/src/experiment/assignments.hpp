#pragma once

#include <string>
#include <vector>

#include <ratchet/experiment.hpp>

// What users type after `ratchet set` and `ratchet trial add`: a name, `=` and a value in YAML.
namespace ratchet::experiment {

/// The settings after these changes, checked as a file would be. Throws InputError, also for a key that can
/// only change between runs.
Experiment with_assignments(Experiment settings, const std::vector<std::string>& assignments);

/// Appends an assignment, and removes the earlier ones that it replaces.
void add_assignment(std::vector<std::string>& assignments, const std::string& assignment);

/// Whether it sets a part of what one of the others has set as a whole, as `space.lr.high=1` does after
/// `space.lr={…}`.
bool refines_any(const std::string& assignment, const std::vector<std::string>& others);

/// Removes the assignments whose keys `flag` sets anew.
void drop_replaced(std::vector<std::string>& assignments, const std::string& flag);

/// Removes those about whose keys `now` says something else than `before`.
void drop_overruled(std::vector<std::string>& assignments, const Experiment& before, const Experiment& now);

/// Whether `ratchet set` may change its key. No such key holds a secret.
bool is_settable(const std::string& assignment);

/// Reads values for some parameters of the space. Throws InputError.
Config partial_config(const Space& space, const std::vector<std::string>& assignments);

}  // namespace ratchet::experiment
