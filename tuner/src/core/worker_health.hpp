#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/journal.hpp"
#include "core/pool.hpp"
#include "core/records.hpp"

namespace ratchet::core {

/// Tells a worker's faults from a trial's, by where one experiment's trials fail and where they succeed. It
/// acts on nothing. A head's local workers count as one machine, since they fare alike. The evidence is
/// stored, and failures that count are remembered after their worker has gone.
class WorkerHealth {
 public:
  /// A worker that is to be set aside, and why.
  struct Diagnosis {
    WorkerId worker{};
    std::string reason;
  };

  /// Stored records of another revision say nothing about this one, and are dropped.
  WorkerHealth(const Pool& pool, Journal& journal, const RevisionRecord& revision,
               std::vector<TrackRecord> stored);

  /// The attempt has failed, which is not confirmed yet.
  void on_failure(WorkerId worker, const AttemptRecord& attempt);
  /// It now counts against its trial.
  void on_confirmed(WorkerId worker, const AttemptRecord& attempt);
  /// It has failed for good for a reason of its own, so it would gain nothing by being forgiven.
  void on_own_failure(TrialId trial);
  /// The trial has reached this iteration there, or has `concluded` an attempt.
  void on_progress(WorkerId worker, TrialId trial, std::int64_t iteration, bool concluded);
  void on_joined() { has_news_ = true; }
  void on_lost(WorkerId worker);
  /// The user has mended something, so the failures so far say nothing about any worker.
  void forget_failures();

  /// It has concluded an attempt, and none has failed there since.
  bool is_proven(WorkerId worker) const;
  /// The trial has had its failures taken back, which happens only once.
  bool is_forgiven(TrialId trial) const { return forgiven_.contains(trial); }
  /// The workers on which the trial has failed, with the other workers of their machine.
  std::set<WorkerId> failed_on(TrialId trial) const;
  /// The workers on which trials have failed, and none has passed.
  std::set<WorkerId> unproven() const;
  /// Those of them on which many have failed, as long as no worker has done well to compare them with.
  std::set<WorkerId> failing_unchecked() const;
  /// The workers that the evidence has newly shown to be sick.
  std::vector<Diagnosis> take_diagnoses();
  /// The trials that have failed for good, but only on machines that keep failing, while trials pass on
  /// another. None is named twice. `final_failures` is 0 for a trial that has not failed.
  std::vector<TrialId> take_doubtful(const std::function<std::int64_t(TrialId)>& final_failures);
  /// The trials whose failures there were confirmed since it last did well, once for each failure.
  std::vector<TrialId> take_failures(WorkerId worker);

 private:
  TrackRecord& record_of(WorkerId worker);
  void save(TrackRecord& record);
  void clear_failures(TrackRecord& record);
  bool is_local(WorkerId worker) const;
  bool are_one_machine(WorkerId one, WorkerId other) const;
  bool is_doubtful(const TrackRecord& record, TrialId trial, std::int64_t failures) const;
  bool does_well_elsewhere(WorkerId worker) const;

  const Pool& pool_;
  Journal& journal_;
  const RevisionRecord& revision_;
  std::map<WorkerId, TrackRecord> records_;
  std::set<WorkerId> suspects_;  ///< those whose record has a failure
  std::set<TrialId> forgiven_;   ///< their failures alone are no evidence again
  bool has_news_ = false;
};

}  // namespace ratchet::core
