#pragma once

#include <cstdint>
#include <vector>

#include "simulate/cloud.hpp"
#include "simulate/curves.hpp"
#include "simulate/folder.hpp"

namespace ratchet::simulate {

/// The machines on which curves are replayed. Each has room for one trial.
struct Fleet {
  std::int64_t workers = 1;
  Seconds step = 1;                 ///< for curves that have no times
  Seconds checkpoint = 0;           ///< for each save, and each restore
  double preemptions_per_hour = 0;  ///< of each worker, at random
  Seconds notice = 0;
  Seconds restart_delay = 0;  ///< until a lost worker's replacement joins; it is not paid for
  /// In place of all but `step` and `checkpoint`: machines come and go as an autoscaler decides.
  std::optional<Cloud::Terms> cloud;
};

struct Replayed {
  Database database;
  Seconds worker_seconds = 0;
  std::int64_t preemptions = 0;   ///< of workers, busy or not
  std::int64_t short_curves = 0;  ///< trials that came to the end of their curve before their `stop`
  bool reused_curves = false;
  std::map<std::string, std::vector<SpotMarket::Outage>> outages;  ///< by zone, until its end or its deadline
};

/// The settings, with `stop` no later than the end of the longest curve. Throws InputError.
Experiment fitted_to(const std::vector<Curve>& curves, Experiment settings);

/// Runs a whole experiment, from the Unix time `origin`. Networks, disks and the searcher take no time. The
/// settings must be fitted, and have a seed. Throws std::runtime_error if preemption lets no trial advance.
Replayed replay(const Experiment& settings, const std::vector<Curve>& curves, const Fleet& fleet,
                double origin, std::vector<core::Lesson> lessons);

}  // namespace ratchet::simulate
