#pragma once

#include <optional>
#include <string>

#include "store/reader.hpp"

namespace ratchet::store {

/// How a head's mirror stands. The head keeps it in its folder, for `status`.
struct MirrorState {
  std::string address;
  double current_at = 0;  ///< the mirror holds all that was committed before this Unix time
  std::string problem;    ///< of the last try, if that failed
};

std::optional<MirrorState> read_mirror_state(const Folder& head);
void write_mirror_state(const Folder& head, const MirrorState& state);

struct MirrorLag {
  MirrorState state;
  Seconds seconds = 0;  ///< that a loss of the folder would cost
};

/// For an experiment, which may be an entry of a lasting head. None if it has never had a mirror.
std::optional<MirrorLag> mirror_lag(const Folder& folder, Reader& reader);

}  // namespace ratchet::store
