#include "messages/objective.hpp"

#include <algorithm>
#include <cmath>

namespace ratchet {

std::optional<double> Objective::loss_of(const Metrics& metrics) const {
  const std::optional<double> value = metric.empty() ? std::nullopt : metrics.find(metric);
  if (!value) return std::nullopt;
  if (std::isnan(*value) || std::abs(*value) >= kDiverged) return kForever;
  return maximise ? -*value : *value;
}

Score Objective::score_of(const Progress& progress, bool is_complete) const {
  return {Score::of(by_last ? progress.last_loss : progress.best_loss).loss, by_last && !is_complete};
}

bool Objective::supersedes(const Score& later, const Score& earlier) const {
  return by_last || later.beats(earlier);
}

std::optional<double> Objective::value_of(const Score& score) const {
  if (!score.eligible()) return std::nullopt;
  return maximise ? -score.loss : score.loss;
}

double Objective::value_to_beat(const Score& score) const {
  const double loss = std::nextafter(std::min(score.loss, kDiverged), -kForever);
  return maximise ? -loss : loss;
}

void advance(Progress& progress, const Result& result) {
  progress.last = result;
  if (!result.loss) return;
  progress.last_loss = result.loss;
  if (progress.best_loss && !Score::of(result).beats(Score::of(progress.best_loss))) return;
  progress.best_loss = result.loss;
  progress.best_iteration = result.iteration;
}

}  // namespace ratchet
