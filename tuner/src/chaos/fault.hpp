#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace ratchet::chaos {

enum class FaultKind { notice, node_kill, head_kill };

constexpr std::string_view words_for(FaultKind kind) {
  return kind == FaultKind::notice      ? "a notice"
         : kind == FaultKind::node_kill ? "a node kill"
                                        : "a head kill";
}

/// A fault as it was dealt. It has landed only if it cut an attempt short, which the store shows later.
struct Strike {
  FaultKind kind = FaultKind::notice;
  std::string worker;  ///< empty for a head kill
  double at = 0;       ///< Unix time
};

/// A fault as a trial felt it.
struct Fault {
  FaultKind kind = FaultKind::notice;
  std::int64_t trial = 0;
  std::int64_t iteration = 0;  ///< the last that the attempt had recorded
};

}  // namespace ratchet::chaos
