#pragma once

#include <optional>
#include <string>

#include "core/records.hpp"
#include "messages/to_head.hpp"

// How an attempt can end, and what each ending means for its trial.
namespace ratchet::core {

struct AttemptEnding {
  enum class Kind {
    // The first node's worker said so; see `msg::Ended`.
    finished,
    exited,  ///< it finished because its script came to its own end
    handed_back,
    notice,
    unstarted,
    no_room,
    damaged,
    failed,
    timed_out,
    infeasible,
    refused,
    unable,
    gpu_full,
    // The head found it out.
    partner_left,     ///< a further node ended in good order before the first one did
    worker_vanished,  ///< one of its workers was lost without warning
    worker_left,      ///< one of its workers was lost after a notice or an eviction
    head_lost,        ///< it was open when a head died, and it cannot be taken up
  };

  Kind kind = Kind::finished;
  std::string cause;    ///< of a failure; with `finished` or `exited`, why its outputs were not uploaded
  bool forced = false;  ///< the head ended it at a deadline, and its worker does not know yet

  /// The cause includes the end of the log.
  static AttemptEnding of(const msg::Ended& ended);

  bool is_finish() const { return kind == Kind::finished || kind == Kind::exited; }
  bool is_loss() const;
  /// Whether its worker may still send a checkpoint that counts.
  bool takes_checkpoints() const { return !is_loss() && !forced; }
  /// Whether its worker keeps the last checkpoint until the head has made that durable.
  bool is_orderly() const;
};

/// All that the outcome of an ending depends on.
struct Circumstances {
  bool begun = true;                   ///< it no longer waited behind another attempt in its slot
  std::optional<EndReason> hand_back;  ///< why the head asked for it back, if the head did
  Verdict verdict = Verdict::none;
  bool met_stop = false;  ///< its newest result meets a stop condition
  bool is_script = false;
  bool restoring = false;  ///< it had a checkpoint to load, and had not started yet
  bool saved = false;      ///< the trial's newest checkpoint is its own
  bool has_worker = true;
  bool worker_closed = false;     ///< its worker is still there, but takes no more trials
  bool node_has_notice = false;   ///< or has been set aside
  bool worker_is_proven = false;  ///< it has concluded an attempt, and none has failed there since
  bool rejects_timeouts = false;
  std::int64_t strikes = 0;
};

struct AttemptOutcome {
  enum class Effect {
    uncounted,           ///< it never ran, and leaves no record
    concluded,           ///< the trial ends or pauses here
    undelivered,         ///< the trial fails, because training again would not mend a failed upload
    set_back,            ///< the trial goes on, and nothing is counted against it
    worker_unable,       ///< the same, but it counts against the worker
    preempted,           ///< the trial goes on, with one more preemption
    checkpoint_damaged,  ///< the trial goes on from an older checkpoint
    rejected,            ///< the config is infeasible, so the trial fails with no retry
    suspected,           ///< it counts as a failure unless that proves to be a preemption
  };
  /// What becomes of `TrialRecord::strikes`.
  enum class Strikes { keep, reset, add };

  Effect effect = Effect::uncounted;
  EndReason reason = EndReason::finished;
  Strikes strikes = Strikes::keep;
  bool may_keep_environment = false;  ///< for `termination_protect`, if the trial will not run again

  bool operator==(const AttemptOutcome&) const = default;
};

AttemptOutcome outcome_of(const AttemptEnding& ending, const Circumstances& circumstances);

}  // namespace ratchet::core
