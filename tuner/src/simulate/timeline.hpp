#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "core/clock.hpp"

namespace ratchet::simulate {

class Process;
using Action = std::function<void()>;

/// The simulated clock, and all that is yet to happen. Events of one instant keep the order in which they
/// were given, so a run repeats exactly.
class Timeline {
 public:
  /// `origin` is the Unix time at which `now` is 0.
  explicit Timeline(double origin) : origin_(origin) {}

  Seconds now() const { return now_; }
  core::Clock clock() const { return {now_, origin_ + now_}; }

  void after(Seconds delay, Action action) { add(now_ + delay, nullptr, std::move(action)); }

  /// Lets the next event happen. False if there is none.
  bool advance();

 private:
  friend class Process;

  struct Event {
    Seconds at = 0;
    std::uint64_t number = 0;
    Process* process = nullptr;
    Action action;

    bool operator<(const Event& other) const {
      return at != other.at ? at > other.at : number > other.number;
    }
  };

  void add(Seconds at, Process* process, Action action);

  double origin_;
  Seconds now_ = 0;
  std::uint64_t added_ = 0;
  std::vector<Event> heap_;
};

/// An event loop around a core. A turn tells the core the time, hands it the events of one instant, and
/// flushes it. A process must outlive the timeline's last `advance`.
class Process {
 public:
  explicit Process(Timeline& timeline) : timeline_(timeline) {}
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  virtual ~Process() = default;

  /// The action is part of a turn. It waits while the process is frozen, and is void once that has ended.
  void post(Seconds delay, Action action) { post_at(timeline_.now() + delay, std::move(action)); }
  void post_at(Seconds at, Action action) { timeline_.add(at, this, std::move(action)); }

  /// As by SIGSTOP and SIGCONT.
  void freeze();
  void thaw();

  bool alive() const { return alive_; }
  bool frozen() const { return frozen_; }

 protected:
  virtual void begin_turn(const core::Clock& clock) = 0;
  /// Returns the time of the next turn at the latest.
  virtual Seconds end_turn() = 0;

  void die() { alive_ = false; }

 private:
  friend class Timeline;

  void take(Action action);
  void finish_turn();

  Timeline& timeline_;
  bool alive_ = true;
  bool frozen_ = false;
  bool in_turn_ = false;
  Seconds alarm_at_ = kForever;
  std::vector<Action> held_;
};

}  // namespace ratchet::simulate
