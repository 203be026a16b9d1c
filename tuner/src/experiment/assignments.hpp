#pragma once

#include <string>
#include <vector>

#include <ratchet/experiment.hpp>

// What users type after `ratchet set` and `ratchet trial add`: a name, `=` and a value in YAML.
namespace ratchet::experiment {

/// The settings after these changes, checked as a file would be. Throws InputError, also for a key that can
/// only change between runs.
Experiment with_assignments(Experiment settings, const std::vector<std::string>& assignments);

/// Those of the assignments about whose keys `now` says the same as `before`.
std::vector<std::string> not_overruled(std::vector<std::string> assignments, const Experiment& before,
                                       const Experiment& now);

/// Reads values for some parameters of the space. Throws InputError.
Config partial_config(const Space& space, const std::vector<std::string>& assignments);

}  // namespace ratchet::experiment
