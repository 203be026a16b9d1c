#include "model/prospects.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "gp/improvement.hpp"

namespace ratchet::search {
namespace {

constexpr std::size_t kMostTrials = 512;
constexpr int kTypicalDraws = 48;

double log_chance_below(const gp::Normal& prediction, double threshold) {
  const double score = (threshold - prediction.mean) / prediction.deviation;
  return score > -25 ? std::log(std::erfc(-score / std::numbers::sqrt2) / 2) : -score * score / 2 - 4;
}

/// A model is least sure at the ends of the ranges, and noise keeps it so. Unchecked, it would spend most
/// trials in the corners.
double log_centrality(const Layout& layout, const gp::VectorXd& features) {
  constexpr double kWeight = 0.3;
  double sum = 0;
  for (gp::Index feature = 0; feature < features.size(); ++feature) {
    const double x = features[feature];
    if (layout.axis(layout.varying()[static_cast<std::size_t>(feature)]).categorical()) continue;
    sum += kWeight * std::log(0.05 + (x >= 0 && x <= 1 ? x * (1 - x) : 1.0 / 6));
  }
  return sum;
}

/// A model that takes nearly all differences for noise has learnt little but luck. Following its means would
/// crowd the trials around a few lucky runs, so its doubt then counts for far more.
double boldness_under_noise(const Surrogate& surrogate) {
  return 0.9 + 6 * std::pow(std::min(surrogate.noise_share(), 1.0), 5);
}

bool are_exact(const CriterionModels& models) {
  return std::ranges::all_of(models, [](const auto& model) { return !model || model->is_exact(); });
}

}  // namespace

Prospects::Prospects(const Layout& layout, const CriteriaHistories& histories, const CriterionModels& models,
                     Random& random)
    : layout_(layout),
      histories_(histories),
      models_(models),
      is_noisy_(histories[0].is_noisy()),
      has_plateaus_(has_plateaus(histories)),
      spacing_(layout, histories[0], spacing_factor(are_exact(models), random), random) {
  for (std::size_t index = 0; index < models.size(); ++index) {
    if (const auto& model = models[index])
      (index < histories.objectives() ? objectives_ : limits_).push_back(&*model);
  }
  const std::vector<Losses> within = survey();
  if (within.empty() || objectives_.empty()) return;
  if (objectives_.size() == 1) {
    to_beat_ = objectives_.front()->warped(std::ranges::min(within).front());
  } else {
    // An exact model soon keeps to the front, so its trials say little about ordinary configs.
    hypervolume_.emplace(objectives_, within, are_exact(models) ? typical_losses(random) : within, random);
  }
}

// Without plateaus it is drawn, so that some suggestions still refine a good config.
double Prospects::spacing_factor(bool is_exact, Random& random) const {
  return (has_plateaus_ ? 1 : is_exact ? 0 : random.uniform()) * (is_noisy_ ? 1.15 : 0.9);
}

/// A trial's value is the one that it has ended with, or else the one that is expected of it. With repeats
/// only a config's mean counts, and its best run is mostly luck.
double Prospects::value_of(std::size_t criterion, const CriterionModel& model,
                           const History::Entry& entry) const {
  const Record& record = histories_[criterion].records().at(entry.first);
  const bool wants_mean = is_noisy_ && criterion < histories_.objectives();
  if (record.final_loss && !(wants_mean && std::isfinite(*record.final_loss))) return *record.final_loss;
  const gp::VectorXd features = features_of(layout_, record);
  if (record.final_loss) return model.unwarped(model.surrogate().process().mean(features));
  return model.unwarped(
      model.surrogate().process().mean_of(features, static_cast<std::int64_t>(entry.first)));
}

/// Finds the leaders, and returns the losses of the trials that are within the limits.
std::vector<Prospects::Losses> Prospects::survey() {
  std::vector<const History::Entry*> trials = histories_.ranked();
  trials.resize(std::min(trials.size(), kMostTrials));
  for (const History::Entry& entry : histories_[0].records()) {
    if (entry.second.busy() && !entry.second.has_loss()) trials.push_back(&entry);
  }
  std::vector<Merit> merits;
  std::vector<Losses> within;
  for (const History::Entry* entry : trials) {
    Merit& merit = merits.emplace_back();
    for (std::size_t index = 0; index < models_.size(); ++index) {
      const auto& model = models_[index];
      if (model && index < histories_.objectives()) merit.losses.push_back(value_of(index, *model, *entry));
      if (model && index >= histories_.objectives())
        merit.violation += std::max(value_of(index, *model, *entry), 0.0);
    }
    if (merit.losses.empty()) merit.losses.push_back(0);
    const auto is_finite = [](double loss) { return std::isfinite(loss); };
    const bool has_failed = entry->second.has_loss() && !is_finite(entry->second.loss());
    if (merit.violation == 0 && !has_failed && std::ranges::all_of(merit.losses, is_finite))
      within.push_back(merit.losses);
  }
  const std::vector<double> places = places_within_limits(merits);
  const double few = objectives_.size() > 1 ? std::max(8.0, 0.25 * static_cast<double>(trials.size())) : 4;
  const double last = std::max(few, std::ranges::min(places));
  for (std::size_t index = 0; index < trials.size(); ++index) {
    if (places[index] <= last) leaders_.push_back(&trials[index]->second.point);
  }
  return within;
}

std::vector<Prospects::Losses> Prospects::typical_losses(Random& random) const {
  std::vector<Losses> typical(kTypicalDraws);
  for (Losses& losses : typical) {
    const gp::VectorXd features = features_of(layout_, layout_.draw(random));
    for (const CriterionModel* model : objectives_)
      losses.push_back(model->unwarped(model->surrogate().process().mean(features)));
  }
  return typical;
}

const gp::ArrayXd& Prospects::any_lengths(Random& random) const {
  const std::size_t pick = random.below(objectives_.size() + limits_.size());
  return (pick < objectives_.size() ? objectives_[pick] : limits_[pick - objectives_.size()])
      ->surrogate()
      .lengths();
}

// A single run's luck counts, since its model is kept. With repeats only the mean does. Configs that come
// twice make a model too sure of itself, so doubt then counts for more.
double Prospects::deviation_of(const CriterionModel& model, double predicted) const {
  const double luck = is_noisy_ ? 0 : model.surrogate().process().noise_variance();
  const double boldness = model.is_exact() ? 1
                          : is_noisy_      ? boldness_under_noise(model.surrogate())
                          : has_plateaus_  ? 1.4
                                           : 0.8;
  return boldness * std::sqrt(predicted * predicted + luck);
}

std::vector<double> Prospects::of(const gp::MatrixXd& features) const {
  std::vector<double> scores(features.rows());
  for (gp::Index row = 0; row < features.rows(); ++row) scores[row] = spacing_.log_novelty(features.row(row));
  for (gp::Index row = 0; is_noisy_ && row < features.rows(); ++row)
    scores[row] += log_centrality(layout_, features.row(row));
  for (const CriterionModel* limit : limits_) {
    const std::vector<gp::Normal> predictions = limit->surrogate().process().predict(features);
    const double threshold = limit->threshold(0);
    for (std::size_t row = 0; row < scores.size(); ++row)
      scores[row] += log_chance_below(predictions[row], threshold);
  }
  if (!to_beat_ && !hypervolume_) return scores;
  std::vector<std::vector<gp::Normal>> rows(scores.size());
  for (const CriterionModel* objective : objectives_) {
    const std::vector<gp::Normal> predictions = objective->surrogate().process().predict(features);
    for (std::size_t row = 0; row < scores.size(); ++row)
      rows[row].push_back({predictions[row].mean, deviation_of(*objective, predictions[row].deviation)});
  }
  for (std::size_t row = 0; row < scores.size(); ++row) {
    if (hypervolume_) scores[row] += hypervolume_->log_gain(rows[row]);
    if (to_beat_)
      scores[row] += gp::log_improvement(rows[row][0].mean, rows[row][0].deviation, *to_beat_).value;
  }
  return scores;
}

}  // namespace ratchet::search
