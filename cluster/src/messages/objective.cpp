#include "messages/objective.hpp"

#include <algorithm>
#include <cmath>

namespace ratchet {
namespace {

double loss_from(std::optional<double> value, bool maximise) {
  if (!value || std::isnan(*value) || std::abs(*value) >= Objective::kDiverged) return kForever;
  return maximise ? -*value : *value;
}

std::optional<double> value_in(const Result& result, const Metrics& metrics, const std::string& name) {
  if (name == "training_iteration") return static_cast<double>(result.iteration);
  if (name == "time_this_iter_s") return result.seconds;
  if (name == "time_total_s") return result.total_seconds;
  return metrics.find(name);
}

/// As a share of the bound, so that the excesses over different limits can be added.
double excess_over(double loss, double bound) { return (loss - bound) / (bound == 0 ? 1 : std::abs(bound)); }

/// Returns whether any of them has fallen.
bool lower(Criteria& lows, double loss, const Criteria& criteria) {
  std::vector<double> losses = criteria.losses(loss);
  double violation = criteria.violation();
  if (lows.further_losses().size() == losses.size() && lows.excesses().size() == 1) {
    std::ranges::transform(losses, lows.further_losses(), losses.begin(), std::ranges::min);
    violation = std::min(violation, lows.excesses().front());
  }
  const Criteria before = std::exchange(lows, Criteria(std::move(losses), {violation}));
  return before != lows;
}

}  // namespace

std::pair<std::size_t, std::size_t> Objective::criteria_sizes() const {
  std::size_t excesses = 0;
  for (const setting::Limit& limit : limits) excesses += (limit.at_most ? 1 : 0) + (limit.at_least ? 1 : 0);
  return {further.size(), excesses};
}

std::vector<std::string> Objective::metrics() const {
  std::vector<std::string> names;
  if (!metric.empty()) names.push_back(metric);
  for (const Further& one : further) names.push_back(one.metric);
  for (const setting::Limit& limit : limits) {
    if (std::ranges::count(names, limit.metric) == 0) names.push_back(limit.metric);
  }
  return names;
}

std::optional<double> Objective::loss_of(const Metrics& metrics) const {
  const std::optional<double> value = metric.empty() ? std::nullopt : metrics.find(metric);
  return value ? std::optional(loss_from(value, maximise)) : std::nullopt;
}

void Objective::reassess(Result& result) const {
  result.criteria = {};
  assess(result, Metrics::from_json(result.metrics));
}

void Objective::assess(Result& result, const Metrics& metrics) const {
  result.loss = loss_of(metrics);
  if (!result.loss || !has_criteria()) return;
  std::vector<double> losses;
  losses.reserve(further.size());
  for (const Further& one : further)
    losses.push_back(loss_from(value_in(result, metrics, one.metric), one.maximise));
  std::vector<double> excesses;
  for (const auto& [name, at_most, at_least] : limits) {
    const std::optional<double> value = value_in(result, metrics, name);
    const bool is_known = value && std::isfinite(*value);
    if (at_most) excesses.push_back(is_known ? excess_over(*value, *at_most) : kForever);
    if (at_least) excesses.push_back(is_known ? excess_over(-*value, -*at_least) : kForever);
  }
  result.criteria = Criteria(std::move(losses), std::move(excesses));
}

Score Objective::score_of(const Progress& progress, bool is_complete) const {
  Score score = by_last ? Score::of(progress.last_loss, progress.last_criteria) : Score::best_of(progress);
  score.is_cut_short = by_last && !is_complete;
  return score;
}

std::pair<double, Criteria> told_of(const Score& score, const Progress& progress) {
  if (score.eligible()) return {score.loss, score.criteria};
  return {progress.last_loss.value_or(kForever), progress.last_criteria};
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

std::tuple<bool, std::ptrdiff_t, double, double> distance_from_eligible(double loss,
                                                                        const Criteria& criteria) {
  return {loss == kForever, std::ranges::count(criteria.further_losses(), kForever), criteria.violation(),
          loss};
}

void advance(Progress& progress, const Result& result) {
  progress.last = result;
  if (!result.loss) return;
  progress.last_loss = result.loss;
  progress.last_criteria = result.criteria;
  if (!result.criteria.empty() && lower(progress.lows, *result.loss, result.criteria))
    progress.gained_at = result.iteration;
  const Score best = Score::best_of(progress);
  const bool is_best =
      !progress.best_loss || Score::of(result).beats(best) ||
      (!best.eligible() && distance_from_eligible(*result.loss, result.criteria) <
                               distance_from_eligible(*progress.best_loss, progress.best_criteria));
  if (!is_best) return;
  progress.best_loss = result.loss;
  progress.best_criteria = result.criteria;
  progress.best_iteration = progress.gained_at = result.iteration;
}

}  // namespace ratchet
