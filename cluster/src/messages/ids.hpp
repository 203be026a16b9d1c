#pragma once

#include <cstdint>
#include <limits>

namespace ratchet {

/// Drawn by a worker process when it starts.
enum class WorkerId : std::uint64_t {};

/// Drawn by a head each time that it opens an experiment.
enum class ExperimentId : std::uint64_t {};

/// The random token of one placement of a trial.
enum class AttemptId : std::uint64_t {};

/// A share of one worker's resources. The attempts in a slot run one after another.
enum class SlotId : std::uint64_t {};

/// Names a folder that one side lends and the other fetches.
enum class TransferId : std::uint64_t {};

/// A span of time, or a reading of a monotonic clock.
using Seconds = double;
inline constexpr Seconds kForever = std::numeric_limits<double>::infinity();

/// Under this id a worker lends the `number`th checkpoint of an attempt.
constexpr TransferId upload_id(AttemptId attempt, std::int64_t number) {
  return TransferId{static_cast<std::uint64_t>(attempt) + static_cast<std::uint64_t>(number)};
}

/// Under this id the head lends the checkpoint that an attempt starts from.
constexpr TransferId restore_id(AttemptId attempt) { return upload_id(attempt, 0); }

/// Under this id the head lends an experiment's `files`.
constexpr TransferId files_id(ExperimentId experiment) {
  return TransferId{static_cast<std::uint64_t>(experiment)};
}

}  // namespace ratchet
