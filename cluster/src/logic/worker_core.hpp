#pragma once

#include <memory>
#include <string>
#include <string_view>

#include <ratchet/metrics.hpp>

#include "logic/worker_io.hpp"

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
  ~WorkerCore();

  void set_time(Seconds now, double unix_time);

  /// Acts on what is due and sends what has gathered. Returns the time by which it must be called again.
  Seconds flush();

  /// A connection to the head is up; it may be a new head.
  void on_connected();
  void on_disconnected();
  void on_frame(const msg::HeadFrame& frame);

  /// This machine is about to go.
  void on_notice();
  /// The disk has room again, after a `no_room` mishap.
  void on_room();

  /// `saves` is from the runner's hello. `program` is a hash of the files that it was started from.
  void on_launched(AttemptId attempt, bool saves, std::string program);
  void on_ready(AttemptId attempt);
  void on_result(AttemptId attempt, const Metrics& metrics, Seconds seconds);
  void on_idle(AttemptId attempt, bool unfinished, bool notice);
  void on_saved(AttemptId attempt);
  void on_cannot_save(AttemptId attempt);
  void on_packed(AttemptId attempt, std::int64_t number, Contents contents);
  void on_closed(AttemptId attempt);
  void on_mishap(AttemptId attempt, const Mishap& mishap);
  void on_output(AttemptId attempt, std::string_view bytes);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace ratchet::logic
