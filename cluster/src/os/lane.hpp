#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>

#include "os/loop.hpp"

namespace ratchet::os {

/// A thread that does slow work for a loop, in order. It starts with its first job.
class Lane {
 public:
  using Done = std::function<void(const std::exception_ptr& error)>;

  explicit Lane(Loop& loop) : loop_(loop) {}
  /// Finishes the job in hand, and drops the rest.
  ~Lane();

  /// `done` follows on the loop, with what `work` threw, if anything.
  void attempt(Task work, Done done);

  /// `then` follows on the loop. If `work` throws, the loop does instead, and the lane does nothing more.
  void run(Task work, Task then = {});

  /// Waits for every job. Throws what `run`'s work threw, since the loop may have stopped before that.
  void drain();

 private:
  void push(Task job);
  void serve();

  Loop& loop_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Task> jobs_;
  bool busy_ = false;
  bool closing_ = false;
  std::exception_ptr failure_;  ///< while the lane is busy, only its thread touches it
  std::thread thread_;
};

}  // namespace ratchet::os
