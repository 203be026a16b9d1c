#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "core/gate.hpp"
#include "core/head_io.hpp"
#include "logic/delivery.hpp"

namespace ratchet::core {

/// The head's session with each worker: which frames count, what is sent when, and who has gone silent.
class WorkerSessions {
 public:
  WorkerSessions(SessionIo& io, const Clock& clock, Gate& gate, Seconds worker_timeout);

  Seconds timeout() const { return timeout_; }
  Seconds heartbeat() const { return heartbeat_; }

  /// Begins a session on a `Hello`. False if that is an old one.
  bool open(msg::Route route, const msg::Stamp& hello, std::uint64_t epoch);
  /// Whether a frame's messages are to be acted on.
  bool admit(msg::Route route, const msg::Stamp& stamp);
  void close(WorkerId worker);

  /// Has every worker open a new session. Until then nothing passes either way, and none counts as lost.
  void break_off_all();

  std::optional<WorkerId> worker_on(msg::Route route) const;
  std::optional<msg::Route> route_of(WorkerId worker) const;

  // A message is dropped if the worker's present session ends before it leaves.

  /// For what no write stands behind.
  void send_now(WorkerId worker, msg::ToWorker message);
  /// Leaves once all writes so far are committed.
  void send(WorkerId worker, msg::ToWorker message);
  void send_eventually(WorkerId worker, msg::ToWorker message);
  /// Sends the plan, unless this session has it.
  void share(WorkerId worker, const Plan& plan);

  /// The head itself was stopped for this long.
  void excuse_pause(Seconds seconds);

  /// When it is time, queues heartbeats and returns the workers that have been silent too long.
  std::vector<WorkerId> sweep();
  Seconds next_sweep_at() const { return sweep_at_; }

  void flush();

 private:
  struct Link {
    msg::Route route{};
    logic::HeadSession session;
    Seconds heard_at = 0;
    std::set<ExperimentId> plans;
    std::vector<msg::ToWorker> outbox;
    bool listed = false;  ///< in `speaking_`
  };

  Gate::Action letter(WorkerId worker, msg::ToWorker message);
  void list(WorkerId worker, Link& link);

  SessionIo& io_;
  const Clock& clock_;
  Gate& gate_;
  Seconds timeout_;
  Seconds heartbeat_;
  Seconds sweep_at_ = 0;
  std::map<WorkerId, Link> links_;
  std::unordered_map<msg::Route, WorkerId> routes_;
  std::vector<WorkerId> speaking_;
};

}  // namespace ratchet::core
