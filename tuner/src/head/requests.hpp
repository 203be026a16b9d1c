#pragma once

#include <cstdint>
#include <map>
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
  std::string name;  ///< of an experiment; empty for any
};

struct PresenceRequest {
  WorkerId worker{};
  std::int64_t pid = 0;
};

/// For a command on another host, which must not open the database beside the head.
struct CopyRequest {
  std::string name;
};

/// For the attempt whose environment `ratchet exec` is to enter.
struct ExecRequest {
  std::string name;
  std::optional<std::int64_t> trial;
};

struct SubmitRequest {
  std::string settings;  ///< YAML
  std::map<std::string, std::string> secrets;
  std::string file;
  std::string folder;
  bool fresh = false;
  bool retry_failed = false;
  core::Flags flags;
};

struct CancelRequest {
  std::string name;
};

struct DrainRequest {
  std::string worker;
};

/// From `ratchet set` and `ratchet trial`. It is asked again, with the same token, until it is done.
struct SteerRequest {
  std::string name;
  core::RequestRecord record;
};

/// An entry that has ended was given more to do in its folder.
struct WakeRequest {
  std::string name;
};

/// A head with a single experiment of its own ignores names.
using Request = std::variant<EvictRequest, PresenceRequest, CopyRequest, ExecRequest, SubmitRequest,
                             CancelRequest, DrainRequest, SteerRequest, WakeRequest>;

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
  AttemptId attempt{};
  std::string remarks;                          ///< lines for the user
  bool bad_input = false;                       ///< is what `error` is about
  std::optional<std::vector<TrialId>> steered;  ///< the trials of a `SteerRequest`, once it is done
};

// Decoding throws std::exception.
msg::Request encode(const Request& request);
Request decode(const msg::Request& request);
msg::Reply encode(const Reply& reply);
Reply decode(const msg::Reply& reply);

}  // namespace ratchet::head
