#include "os/loop.hpp"

#include <algorithm>
#include <chrono>
#include <csignal>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>

namespace ratchet::os {

namespace asio = boost::asio;
using boost::system::error_code;

struct Loop::State {
  asio::io_context io{1};
  Task before;
  Task after;
  bool after_is_due = false;

  template <class Callback>
  void call(const Callback& callback) {
    if (before) before();
    if (after && !std::exchange(after_is_due, true)) {
      asio::post(io, [this] {
        after_is_due = false;
        before();
        after();
      });
    }
    callback();
  }
};

namespace {

// A pending wait owns the watch; the subscription only ends it.
template <class Watch>
Loop::Subscription subscribe(const std::shared_ptr<Watch>& watch) {
  watch->wait(watch);
  return {nullptr, [watch](void* /*none*/) { watch->end(); }};
}

}  // namespace

Loop::Loop() : state_(std::make_unique<State>()) {}
Loop::~Loop() = default;

void Loop::run() {
  const auto work = asio::make_work_guard(state_->io);
  state_->io.restart();
  state_->io.run();
}

void Loop::stop() { state_->io.stop(); }

void Loop::post(Task task) {
  asio::post(state_->io, [this, posted = std::move(task)] { state_->call(posted); });
}

void Loop::around_tasks(Task before, Task after) {
  state_->before = std::move(before);
  state_->after = std::move(after);
}

asio::io_context& Loop::context() { return state_->io; }

Loop::Subscription Loop::on_readable(int descriptor, Task task) {
  struct Watch {
    State& loop;
    asio::posix::stream_descriptor source;
    Task task;

    void wait(const std::shared_ptr<Watch>& self) {
      source.async_wait(asio::posix::stream_descriptor::wait_read, [this, self](const error_code& error) {
        if (error || !source.is_open()) return;
        loop.call(task);
        if (source.is_open()) wait(self);
      });
    }
    void end() { source.release(); }
  };
  return subscribe(std::make_shared<Watch>(Watch{*state_, {state_->io, descriptor}, std::move(task)}));
}

Loop::Subscription Loop::on_signals(const std::vector<int>& signals, std::function<void(int)> task) {
  struct Watch {
    explicit Watch(State& state) : loop(state), source(state.io) {}

    State& loop;
    asio::signal_set source;
    std::function<void(int)> task;
    bool ended = false;

    void wait(const std::shared_ptr<Watch>& self) {
      source.async_wait([this, self](const error_code& error, int signal) {
        if (error || ended) return;
        loop.call([&] { task(signal); });
        if (!ended) wait(self);
      });
    }
    void end() {
      ended = true;
      source.cancel();
      source.clear();
    }
  };
  const auto watch = std::make_shared<Watch>(*state_);
  watch->task = std::move(task);
  sigset_t wanted;
  sigemptyset(&wanted);
  for (const int signal : signals) {
    watch->source.add(signal);
    struct sigaction action {};
    sigaction(signal, nullptr, &action);
    action.sa_flags |= SA_RESTART;
    sigaction(signal, &action, nullptr);
    sigaddset(&wanted, signal);
  }
  pthread_sigmask(SIG_UNBLOCK, &wanted, nullptr);
  return subscribe(watch);
}

// Timers are moved far more often than they fire, so one that is set later keeps its earlier wait.
struct Timer::State : std::enable_shared_from_this<State> {
  State(Loop::State& owner, Task callback) : loop(owner), timer(owner.io), task(std::move(callback)) {}

  void arm() {
    if (due_at >= armed_at) return;
    constexpr Seconds kLongestWait = 3600;
    armed_at = due_at;
    const std::chrono::duration<double> delay(std::clamp(due_at - now(), 0.0, kLongestWait));
    timer.expires_after(std::chrono::ceil<std::chrono::nanoseconds>(delay));
    timer.async_wait([self = shared_from_this()](const error_code& error) {
      if (!error) self->wake();
    });
  }

  void wake() {
    armed_at = kForever;
    if (now() < due_at) return arm();
    due_at = kForever;
    loop.call(task);
  }

  Loop::State& loop;
  asio::steady_timer timer;
  Task task;
  Seconds due_at = kForever;
  Seconds armed_at = kForever;
};

Timer::Timer(Loop& loop, Task task) : state_(std::make_shared<State>(*loop.state_, std::move(task))) {}

Timer::~Timer() {
  state_->due_at = kForever;
  state_->timer.cancel();
}

void Timer::set(Seconds at) {
  state_->due_at = at;
  state_->arm();
}

void Timer::set_in(Seconds delay) { set(now() + delay); }

Seconds now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

double unix_time() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace ratchet::os
