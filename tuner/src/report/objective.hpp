#pragma once

#include <cmath>
#include <optional>

#include <ratchet/experiment.hpp>

#include "messages/progress.hpp"

namespace ratchet::report {

/// The objective that a loss stands for; none if the loss is infinite or missing.
inline std::optional<double> objective_of(const Experiment& settings, std::optional<double> loss) {
  if (!loss || !std::isfinite(*loss)) return std::nullopt;
  return settings.mode == Experiment::Mode::max ? -*loss : *loss;
}

/// A trial's best or last objective, as the experiment's `score` says.
inline std::optional<double> value_of(const Experiment& settings, const Progress& progress) {
  return objective_of(settings,
                      settings.score == Experiment::Score::best ? progress.best_loss : progress.last_loss);
}

}  // namespace ratchet::report
