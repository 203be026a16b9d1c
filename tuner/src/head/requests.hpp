#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/head_core.hpp"

// What commands ask of a live head, and what it answers. They travel as JSON.
namespace ratchet::head {

struct EvictRequest {
  bool hard = false;
  std::uint64_t seed = 0;
};

struct PresenceRequest {
  WorkerId worker{};
  std::int64_t pid = 0;
};

/// For a command on another host, which must not open the database beside the head.
struct CopyRequest {};

using Request = std::variant<EvictRequest, PresenceRequest, CopyRequest>;

struct Eviction {
  core::HeadCore::Victim victim;
  std::string name;
  std::string host;
  std::int64_t pid = 0;
};

/// Each request fills in its own field.
struct Reply {
  std::string error;
  std::optional<Eviction> eviction;  ///< none if no worker is busy
  bool present = false;
  std::string copy;  ///< a file in the folder's `staging`, which the asker removes
};

// Decoding throws std::exception.
msg::Request encode(const Request& request);
Request decode(const msg::Request& request);
msg::Reply encode(const Reply& reply);
Reply decode(const msg::Reply& reply);

}  // namespace ratchet::head
