#pragma once

#include <optional>
#include <string>
#include <vector>

#include <ratchet/experiment.hpp>

#include "simulate/world.hpp"

namespace ratchet::simulation {

enum class Fault {
  kill_worker,
  vanish_worker,
  notice_worker,
  notice_machine,  ///< the runners get it too
  notice_runner,
  crash_then_notice,  ///< the notice reaches a data loader first, so that the step throws
  evict,
  freeze_worker,
  partition,
  hang_up,
  fill_disk,
  kill_head,
  power_loss,
  freeze_head,
  interrupt,
  change_code,
  damage,
};

/// All that a seed decides in advance.
struct Scenario {
  explicit Scenario(std::uint64_t seed);

  Experiment settings;
  /// The same command with larger limits, given at some restart or once the experiment has finished.
  std::optional<Experiment> extended;
  bool retry_failed = false;  ///< goes with `extended`
  std::vector<msg::Machine> machines;
  std::string sick_host;  ///< every trial fails there as it starts; empty if there is none

  struct Trainable {
    simulate::Workload::Traits traits;
    Seconds step = 1;
    Seconds setup = 0;
    Seconds save = 0;
    std::int64_t objective_every = 1;
    double broken_trials = 0;  ///< the share that crash, hang, diverge, are infeasible or lack the objective
    double flakiness = 0;      ///< the chance that any hook throws
    double done = 0;           ///< the chance that a result says `done`
  } trainable;

  // The longest that these take.
  Seconds frame = 0;
  Seconds disk = 0;
  Seconds transfer = 0;
  Seconds thought = 0;

  /// Only some kinds strike in one scenario, so that rare combinations are not drowned out.
  std::vector<Fault> faults;
  std::int64_t fault_count = 0;
  double fault_chance = 0;   ///< after each event
  double frame_trouble = 0;  ///< the chance that a frame is dropped, repeated or late

  /// Of `ratchet set` and `ratchet trial`.
  std::int64_t request_count = 0;

  bool is_steered() const { return request_count > 0; }
  bool saves() const;
  std::string describe() const;
};

/// `stop.training_iteration`, which every scenario has.
std::int64_t last_iteration(const Experiment& settings);

}  // namespace ratchet::simulation
