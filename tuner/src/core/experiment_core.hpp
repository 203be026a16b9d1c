#pragma once

#include <optional>
#include <string>

#include "core/dispatcher.hpp"

namespace ratchet::core {

/// All that is needed to run an experiment, new or resumed.
struct Opening {
  ExperimentId id{};    ///< random
  Experiment settings;  ///< with a seed
  std::optional<Contents> files;
  Stored stored;
  std::optional<Experiment> previous;  ///< the settings under which `stored` was written
  bool retry_failed = false;
  std::string job;      ///< its `Program::job`
  std::string refusal;  ///< if not empty, the experiment fails at once for this reason
};

/// One experiment: hands each event to the trial that it concerns, and decides when the whole is over.
class ExperimentCore {
 public:
  ExperimentCore(Commons& head, Opening opening);

  const Scope& scope() const { return scope_; }
  const Roster& roster() const { return roster_; }

  /// Its last state is committed. It acts on nothing more.
  bool over() const { return phase_ == Phase::over; }
  /// Whether this run has placed any trial.
  bool worked() const { return worked_; }

  /// Has every running trial saved, and then ends as interrupted.
  void interrupt();
  /// The same, but with little patience, and its live trials are marked as cancelled.
  void cancel();

  /// None unless it still places trials.
  std::optional<Claim> claim() const;

  void on_joined(WorkerId worker);
  /// Takes up an attempt that a worker lists in its `Hello`. False if it is no open attempt of this
  /// experiment.
  bool attach(WorkerId worker, const msg::HeldAttempt& held);
  /// Ends the attempts that were given to this worker and that its `Hello` leaves out.
  void release_unlisted(WorkerId worker, const msg::Hello& hello);
  void on_heard(WorkerId worker);
  void on_availability(WorkerId worker);
  /// Call it before the pool forgets the worker.
  void on_lost(WorkerId worker, const std::string& why);

  /// False unless the message is about an open attempt of this experiment, on this worker.
  bool on_message(WorkerId worker, AttemptId attempt, const msg::ToHead& message);

  void on_arrived(TransferId transfer);
  void on_transfer_failed(TransferId transfer, const std::string& reason);
  void on_published();
  void on_answer(const Answer& answer);
  void excuse_pause(Seconds seconds);

  /// Lets its trials do what has become possible. Returns when to call it again.
  Seconds review();
  /// Follows `review`, and places trials; see `Dispatcher::dispatch`.
  Seconds advance(Award* award);
  std::optional<Writes> take_writes() { return scope_.journal.take(); }

 private:
  enum class Phase { running, winding_down, closing, over };

  bool on_follower_message(Trial& trial, WorkerId worker, AttemptId attempt, const msg::ToHead& message);
  void forgive(WorkerId worker, AttemptEnd end);
  void give_up_on_absent();
  void make_clones();
  void wind_down(ExperimentState outcome, std::string error = {});
  Seconds check_limits();
  Seconds explain_wait(const Award* award);
  bool quiet() const;
  void close();

  Scope scope_;
  Roster roster_;
  Dispatcher dispatcher_;
  Phase phase_ = Phase::running;
  ExperimentState outcome_ = ExperimentState::finished;
  std::string error_;
  bool worked_ = false;
  bool cancelled_ = false;
  Seconds attach_by_;  ///< the workers of attempts from before a restart
  Seconds explain_at_;
  Seconds record_time_at_ = 0;
};

}  // namespace ratchet::core
