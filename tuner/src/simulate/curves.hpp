#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include <ratchet/experiment.hpp>

#include "messages/ids.hpp"

namespace ratchet::simulate {

/// One recorded training run.
struct Curve {
  Config config;  ///< numbers for the ranges of the space; a choice may be text for anything
  /// The objective after each iteration. Never empty.
  std::vector<std::optional<double>> values;
  std::vector<Seconds> seconds;  ///< of each iteration; empty unless times were asked for
};

/// Reads a CSV table, or the trials of an experiment's folder, for the space and the metric of `settings`.
/// Throws InputError, also if there is no curve.
std::vector<Curve> read_curves(const std::filesystem::path& path, const Experiment& settings,
                               bool with_times);

}  // namespace ratchet::simulate
