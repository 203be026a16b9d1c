#include "model/tradeoff.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "model/acquisition.hpp"
#include "model/hypervolume.hpp"
#include "model/knob.hpp"
#include "model/moves.hpp"
#include "model/spacing.hpp"

namespace ratchet::search {
namespace {

constexpr std::size_t kDraws = 96;
constexpr std::size_t kMostTrials = 512;
constexpr int kRounds = 4;
constexpr std::size_t kClimbers = 3;
constexpr int kStepsPerClimber = 12;

double log_chance_below(const gp::Normal& prediction, double threshold) {
  const double score = (threshold - prediction.mean) / prediction.deviation;
  return score > -25 ? std::log(std::erfc(-score / std::numbers::sqrt2) / 2) : -score * score / 2 - 4;
}

class TradeoffSearch {
 public:
  TradeoffSearch(const Layout& layout, const CriteriaHistories& histories,
                 const std::vector<std::optional<CriterionModel>>& models, Random& random)
      : layout_(layout), histories_(histories), models_(models), random_(random), spacing_(layout, histories, std::ranges::all_of(models, [](const auto& model) { return !model || model->is_exact(); }), random) {
    for (std::size_t index = 0; index < models.size(); ++index) {
      if (const auto& model = models[index])
        (index < histories.objectives() ? objectives_ : limits_).push_back(&*model);
    }
    const std::vector<std::vector<double>> within = survey();
    if (within.empty() || objectives_.empty()) return;
    if (objectives_.size() == 1) {
      to_beat_ = objectives_.front()->warped(std::ranges::min(within).front());
    } else {
      std::vector<std::vector<double>> typical;
      for (int i = 0; i < 48; ++i) {
        const gp::VectorXd x = features_of(layout, layout.draw(random));
        auto& row = typical.emplace_back();
        for (const auto* model : objectives_)
          row.push_back(model->unwarped(model->surrogate().process().mean(x)));
      }
      hypervolume_.emplace(objectives_, within, KNOB(TYP, 1) ? typical : within, random);
    }
  }

  std::optional<Point> run() const {
    std::vector<Point> points;
    for (std::size_t draw = 0; draw < KNOB(DRAWS, 96); ++draw) {
      points.push_back(layout_.draw(random_));
      if (KNOB(LOCAL, 0) || !spacing_.has_plateaus())
        points.push_back(
            step_from(*leaders_[random_.below(leaders_.size())], 0.3 * std::exp(-3 * random_.uniform())));
    }
    std::vector<Scored> climbers = best_of(std::move(points), {});
    for (int round = 0; round < (spacing_.has_plateaus() ? KNOB(ROUNDS, 2) : 4); ++round) {
      points = round % 2 == 0 ? neighbours(layout_, climbers.front().point, random_) : std::vector<Point>();
      for (const Scored& climber : climbers) {
        for (int step = 0; step < kStepsPerClimber; ++step)
          points.push_back(step_from(climber.point, 0.2 * std::exp(-round * 0.6 - 2 * random_.uniform())));
      }
      climbers = best_of(std::move(points), std::move(climbers));
    }
    return climbers.front().untried();
  }

 private:
  /// A trial's value is the one that it has ended with, or else the one that is expected of it.
  double value_of(std::size_t criterion, const CriterionModel& model, const History::Entry& entry) const {
    const Record& record = histories_[criterion].records().at(entry.first);
    if (record.final_loss && KNOB(ACTUAL, 1)) return *record.final_loss;
    const gp::VectorXd features = features_of(layout_, record.point);
    return model.unwarped(KNOB(ACTUAL, 1) ? model.surrogate().process().mean_of(
                                                features, static_cast<std::int64_t>(entry.first))
                                          : model.surrogate().process().mean(features));
  }

  /// Finds the leaders, and returns the losses of the trials that are within the limits.
  std::vector<std::vector<double>> survey() {
    std::vector<const History::Entry*> trials = histories_.ranked();
    trials.resize(std::min(trials.size(), kMostTrials));
    for (const History::Entry& entry : histories_[0].records()) {
      if (entry.second.busy() && !entry.second.has_loss()) trials.push_back(&entry);
    }
    std::vector<Merit> merits;
    std::vector<std::vector<double>> within;
    for (const History::Entry* entry : trials) {
      Merit& merit = merits.emplace_back();
      for (std::size_t index = 0; index < models_.size(); ++index) {
        const auto& model = models_[index];
        if (model && index < histories_.objectives()) merit.losses.push_back(value_of(index, *model, *entry));
        if (model && index >= histories_.objectives())
          merit.violation += std::max(value_of(index, *model, *entry), 0.0);
      }
      if (merit.losses.empty()) merit.losses.push_back(0);
      if (merit.violation == 0 &&
          std::ranges::all_of(merit.losses, [](double loss) { return std::isfinite(loss); }))
        within.push_back(merit.losses);
    }
    const std::vector<double> places = places_within_limits(merits);
    const double last =
        std::max(std::ranges::min(places),
                 objectives_.size() > 1 ? std::max(8.0, 0.25 * static_cast<double>(trials.size())) : 4.0);
    for (std::size_t index = 0; index < trials.size(); ++index) {
      if (places[index] <= last) leaders_.push_back(&trials[index]->second.point);
    }
    return within;
  }

  Point step_from(const Point& point, double scale) const {
    const std::size_t pick = random_.below(objectives_.size() + limits_.size());
    const gp::ArrayXd& lengths =
        (pick < objectives_.size() ? objectives_[pick] : limits_[pick - objectives_.size()])
            ->surrogate()
            .lengths();
    return jiggled(layout_, point, scale, lengths,
                   {gp::VectorXd::Zero(lengths.size()), gp::VectorXd::Ones(lengths.size())}, random_);
  }

  /// The best few of these points and of those that are `known`.
  std::vector<Scored> best_of(std::vector<Point> points, std::vector<Scored> known) const {
    const auto is_barred = [&](const Point& point) {
      return histories_[0].tried(point) || !layout_.allows(point);
    };
    if (known.empty()) known.push_back({points.front()});
    std::erase_if(points, is_barred);
    gp::MatrixXd features(points.size(), layout_.varying().size());
    for (gp::Index row = 0; row < features.rows(); ++row)
      features.row(row) = features_of(layout_, points[row]);
    const std::vector<double> scores = score(features);
    for (std::size_t row = 0; row < points.size(); ++row)
      known.push_back({std::move(points[row]), scores[row]});
    std::ranges::stable_sort(known, std::greater{}, &Scored::score);
    known.erase(std::ranges::unique(known, {}, &Scored::score).begin(), known.end());
    known.resize(std::min(known.size(), kClimbers));
    return known;
  }

  std::vector<double> score(const gp::MatrixXd& features) const {
    std::vector<double> scores(features.rows());
    for (gp::Index row = 0; row < features.rows(); ++row) scores[row] = spacing_.log_novelty(features.row(row));
    for (const CriterionModel* limit : limits_) {
      const std::vector<gp::Normal> predictions = limit->surrogate().process().predict(features);
      const double threshold = limit->threshold(0);
      for (std::size_t row = 0; row < scores.size(); ++row)
        scores[row] += KNOB(POF, 1) * log_chance_below(predictions[row], threshold);
    }
    if (!to_beat_ && !hypervolume_) return scores;
    std::vector<std::vector<gp::Normal>> rows(scores.size());
    for (const CriterionModel* objective : objectives_) {
      const std::vector<gp::Normal> predictions = objective->surrogate().process().predict(features);
      for (std::size_t row = 0; row < scores.size(); ++row)
        rows[row].push_back(
            {predictions[row].mean,
             KNOB(BOLD, 1.5) * std::sqrt(std::pow(predictions[row].deviation, 2) +
                                       KNOB(WN, 0) * objective->surrogate().process().noise_variance())});
    }
    for (std::size_t row = 0; row < scores.size(); ++row) {
      if (hypervolume_) scores[row] += hypervolume_->log_gain(rows[row]);
      if (to_beat_)
        scores[row] += gp::log_improvement(rows[row][0].mean, rows[row][0].deviation, *to_beat_).value;
    }
    return scores;
  }

  const Layout& layout_;
  const CriteriaHistories& histories_;
  const std::vector<std::optional<CriterionModel>>& models_;
  Random& random_;
  Spacing spacing_;
  std::vector<const CriterionModel*> objectives_;
  std::vector<const CriterionModel*> limits_;
  std::vector<const Point*> leaders_;
  // Neither is set until some trial is within the limits. Till then, only the chance of that counts.
  std::optional<double> to_beat_;
  std::optional<HypervolumeGain> hypervolume_;
};

}  // namespace

std::optional<Point> best_tradeoff(const Layout& layout, const CriteriaHistories& histories,
                                   const std::vector<std::optional<CriterionModel>>& models, Random& random) {
  return TradeoffSearch(layout, histories, models, random).run();
}

}  // namespace ratchet::search
