#pragma once

#include <cstdint>
#include <map>

#include "store/reader.hpp"

namespace ratchet::report {

/// The checkpoints that `ratchet prune` may take, with their bytes. They are those of ended trials, but for
/// the best `keep` (configs, with repeats), the front and trials that are forgotten.
/// A leader that has not ended may yet prove infeasible, so it takes nobody's place.
std::map<core::CheckpointName, std::uint64_t> prunable_checkpoints(store::Reader& reader, std::int64_t keep);

}  // namespace ratchet::report
