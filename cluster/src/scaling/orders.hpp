#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "scaling/sources.hpp"

// What an autoscaler is told, and what it answers.
namespace ratchet::scaling {

/// How some trials stand to their deadline.
enum class Urgency {
  ahead,     ///< they can wait for spot workers
  none,      ///< they have no deadline, so `spot_wait` decides
  behind,    ///< they take steady workers as soon as no spot one is to be had
  critical,  ///< there is no time for another change-over, so they take steady workers first and keep them
};

/// Some trials of one experiment.
struct Need {
  std::int64_t trials = 0;
  Demand demand;
  Urgency urgency = Urgency::none;
};

/// A worker that has joined.
struct Worker {
  Source source;
  Resources resources;
  bool busy = false;
  bool has_notice = false;
  bool is_closed = false;  ///< it is draining, or set aside
  /// Its trials, but for those of low priority. On a closed worker, only those that are leaving it.
  std::vector<Need> work;
};
/// By the name of their instance.
using Workers = std::map<std::string, Worker>;

struct Order {
  enum class Kind {
    list,
    start,
    stop,
    drain,   ///< give the worker no more trials, and move those that can save
    retire,  ///< tell the idle worker to exit
  };

  Kind kind{};
  std::string name;
  Source source;  ///< of `start`
};

/// What a head must remember of a machine, so that the next head can go on paying for it.
struct Rental {
  Source source;
  double price = 0;
  Seconds paid_until = 0;          ///< kForever while it waits in an engine's queue
  Seconds released_at = kForever;  ///< by `down`, while there was no head
};
using Rentals = std::map<std::string, Rental>;

/// What one machine costs.
struct Charge {
  std::string instance;
  double amount = 0;  ///< since the last charge
  double owed = 0;    ///< it is being started, and will have cost this much unless it is refused
  double price = 0;   ///< for each further hour
};

}  // namespace ratchet::scaling
