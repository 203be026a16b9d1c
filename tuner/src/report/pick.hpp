#pragma once

#include <optional>
#include <string>

#include <ratchet/metrics.hpp>

#include "store/reader.hpp"

namespace ratchet::report {

/// A result that `best` names. With repeats it stands for its config, and has the config's means.
struct Pick {
  TrialId trial{};
  core::TrialState state = core::TrialState::completed;
  std::int64_t revision = 0;
  std::string config;  ///< JSON
  std::int64_t iteration = 0;
  double value = 0;
  Metrics values;  ///< of every objective, and of every metric that has a limit
  Score score;     ///< of the result itself
  std::optional<core::CheckpointRecord> checkpoint;  ///< of that result, without its manifest
  double own_value = 0;                              ///< of the result itself, where `value` is a mean
  std::int64_t runs = 1;
  std::optional<double> standard_error;
  bool is_in_doubt = false;  ///< as `Evidence` has it
};

/// The values of a result's objectives and of its metrics that have a limit, where it has them.
Metrics values_of(const Objective& objective, const Result& result);

/// The result must have the objective.
Pick pick_of(const Objective& objective, const core::TrialRecord& trial, const Result& result);

/// The result that a trial is ranked by, or would be if that were eligible; none if no result has the
/// objective.
std::optional<Result> ranked_result(store::Reader& reader, const core::TrialRecord& trial);

/// The trial that trained an iteration of this one's history: itself, or for a clone maybe an ancestor.
core::TrialRecord origin_of(store::Reader& reader, core::TrialRecord trial, std::int64_t iteration);

/// Gives a pick from one of a config's runs the means of all of them.
void take_means(store::Reader& reader, const Evidence& evidence, Pick& pick);

/// Such as "accuracy 0.93, latency_ms 4.1".
std::string describe(const Metrics& values);

}  // namespace ratchet::report
