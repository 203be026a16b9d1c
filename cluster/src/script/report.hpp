#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include <ratchet/metrics.hpp>

#include "script/moment.hpp"

namespace ratchet::script {

inline constexpr std::string_view kLabelName = "training_iteration";

/// One result of a script.
struct Reading {
  Metrics metrics;
  std::optional<double> label;  ///< the script's own number for it
  Moment at;
  bool amends = false;           ///< it is no result, but has further metrics for the last one
  bool may_sum_up = false;       ///< a function has returned it, so it may only repeat the trial's best
  bool knows_iteration = false;  ///< the script has called `ratchet.iteration()`
  bool is_only_save = false;     ///< it is no result, but says that a save inside an iteration is whole
  std::string line;              ///< the start of the line that printed it, unless that was redrawn
  std::string value;             ///< the objective, as it was printed
};

/// A script can be read in two ways, and the answer depends on which is right. This stops the whole run.
class Ambiguity : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace ratchet::script
