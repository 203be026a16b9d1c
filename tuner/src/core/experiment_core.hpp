#pragma once

#include "core/dispatcher.hpp"
#include "core/experiment_view.hpp"
#include "core/opening.hpp"
#include "core/shared_files.hpp"
#include "core/supply.hpp"
#include "core/worker_events.hpp"

namespace ratchet::core {

/// One experiment. It owns the parts that act on its trials, gives each only what it needs, and decides when
/// the whole is over. Only `HeadCore` calls it.
class ExperimentCore final : public ExperimentView {
 public:
  /// The head's parts that every experiment uses. They are handed on when the experiment is made.
  struct Shared {
    HeadIo& io;
    const Clock& clock;
    Tokens& tokens;
    Gate& gate;
    WorkerSessions& sessions;
    Pool& pool;
    KeptEnvironments& kept;
  };

  /// Takes up where the last head left off, by the same transitions as a live one makes.
  ExperimentCore(const Shared& head, Opening opening);

  const Rules& rules() const override { return rules_; }
  const ExperimentRecord& record() const override { return journal_.record(); }
  Seconds elapsed() const override { return journal_.elapsed(); }
  bool is_over() const override { return phase_ == Phase::over; }
  bool has_worked() const override { return has_worked_; }
  bool is_search_over() const override {
    return searcher_.is_exhausted() || stagnation_.is_out_of_patience();
  }
  std::int64_t iterations_spent() const override { return budget_.spent(); }
  std::int64_t worker_count() const override { return std::ssize(pool_.workers()); }
  std::int64_t trial_count() const override { return trials_.size(); }
  std::int64_t sample_count() const override { return trials_.samples(); }
  const TrialTotals& totals() const override { return trials_.totals(); }
  std::vector<Evidence> evidence() const override { return repeater_.ranking(); }
  const TrialRecord& trial(TrialId id) const override { return trials_.at(id).record(); }
  std::optional<std::int64_t> checkpoint_iteration(TrialId id) const override;
  const std::set<TrialId>& placed_trials() const override { return placements_.trials(); }
  Placement placement(TrialId id) const override;
  std::optional<TrialId> trial_of(AttemptId token) const { return placements_.trial_of(token); }

  /// Has every running trial saved, and then ends as interrupted.
  void interrupt();
  /// Stores a request, and applies it. One that comes when the experiment is closing has nothing to act on.
  void request(RequestRecord::Kind kind);
  /// There is none unless it still places trials. Its `turn` is left to the caller.
  std::optional<Claim> claim() const;

  void on_joined(WorkerId worker, std::int64_t workers_named);
  bool attach(WorkerId worker, const msg::HeldAttempt& held) { return workers_.attach(worker, held); }
  void release_unlisted(WorkerId worker, const msg::Hello& hello) {
    workers_.release_unlisted(worker, hello);
  }
  void on_heard(WorkerId worker) { workers_.on_heard(worker); }
  void on_availability(WorkerId worker);
  /// The pool has its new health.
  void on_health(WorkerId worker);
  /// The workers that its trials have newly shown to be sick.
  std::vector<WorkerHealth::Diagnosis> take_diagnoses() { return health_.take_diagnoses(); }
  /// Its code has changed while it runs.
  void revise(Revision parts);
  /// Call it before the pool forgets the worker.
  void on_lost(WorkerId worker, const std::string& why);
  /// Returns the trial that the message is about, if that is this experiment's and runs on this worker.
  std::optional<TrialId> on_message(WorkerId worker, AttemptId token, const msg::ToHead& message);

  void on_arrived(TransferId transfer);
  void on_transfer_failed(TransferId transfer, const std::string& reason);
  void on_published();
  void on_answer(const Answer& answer);
  void excuse_pause(Seconds seconds);

  /// Lets its trials do what has become possible. Returns when to call it again.
  Seconds review();
  /// Follows `review`, and places trials; see `Dispatcher::dispatch`.
  Seconds advance(Award* award, const Supply& supply);
  std::optional<Writes> take_writes() { return journal_.take(); }

  /// Throws std::logic_error if an invariant is broken; see invariants.hpp.
  void check_invariants() const;
  const std::map<SlotId, std::int64_t>& slots() const { return placements_.slots(); }

 private:
  enum class Phase { running, winding_down, closing, over };

  void take_up(Stored& stored, bool relearns);
  void apply(RequestRecord& request);
  void record_machine(WorkerId worker);
  void mark_done(RequestRecord& request);
  bool is_cancelled() const;
  void wind_down(ExperimentState outcome, std::string error = {});
  void check_sharing(WorkerId worker, const msg::Rewritten& write);
  void replace_trials();
  bool is_out_of_time() const;
  Seconds check_limits();
  Seconds explain_wait(const Award* award, const Supply& supply);
  bool is_quiet() const;
  std::string why_no_answer() const;
  void close();

  const Clock& clock_;
  Gate& gate_;
  const Pool& pool_;
  KeptEnvironments& kept_;

  // State. Each of these depends only on those before it.
  const Rules rules_;
  Journal journal_;
  TrialTable trials_;
  CheckpointTable checkpoints_;
  Placements placements_;
  IterationBudget budget_;
  SchedulerDriver scheduler_;
  SearcherDriver searcher_;
  Stagnation stagnation_;
  EventLog events_;
  Repeater repeater_;
  PendingFailures failures_;
  FailurePatterns patterns_;
  WorkerHealth health_;
  RevisionRecord revision_;
  SharedFiles shared_files_;
  Agenda agenda_;
  std::vector<RequestRecord> requests_;

  // The parts that act on it.
  Histories histories_;
  Lifecycle lifecycle_;
  NodeControl nodes_;
  Leases leases_;
  AttemptStarter starter_;
  AttemptReports reports_;
  Interruptions interruptions_;
  AttemptCloser closer_;
  Reviewer reviewer_;
  WorkerEvents workers_;
  Appetite appetite_;
  Dispatcher dispatcher_;

  Phase phase_ = Phase::running;
  ExperimentState outcome_ = ExperimentState::finished;
  std::string error_;
  bool has_worked_ = false;
  bool cannot_save_ = false;
  Seconds attach_by_;  ///< for the workers of attempts from before a restart
  Seconds explain_at_;
  Seconds record_time_at_ = 0;
};

}  // namespace ratchet::core
