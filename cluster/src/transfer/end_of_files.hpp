#pragma once

#include <cstdint>
#include <limits>
#include <optional>

#include "messages/frames.hpp"

// When an experiment ends, its head lends its `files` no more, and tells each worker so with a chunk from
// beyond the end of any stream. Like every chunk it may be lost, so a worker's caches also expire.
namespace ratchet::transfer {

inline constexpr std::uint64_t kBeyondTheEnd = std::numeric_limits<std::uint64_t>::max();

inline msg::Chunk end_of_files(ExperimentId experiment) { return {files_id(experiment), kBeyondTheEnd}; }

/// None for an ordinary chunk.
inline std::optional<ExperimentId> ended_experiment(const msg::Chunk& chunk) {
  if (chunk.offset != kBeyondTheEnd) return std::nullopt;
  return ExperimentId{static_cast<std::uint64_t>(chunk.transfer)};
}

}  // namespace ratchet::transfer
