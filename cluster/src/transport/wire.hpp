#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>

#include "messages/frames.hpp"

namespace ratchet::transport {

/// The largest manifest fits, with room to spare. ZeroMQ hangs up on a peer that sends more.
inline constexpr std::size_t kMaxPacketBytes = 64 << 20;

/// The message says what is wrong, in words that can be sent back to the peer.
class BadPacket : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

std::string encode(const msg::Packet& packet);

/// Throws BadPacket unless the cores can safely act on every field: manifests have no problems, small
/// folders match their hashes, metrics are JSON, no loss is NaN, and no count is out of range.
msg::Packet decode(std::string_view bytes);

}  // namespace ratchet::transport
