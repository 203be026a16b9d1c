#pragma once

#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "messages/ids.hpp"

namespace boost::asio {
class io_context;
}

namespace ratchet::os {

using Task = std::function<void()>;

/// An Asio loop, behind a header that compiles quickly. Only `post` may be called from other threads. An
/// exception from a task leaves through `run`.
class Loop {
 public:
  /// Destroying it ends the calls; that may be done inside one.
  using Subscription = std::shared_ptr<void>;

  Loop();
  ~Loop();

  void run();
  void stop();
  void post(Task task);

  /// `before` precedes every task. `after` follows each group of tasks that were ready together.
  void around_tasks(Task before, Task after);

  /// Calls `task` for as long as there is something to read. The descriptor stays the caller's.
  [[nodiscard]] Subscription on_readable(int descriptor, Task task);
  [[nodiscard]] Subscription on_signals(const std::vector<int>& signals, std::function<void(int)> task);

  boost::asio::io_context& context();

 private:
  friend class Timer;
  struct State;
  std::unique_ptr<State> state_;
};

class Timer {
 public:
  Timer(Loop& loop, Task task);
  ~Timer();

  /// At a reading of `now()`; kForever cancels.
  void set(Seconds at);
  void set_in(Seconds delay);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// A member that lets its owner hand out callbacks which do nothing once the owner is gone.
class Lifetime {
 public:
  Lifetime() = default;
  Lifetime(const Lifetime&) = delete;
  Lifetime& operator=(const Lifetime&) = delete;

  std::weak_ptr<void> watch() const { return alive_; }

  template <class Callback>
  auto guard(Callback callback) const {
    return [alive = watch(), call = std::move(callback)](auto&&... arguments) mutable {
      if (!alive.expired()) call(std::forward<decltype(arguments)>(arguments)...);
    };
  }

 private:
  std::shared_ptr<void> alive_ = std::make_shared<char>();
};

/// The monotonic clock.
Seconds now();
double unix_time();

}  // namespace ratchet::os
