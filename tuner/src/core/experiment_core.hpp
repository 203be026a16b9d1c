#pragma once

#include "core/deadline.hpp"
#include "core/dispatcher.hpp"
#include "core/experiment_view.hpp"
#include "core/opening.hpp"
#include "core/shared_files.hpp"
#include "core/spending.hpp"
#include "core/steering.hpp"
#include "core/stocktaker.hpp"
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
  double money() const override { return spending_.money(); }
  const Payments& unrecorded_payments() const override { return spending_.unrecorded(); }
  std::int64_t worker_count() const override { return std::ssize(pool_.workers()); }
  std::int64_t trial_count() const override { return trials_.size(); }
  std::int64_t sample_count() const override { return trials_.samples(); }
  const TrialTotals& totals() const override { return trials_.totals(); }
  std::vector<TrialId> ranking(std::int64_t limit) const override { return trials_.ranking(limit); }
  const Score& score_of(TrialId id) const override { return trials_.score_of(id); }
  std::vector<Evidence> evidence() const override { return repeater_.ranking(); }
  const TrialRecord& trial(TrialId id) const override { return trials_.at(id).record(); }
  std::optional<std::int64_t> checkpoint_iteration(TrialId id) const override;
  bool awaits_reopening() const override {
    return phase_ == Phase::handing_over && is_settled() && committed_edits_ == journal_.edits();
  }
  const std::set<TrialId>& placed_trials() const override { return placements_.trials(); }
  Placement placement(TrialId id) const override;
  std::optional<TrialId> trial_of(AttemptId token) const { return placements_.trial_of(token); }

  /// Has every running trial saved, and then ends as interrupted.
  void interrupt();
  /// See `HeadCore::request`.
  const RequestRecord* request(RequestRecord asked);

  /// What passes from a core that awaits reopening to the one that takes its place.
  struct Handover {
    struct Node {
      WorkerId worker{};
      msg::HeldAttempt held;
      bool is_restoring = false;
    };
    std::vector<Node> nodes;
    bool has_worked = false;
    bool is_interrupted = false;
    Payments unrecorded;
    std::string scheduler_choices;  ///< as they were last announced
  };

  /// It gives up its slots, and must then be destroyed.
  Handover hand_over();
  void take_over(const Handover& handover);
  /// There is none unless it still places trials. Its `turn` is left to the caller.
  std::optional<Claim> claim() const;
  bool is_placing() const { return phase_ == Phase::running; }
  /// See `Claim::movable`.
  std::vector<Claim::Tenant> movable_trials() const;
  scaling::Urgency urgency() const { return deadline_.urgency(); }
  std::int64_t trials_on(WorkerId worker, bool only_leaving) const;
  void move_saved_trials(WorkerId worker);
  void charge(const Bill& bill) {
    spending_.charge(bill, phase_ < Phase::closing && phase_ != Phase::handing_over);
  }

  void on_joined(WorkerId worker, std::int64_t workers_named, bool is_news = true);
  bool attach(WorkerId worker, const msg::HeldAttempt& held) { return workers_.attach(worker, held); }
  void release_unlisted(WorkerId worker, const msg::Hello& hello) {
    workers_.release_unlisted(worker, hello);
  }
  void on_heard(WorkerId worker) { workers_.on_heard(worker); }
  void on_availability(WorkerId worker);
  /// The pool has its new health.
  void on_health(WorkerId worker, bool hands_back);
  /// The workers that its trials have newly shown to be sick.
  std::vector<WorkerHealth::Diagnosis> take_diagnoses() { return health_.take_diagnoses(); }
  /// Its code has changed while it runs, at that Unix time.
  void revise(const Revision& parts, double changed_at);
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
  /// Follows `review`, and places trials; see `Dispatcher::dispatch`. So many experiments share the supply.
  Seconds advance(Award* award, const Supply& supply, std::int64_t sharers);
  std::optional<Writes> take_writes() { return journal_.take(); }

  /// Throws std::logic_error if an invariant is broken; see invariants.hpp.
  void check_invariants() const;
  const std::map<SlotId, std::int64_t>& slots() const { return placements_.slots(); }

 private:
  enum class Phase {
    running,
    pausing,       ///< it has its trials saved, and will then hand over
    handing_over,  ///< it takes no more results, so that all that it knows comes to be committed
    edited,        ///< see `Opening::Purpose::edit`
    winding_down,
    closing,
    over,
  };

  void take_up(Opening& opening);
  void apply_requests();
  void conclude_edit();
  void begin_handover();
  Seconds advance_handover();
  bool is_settled() const { return checkpoints_.idle() && !searcher_.is_asking() && !steering_.is_waiting(); }
  void record_machine(WorkerId worker);
  void wind_down(ExperimentState outcome, std::string error = {});
  void check_sharing(WorkerId worker, const msg::Rewritten& write);
  void replace_trials();
  bool is_out_of_time() const;
  Seconds check_limits();
  void check_money(const Supply& supply);
  void check_late_leader();
  Seconds explain_wait(const Award* award, const Supply& supply);
  bool is_quiet() const;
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
  Spending spending_;
  SchedulerDriver scheduler_;
  SearcherDriver searcher_;
  Stagnation stagnation_;
  EventLog events_;
  Repeater repeater_;
  PendingFailures failures_;
  FailurePatterns patterns_;
  RevisionRecord revision_;
  WorkerHealth health_;
  SharedFiles shared_files_;
  Agenda agenda_;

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
  Deadline deadline_;
  Stocktaker stocktaker_;
  Dispatcher dispatcher_;
  Steering steering_;

  Phase phase_;
  ExperimentState outcome_ = ExperimentState::finished;
  std::string error_;
  bool has_worked_ = false;
  bool cannot_save_ = false;
  bool is_interrupted_ = false;
  // While it hands over: the journal's edits as of the last commit that it has asked for, and that is done.
  std::int64_t awaited_edits_ = -1;
  std::int64_t committed_edits_ = -1;
  Seconds attach_by_;  ///< for the workers of attempts from before a restart
  Seconds explain_at_;
  Seconds record_time_at_ = 0;
};

}  // namespace ratchet::core
