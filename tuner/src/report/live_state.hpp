#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/records.hpp"
#include "report/names.hpp"

namespace ratchet::report {

struct LiveTrial {
  TrialId id{};
  core::TrialState state = core::TrialState::pending;
  std::string config;  ///< JSON
  std::int64_t iteration = 0;
  std::optional<std::int64_t> checkpoint_iteration;
  std::string value;  ///< of the objectives, as text
  std::string worker;
  std::int64_t preemptions = 0;
};

/// A running experiment at a glance.
struct LiveState {
  static constexpr std::size_t kRunningShown = 10;
  static constexpr std::size_t kBestShown = 5;

  std::string name;
  std::string metric;
  bool maximise = false;
  TrialCounts counts{};
  std::optional<std::int64_t> total_trials;
  std::optional<double> fraction_done;  ///< 0 to 1
  double fraction_done_at_start = 0;    ///< of this run
  Seconds elapsed = 0;                  ///< in all runs
  Seconds elapsed_this_run = 0;
  std::int64_t workers = 0;
  std::int64_t preemptions = 0;
  std::int64_t steps_repeated = 0;
  std::vector<LiveTrial> running;
  std::vector<LiveTrial> best;  ///< best first
  bool is_front = false;        ///< `best` is spread over the front of several objectives

  std::int64_t& count(core::TrialState state) { return counts.at(static_cast<std::size_t>(state)); }
};

}  // namespace ratchet::report
