#pragma once

#include <map>
#include <memory>
#include <utility>

#include "core/experiment_view.hpp"
#include "core/kept_environments.hpp"
#include "core/opening.hpp"
#include "core/supply.hpp"
#include "core/tokens.hpp"
#include "scaling/orders.hpp"

namespace ratchet::core {

class ExperimentCore;

/// The head's decisions, as a deterministic state machine with no socket, file, thread or clock. It is the
/// only way into the core: events come in through its members, and what it hands out is read-only.
///
/// Call `set_time`, then any number of other members, then `flush`.
class HeadCore {
 public:
  HeadCore(HeadIo& io, std::uint64_t seed, Seconds worker_timeout, const Clock& clock);
  HeadCore(const HeadCore&) = delete;
  HeadCore& operator=(const HeadCore&) = delete;
  ~HeadCore();

  void set_time(const Clock& clock);
  /// Places trials, starts a commit and sends what may be sent. Returns the time by which to call it again.
  Seconds flush();

  // Experiments. A view lasts until its experiment is closed or reopened.

  const ExperimentView& open(Opening opening);
  const ExperimentView& experiment(ExperimentId id) const;
  /// Has every running trial saved, and then ends the experiment as interrupted.
  void interrupt(ExperimentId id);
  /// Stores a user's request, and applies it as soon as it can; or finds the one that has its token.
  /// Acknowledge it through `after_commit`. It is null if the experiment is ending or about to be reopened,
  /// so that the asker must try again. Throws InputError, and then nothing has changed.
  const RequestRecord* request(ExperimentId id, RequestRecord asked);

  /// Puts a new core in the place of one that `awaits_reopening`. Its trials go on running meanwhile. The
  /// opening is made from the store, as for a new head.
  void reopen(ExperimentId id, Opening opening);
  /// The experiment's code has changed while it runs, at that Unix time.
  void revise(ExperimentId id, const Revision& parts, double changed_at);
  /// Runs `action` once all that has happened so far is durable.
  void after_commit(Gate::Action action) { gate_.then(std::move(action)); }
  /// Forgets an experiment that is over.
  void close(ExperimentId id);

  // The answers of `HeadIo`.

  void on_frame(msg::Route route, const msg::WorkerFrame& frame);
  void on_closed(msg::Route route);
  void on_committed() { gate_.end_commit(); }
  void on_logged(WorkerId worker) { sessions_.send_now(worker, msg::Logged{}); }
  void on_arrived(ExperimentId id, TransferId transfer);
  void on_transfer_failed(ExperimentId id, TransferId transfer, const std::string& reason);
  void on_published(ExperimentId id);
  void on_answer(ExperimentId id, const Answer& answer);

  // Workers.

  const Pool& pool() const { return pool_; }
  std::optional<msg::Route> route_of(WorkerId worker) const { return sessions_.route_of(worker); }
  /// The worker of an attempt that is open or kept.
  std::optional<WorkerId> worker_of(AttemptId attempt) const;
  /// For an autoscaler. An experiment of low priority needs nothing, since it runs only on what is idle.
  std::vector<scaling::Need> needs() const;
  /// The same for the trials on one worker, or only for those that are leaving it.
  std::vector<scaling::Need> work_on(WorkerId worker, bool only_leaving) const;
  /// Shares out each machine's cost among the experiments by their trials on it, and equally if it has none.
  void charge(const std::vector<scaling::Charge>& charges);
  /// Whether an experiment with a `budget.cost` has been closed since the last call.
  bool take_closed_cost_budget() { return std::exchange(has_closed_cost_budget_, false); }
  /// The Unix time up to which the open experiments have been charged.
  double paid_until() const;
  /// Whether a provider is starting workers.
  void set_expects_workers(bool expects) { pool_.set_expects_more(expects); }
  void set_supply(Supply supply) { supply_ = std::move(supply); }
  /// Has its trials handed back, and gives it no more. False if no worker has this name.
  bool drain(const std::string& name);
  /// Gives it no more trials, and leaves it those that it has.
  void close_worker(WorkerId worker, std::string reason);
  /// Has those of its trials handed back that are known to save.
  void move_saved_trials(WorkerId worker);
  /// Tells one worker that there will be no more work for it.
  void retire(WorkerId worker);
  /// Tells every worker, now and whenever one calls, that there will be no more work.
  void dismiss_workers();

  const std::map<AttemptId, KeptEnvironments::Environment>& kept_environments() const { return kept_.all(); }
  void release_environments(const std::string& experiment) { kept_.release(experiment); }

  struct Victim {
    struct Trial {
      TrialId id{};
      std::int64_t iteration = 0;
      std::optional<std::int64_t> checkpoint_iteration;
    };
    WorkerId worker{};
    std::vector<Trial> trials;
  };
  /// Sends a notice to a random busy worker, or has it die. None if no worker is busy.
  std::optional<Victim> evict(std::uint64_t seed, bool hard, std::optional<ExperimentId> only = {});

  /// Throws std::logic_error if one of those in invariants.hpp is broken.
  void check_invariants() const;

 private:
  ExperimentCore& create(Opening opening);
  void greet(msg::Route route, const msg::Stamp& stamp, const msg::Hello& hello);
  std::string name_for(const msg::Hello& hello);
  void deliver(WorkerId worker, const msg::ToHead& message);
  void set_health(WorkerId worker, Health health, std::string reason, bool hands_back = true);
  void lose(WorkerId worker, const std::string& why);
  Seconds advance_experiments();
  /// Returns false if there was nothing to write, so that what waited has been done.
  bool commit();

  HeadIo& io_;
  Clock clock_;
  Tokens tokens_;
  Gate gate_{clock_};
  WorkerSessions sessions_;
  Pool pool_;
  KeptEnvironments kept_{pool_, sessions_};
  Supply supply_;
  std::map<ExperimentId, std::unique_ptr<ExperimentCore>> experiments_;
  std::map<ExperimentId, std::uint64_t> turns_;  ///< each one's `Claim::turn`
  std::uint64_t next_turn_ = 0;
  std::int64_t workers_named_ = 0;
  /// By name, the workers that are not active. One that attaches again is as it was.
  std::map<std::string, MachineRecord> inactive_;
  Seconds expected_at_ = kForever;
  Seconds lenient_until_ = 0;
  bool dismissed_ = false;
  bool has_closed_cost_budget_ = false;
};

}  // namespace ratchet::core
