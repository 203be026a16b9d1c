#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <ratchet/experiment.hpp>

#include "messages/ids.hpp"
#include "validate/comparison.hpp"

namespace ratchet::validate {

/// From best to worst. Those after `reproduced` fail the validation.
enum class Fitness {
  not_compared,  ///< there is nothing to restore, or the config is infeasible
  reproduced,
  not_deterministic,
  not_saved,
  not_restored,  ///< a script starts again, whatever its folder holds
  state_lost,
  failed,
};

struct CheckpointCost {
  std::uintmax_t bytes = 0;
  std::int64_t files = 0;
  Seconds save = 0;
  Seconds restore = 0;  ///< from starting a process until `load` returns
};

/// What was found for one config.
struct Check {
  Config config;
  Fitness verdict = Fitness::not_compared;
  std::string reason;  ///< for `not_compared` and `failed`
  std::int64_t saved_at = 0;
  std::int64_t steps_compared = 0;
  std::vector<std::int64_t> iterations;  ///< of those steps
  std::vector<Difference> differences;
  std::optional<Seconds> step;  ///< the mean
  std::optional<CheckpointCost> checkpoint;
  std::vector<std::string> warnings;
  std::vector<std::string> findings;  ///< of a script: its habit, and what each pattern matched
};

struct Options {
  std::int64_t configs = 3;
  std::int64_t steps = 3;  ///< to compare after the save
};

struct Interrupted {
  int signal = 0;
};

/// Tries the experiment's trainable or script on a few configs: steps, saves, steps on, and takes the same
/// steps again after `load` in a fresh process. It stops at the first config that fails, and leaves nothing
/// behind. Throws Interrupted on SIGINT or SIGTERM.
void validate(Experiment experiment, const Options& options,
              const std::function<void(const Check&)>& on_check);

}  // namespace ratchet::validate
