#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/records.hpp"

namespace ratchet::core {

/// Failures that may yet prove to be preemptions. A notice often hits every process on a machine, so a step
/// may throw because its data loader was told first. A failure counts once its worker is heard from a second
/// later.
class PendingFailures {
 public:
  /// Each of the `workers` must be heard from: a node may throw because another has vanished.
  void open(std::vector<WorkerId> workers, Seconds now, AttemptRecord attempt);

  /// Closes the cases that hearing from this worker now confirms.
  std::vector<AttemptRecord> confirm(WorkerId worker, Seconds now);
  /// Closes all of this worker's cases.
  std::vector<AttemptRecord> forgive(WorkerId worker);

  /// The head itself was stopped, so what it hears next may be old.
  void excuse_pause(Seconds seconds);

  bool empty() const { return cases_.empty(); }

 private:
  struct Case {
    Seconds opened_at = 0;
    AttemptRecord attempt;
    std::vector<WorkerId> workers;  ///< not heard from yet; it is filed under the last
  };

  std::multimap<WorkerId, Case> cases_;  ///< each worker's oldest first
};

/// Tells failures apart, so that one error is shown once, and a broken program ends the run early.
class FailurePatterns {
 public:
  /// The first trial that was shown with this cause; or none, and then it is this one.
  std::optional<TrialId> shown_before(TrialId trial, const std::string& cause);

  /// Some trial has got far enough to show that the program can work.
  void on_success() { varied_ = true; }
  void on_failure(TrialId trial, const std::string& cause, bool infeasible);
  void on_forgiven(TrialId trial) { failed_.erase(trial); }

  /// True while enough trials have failed, all in one way, and none has succeeded. No more should be made.
  bool hopeless() const;
  const std::set<TrialId>& failed() const { return failed_; }

 private:
  std::map<std::string, TrialId> shown_;
  std::string pattern_;
  std::set<TrialId> failed_;
  bool infeasible_ = false;
  bool varied_ = false;
};

}  // namespace ratchet::core
