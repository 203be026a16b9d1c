#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "messages/frames.hpp"

namespace ratchet::logic {

/// The runner protocol's `run` order.
struct RunOrder {
  std::int64_t until = 0;
  Seconds seconds = kForever;
  std::vector<Bound> bounds;
};

/// The runner protocol's `idle` event.
struct Idle {
  bool unfinished = false;
  bool notice = false;
  bool changed = false;   ///< a script has saved of its own accord
  bool finished = false;  ///< a script has come to its end
};

/// Why an attempt cannot go on.
struct Breakdown {
  /// notice (the runner died of SIGTERM or SIGINT, or threw after one), no_room, damaged, failed or
  /// infeasible.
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
  virtual void launch(const Plan& plan, const msg::Start& start) = 0;

  /// Answers: `on_result` for each step, then `on_idle`.
  virtual void run(AttemptId attempt, const RunOrder& order) = 0;
  virtual void halt(AttemptId attempt) = 0;

  /// If `last`, the attempt ends after it.
  ///
  /// Answers: `on_cannot_save` or `on_unchanged`; or `on_saved` when the runner is free again, and then, even
  /// if the runner has died since, `on_packed` or `on_unpackable`. Until `discard`, a packed folder that is
  /// not small is lent under `upload_id`.
  virtual void save(AttemptId attempt, std::int64_t number, bool last) = 0;

  /// Has the idle runner upload the trial's outputs. Answer: `on_delivered`.
  virtual void deliver(AttemptId attempt) = 0;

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
