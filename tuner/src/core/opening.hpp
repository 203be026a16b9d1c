#pragma once

#include <optional>
#include <string>

#include <ratchet/experiment.hpp>

#include "core/writes.hpp"

namespace ratchet::core {

/// All that is needed to run an experiment, new or resumed.
struct Opening {
  ExperimentId id{};    ///< random
  Experiment settings;  ///< with a seed
  std::optional<Contents> files;
  Stored stored;                       ///< its open requests may include some that are not committed yet
  std::optional<Experiment> previous;  ///< the settings under which `stored` was written
  std::string job;                     ///< its `Program::job`
  std::string refusal;                 ///< if not empty, the experiment fails at once for this reason
  std::string remark;                  ///< a warning about the revision with which it goes on
  bool relearns = false;               ///< some trials of `stored` have just been marked as outdated
};

}  // namespace ratchet::core
