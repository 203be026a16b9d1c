#pragma once

#include <list>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>

#include <ratchet/metrics.hpp>

#include "logic/attempt_driver.hpp"

namespace ratchet::logic {

/// A worker's decisions: when each attempt steps, saves, waits and ends, and what the head is told. It does
/// no I/O and reads no clock. Call `set_time`, then any number of `on_` members, then `flush`.
///
/// Events about an attempt that it has forgotten are ignored.
class WorkerCore {
 public:
  struct Options {
    WorkerId id{};
    msg::Machine machine;
    Seconds head_timeout = 600;
  };

  WorkerCore(Options options, WorkerIo& io, Seconds now);
  WorkerCore(const WorkerCore&) = delete;
  WorkerCore& operator=(const WorkerCore&) = delete;

  void set_time(Seconds now, double unix_time);

  /// Acts on what is due and sends what has gathered. Returns the time by which it must be called again.
  Seconds flush();

  /// A connection to the head is up; it may be a new head.
  void on_connected();
  void on_disconnected();
  void on_frame(const msg::HeadFrame& frame);

  /// This machine is about to go.
  void on_notice();
  /// The disk has room again, after a `no_room` breakdown.
  void on_room();

  /// `saves` is from the runner's hello. `program` is a hash of the files that it was started from.
  void on_launched(AttemptId attempt, bool saves, std::string program);
  void on_ready(AttemptId attempt);
  /// A script may give `iteration` itself.
  void on_result(AttemptId attempt, const Metrics& metrics, Seconds seconds,
                 std::optional<std::int64_t> iteration = {});
  void on_idle(AttemptId attempt, const Idle& idle);
  /// A script has given further metrics for its last result. These are all that the result has now.
  void on_amendment(AttemptId attempt, const Metrics& metrics);
  /// A script's runner takes back its checkpoints from this iteration on.
  void on_withdrawal(AttemptId attempt, std::int64_t from_iteration);
  /// A script has exited, and its runner waits to learn whether this machine is going.
  void on_vacated(AttemptId attempt);
  void on_rewritten(msg::Rewritten write) { link_.tell(std::move(write), Uplink::kLinger); }
  void on_saved(AttemptId attempt, const std::optional<ScriptSave>& of_script = {},
                const std::string& memo = {});
  void on_cannot_save(AttemptId attempt);
  void on_unused_gpu(AttemptId attempt);
  /// A script has written nothing for this iteration. The next save takes the same number.
  void on_unchanged(AttemptId attempt);
  void on_packed(AttemptId attempt, std::int64_t number, Contents contents);
  void on_unpackable(AttemptId attempt, std::int64_t number, const Breakdown& breakdown);
  /// `problem` is empty if all was uploaded.
  void on_delivered(AttemptId attempt, std::string problem);
  void on_closed(AttemptId attempt);
  void on_breakdown(AttemptId attempt, const Breakdown& breakdown);
  void on_output(AttemptId attempt, std::string_view bytes);

  /// See `AttemptDriver::check_invariants`.
  void check_invariants() const;

 private:
  using Attempts = std::list<AttemptDriver>;

  AttemptDriver* find(AttemptId attempt);
  void open_session();
  void say_hello();
  void obey(const msg::ToWorker& message);
  void welcome(const msg::Welcome& welcome);
  void start(const msg::Start& start);
  void drop(const msg::Drop& drop);
  void become(msg::Availability availability);
  void note_breakdown(const Breakdown& breakdown);
  Seconds tend_attempts();
  void relay_log();
  void send();

  Options options_;
  Uplink link_;
  std::string name_;
  bool connected_ = false;
  bool dismissed_ = false;
  bool log_in_flight_ = false;
  msg::Availability availability_ = msg::Availability::open;
  Seconds heartbeat_ = 1;
  Seconds heard_at_;
  Seconds speak_at_ = kForever;
  Seconds vouch_at_ = kForever;  ///< when to show the head that a failure was no preemption
  Seconds expected_at_ = kForever;
  std::map<ExperimentId, std::shared_ptr<const Plan>> plans_;
  Attempts attempts_;  ///< in the order in which they were given
  std::unordered_map<AttemptId, Attempts::iterator> by_id_;
  AttemptId last_logger_{};
};

}  // namespace ratchet::logic
