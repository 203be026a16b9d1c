#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>

#include "os/loop.hpp"

namespace ratchet::os {

/// A thread that runs slow tasks for a loop, one at a time and in order. It starts with its first task.
class TaskThread {
 public:
  using Done = std::function<void(const std::exception_ptr& error)>;

  explicit TaskThread(Loop& loop) : loop_(loop) {}
  /// Finishes the task that is running, and drops the rest.
  ~TaskThread();

  /// `done` follows on the loop, with what `work` threw, if anything.
  void attempt(Task work, Done done);

  /// Runs `work` on the thread, and then `then` on the loop. If `work` throws, the loop throws the same
  /// error, and the thread runs no further task.
  void run(Task work, Task then = {});

  /// Waits for every task. Throws what `run`'s work threw, since the loop may have stopped before that.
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
  /// While `busy_` is set, only `thread_` touches this.
  std::exception_ptr failure_;
  std::thread thread_;
};

}  // namespace ratchet::os
