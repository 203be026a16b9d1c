#pragma once

#include <map>
#include <set>
#include <string>

#include "core/pool.hpp"
#include "core/worker_sessions.hpp"

namespace ratchet::core {

/// The environments that `termination_protect` keeps after their trials have ended, each in its slot. They
/// outlive their experiments.
class KeptEnvironments {
 public:
  struct Environment {
    msg::Keep terms;
    WorkerId worker{};
    SlotId slot{};
  };

  KeptEnvironments(Pool& pool, WorkerSessions& sessions) : pool_(pool), sessions_(sessions) {}

  const std::map<AttemptId, Environment>& all() const { return environments_; }
  std::set<WorkerId> workers() const;

  /// The slot must be free.
  void add(const msg::Keep& terms, SlotId id, Pool::Slot slot);
  /// Takes up an attempt that a worker lists in its `Hello`. False if it is not one to keep.
  bool attach(WorkerId worker, const msg::HeldAttempt& held);
  /// Forgets those of this worker that its `Hello` leaves out; all of them, for an empty one.
  void release_unlisted(WorkerId worker, const msg::Hello& hello);
  void release(const std::string& experiment);
  /// Of those of this experiment that have no time limit, releases the one of the lowest trial.
  void release_one(const std::string& experiment);
  /// Releases those whose time is up. Returns the seconds until the next.
  Seconds expire(double unix_time);

 private:
  template <class Condition>
  void release_if(const Condition& condition);

  Pool& pool_;
  WorkerSessions& sessions_;
  std::map<AttemptId, Environment> environments_;
};

}  // namespace ratchet::core
