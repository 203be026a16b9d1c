#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <ratchet/metrics.hpp>

#include "messages/frames.hpp"

namespace ratchet::logic {

/// The runner protocol's `run` order.
struct RunOrder {
  /// Has a script's runner bring the script to an end, which may take further results and saves.
  enum class Leave {
    no,
    hand_back,  ///< the running step still counts
    verdict,    ///< the scheduler has paused or stopped it
    stop,       ///< a stop condition holds, so no further result counts
  };

  std::int64_t until = 0;
  Seconds seconds = kForever;
  std::vector<Bound> bounds;
  Leave leave = Leave::no;
};

/// The runner protocol's `idle` event.
struct Idle {
  bool unfinished = false;
  bool notice = false;
  bool changed = false;   ///< a script's runner has a checkpoint to give
  bool finished = false;  ///< a script has come to its own end
  bool settled = false;   ///< a script has nothing more to do in this attempt
};

/// What a script's runner says of a checkpoint, which may be that of an earlier result.
struct ScriptSave {
  std::int64_t iteration = 0;
  Metrics metrics;            ///< of that iteration
  Seconds seconds = 0;        ///< that it took
  Seconds seconds_since = 0;  ///< that the later iterations took
  bool mid_step = false;
  bool has_more = false;  ///< another checkpoint is ready
  std::string memo;
};

/// Why an attempt cannot go on.
struct Breakdown {
  /// notice (the runner died of SIGTERM or SIGINT, or threw after one), no_room, damaged, failed,
  /// infeasible or refused.
  msg::Ended::How how = msg::Ended::How::failed;
  std::string cause;
};

/// What a `WorkerCore` asks of the world. No call may call back into the core before it returns.
///
/// Answers are the core's `on_` members. Any answer may be replaced by `on_breakdown`, after which the
/// attempt's runner is dead. A runner's output is passed to `on_output` before the `on_closed` or
/// `on_breakdown` that follows.
class WorkerIo {
 public:
  virtual ~WorkerIo() = default;

  /// May drop the frame.
  virtual void send(const msg::WorkerFrame& frame) = 0;

  /// Gets the files and the checkpoint, finds or starts a runner, and has it set up and load. Answers:
  /// `on_launched` when the runner has said hello and has its `start` order, then `on_ready`.
  virtual void launch(const std::shared_ptr<const Plan>& plan, const msg::Start& start) = 0;

  /// Answers: `on_result` for each step, then `on_idle`.
  virtual void run(AttemptId attempt, const RunOrder& order) = 0;
  virtual void halt(AttemptId attempt) = 0;

  /// Answers: `on_cannot_save` or `on_unchanged`; or `on_saved` when the runner is free again, and then, even
  /// if the runner has died since, `on_packed` or `on_unpackable`. Until `discard`, a packed folder that is
  /// not small is lent under `upload_id`.
  virtual void save(AttemptId attempt, std::int64_t number) = 0;

  /// Has the idle runner upload the trial's outputs. Answer: `on_delivered`.
  virtual void deliver(AttemptId attempt) = 0;
  /// As `save`, but the folder gets the outputs that `deliver` could not upload.
  virtual void save_outputs(AttemptId attempt, std::int64_t number) = 0;

  /// The copies of this checkpoint and earlier ones may go.
  virtual void discard(AttemptId attempt, std::int64_t number) = 0;

  /// Ends the trial in its idle runner, which may then be reused. Answer: `on_closed`, whatever becomes of
  /// it. Under `Plan::keepable` the runner stays until `forget`, and so does one that has reported an error.
  virtual void close(AttemptId attempt) = 0;

  /// Kills the attempt's runner, or stops its launch, and passes on nothing more from it. Its checkpoints
  /// stay, and one that is being hashed is still answered with `on_packed`.
  virtual void kill(AttemptId attempt) = 0;

  /// Like `kill`, and removes all that the attempt has on disk. If `trial_goes_on`, its newest checkpoint may
  /// be held for a short while, in case the trial comes back.
  virtual void forget(AttemptId attempt, bool trial_goes_on) = 0;

  /// A line for whoever runs the worker.
  virtual void say(const std::string& text) = 0;

  enum class Exit {
    done,     ///< dismissed, or gone after a notice
    no_head,  ///< for longer than the head timeout
    killed,   ///< by `kill-random-node --hard`: die as by SIGKILL, sending nothing more
  };
  virtual void exit(Exit why) = 0;
};

}  // namespace ratchet::logic
