#pragma once

#include "core/failures.hpp"
#include "core/histories.hpp"
#include "core/leases.hpp"
#include "core/rules.hpp"
#include "core/worker_health.hpp"

namespace ratchet::core {

/// Takes in what the first node of an attempt reports while it trains. A report that cannot be true closes
/// the attempt as failed.
class AttemptReports {
 public:
  AttemptReports(const Rules& rules, const Clock& clock, Journal& journal, TrialTable& trials,
                 Histories& histories, CheckpointTable& checkpoints, Leases& leases, NodeControl& nodes,
                 FailurePatterns& patterns, WorkerHealth& health)
      : rules_(rules),
        clock_(clock),
        journal_(journal),
        trials_(trials),
        histories_(histories),
        checkpoints_(checkpoints),
        leases_(leases),
        nodes_(nodes),
        patterns_(patterns),
        health_(health) {}

  void on_started(Trial& trial, const msg::Started& started);
  void on_results(Trial& trial, const msg::Results& batch);
  void on_offer(Trial& trial, WorkerId worker, msg::Offer offer);
  void on_withdrawal(const Trial& trial, const msg::Withdrawal& withdrawal);
  void on_ended(Trial& trial, const msg::Ended& ended);

 private:
  void begin(Trial& trial);
  bool fits_objective(const Result& result) const;
  bool may_follow(const Trial& trial, const Result& result) const;
  void add_result(Trial& trial, const Result& result);
  void store(const Trial& trial, std::vector<Result> results);

  const Rules& rules_;
  const Clock& clock_;
  Journal& journal_;
  TrialTable& trials_;
  Histories& histories_;
  CheckpointTable& checkpoints_;
  Leases& leases_;
  NodeControl& nodes_;
  FailurePatterns& patterns_;
  WorkerHealth& health_;
  std::map<std::int64_t, std::string> program_of_revision_;  ///< the hash that its newest attempt reported
};

}  // namespace ratchet::core
