#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "messages/to_head.hpp"
#include "messages/to_worker.hpp"

// The units that travel between processes.
namespace ratchet::msg {

/// Peers of different versions refuse each other.
inline constexpr std::uint32_t kProtocolVersion = 2;

/// Where a frame stands in the conversation of one worker with one head; see logic/delivery.hpp.
struct Stamp {
  WorkerId worker{};
  std::uint64_t session = 0;  ///< counted by the worker
  std::uint64_t epoch = 0;    ///< drawn by the head when it accepts the session; 0 on a `Hello`
  std::uint64_t number = 0;   ///< from 1, in each direction; 0 from the head asks for a new session
};

/// With no messages, a heartbeat.
struct WorkerFrame {
  Stamp stamp;
  std::vector<ToHead> messages;
};

struct HeadFrame {
  Stamp stamp;
  std::vector<ToWorker> messages;
};

/// Asks for part of a lent folder's stream. Fetches and chunks are outside sessions: the fetcher asks again.
struct Fetch {
  TransferId transfer{};
  std::uint64_t offset = 0;
  std::uint64_t length = 0;
};

struct Chunk {
  TransferId transfer{};
  std::uint64_t offset = 0;
  std::string bytes;
  std::string error;     ///< if the files could not be read
  bool damaged = false;  ///< and never will be
};

/// From a command to a live head. Both bodies are JSON; see tuner/src/control.
struct Request {
  std::string body;
};

struct Reply {
  std::string body;
};

/// The head will not talk to this peer.
struct Refusal {
  std::string reason;
};

/// Bytes between `ratchet exec` and the worker of an attempt. The head passes them on unread, and says
/// `closed` to either side when the other is gone. They are outside sessions, so the ends pace each other.
struct Tunnel {
  std::uint64_t id = 0;  ///< drawn by the command
  AttemptId attempt{};
  bool from_worker = false;
  std::string bytes;
  bool closed = false;
};

using Packet = std::variant<WorkerFrame, HeadFrame, Fetch, Chunk, Request, Reply, Refusal, Tunnel>;

/// One connection to the head.
enum class Route : std::uint64_t {};

}  // namespace ratchet::msg
