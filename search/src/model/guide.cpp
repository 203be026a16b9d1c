#include "model/guide.hpp"

#include <algorithm>
#include <cmath>

#include "gp/fit.hpp"
#include "model/moves.hpp"
#include "model/spacing.hpp"
#include "model/surrogate.hpp"

namespace ratchet::search {
namespace {

constexpr std::size_t kMostToPredictFrom = 400;
constexpr std::size_t kMostToFitTo = 160;
constexpr int kTypicalDraws = 128;
constexpr std::size_t kMostCompared = 128;

/// Before any result, a source is trusted as if it had agreed this well on so many trials.
constexpr double kPriorAgreement = 0.7;
constexpr double kPriorTrials = 4;

// The share of trials that the sources choose rises from 0 at the least agreement to the most share. It has
// halved after `kHalfLife` trials.
constexpr double kLeastAgreement = 0.1;
constexpr double kMostShare = 0.7;
constexpr double kHalfLife = 45;

// Candidates lie around many of a source's best trials, and apart from tried ones. The very best config of
// one task is seldom that of another.
constexpr std::size_t kCandidates = 192;
constexpr std::size_t kLeaders = 48;
constexpr double kWidestStep = 0.5;
constexpr double kSpacing = 0.8;

double share_of_trials(double agreement, std::size_t trials) {
  if (trials == 0) return 1;
  const double age = static_cast<double>(trials) / kHalfLife;
  return std::min(kMostShare, 2 * (agreement - kLeastAgreement)) / (1 + age * age);
}

}  // namespace

/// Predicts a source's final losses.
class Guide::SourceModel {
 public:
  SourceModel(const Layout& layout, const Source& source)
      : is_known_(source.is_known), unknown_(features_of(layout, Point(layout.size(), kAbsent))) {
    const auto observe = [&, ranked = source.history.ranked()](std::size_t most) {
      return Observations::of(layout, ranked, source.history.last_iteration(), most);
    };
    const Observations some = observe(kMostToFitTo);
    if (some.losses.size() == 0) return;
    surrogate_.emplace(layout, observe(kMostToPredictFrom),
                       gp::fit(some.sites, some.losses, gp::prior_mode(some.sites)));
    Random random(0, Stream::guide, 0);
    gp::ArrayXd typical(kTypicalDraws);
    for (double& loss : typical) loss = predict(features_of(layout, layout.draw(random)));
    spread_ = std::max(std::sqrt((typical - typical.mean()).square().mean()), 1e-9);
  }

  /// Null if all of its losses are equal.
  const Surrogate* surrogate() const { return surrogate_ ? &*surrogate_ : nullptr; }

  /// In units of the spread between random configs. A parameter that the source lacks makes no difference.
  double predict(gp::VectorXd features) const {
    for (gp::Index feature = 0; feature < features.size(); ++feature) {
      if (!is_known_[feature]) features[feature] = unknown_[feature];
    }
    return surrogate_->process().mean(features) / spread_;
  }

  /// From -1 to 1: how far it puts pairs of these trials in their order. A pair counts by the difference that
  /// it predicts.
  double agreement(const Layout& layout, const std::vector<const History::Entry*>& ranked) const {
    const std::size_t stride = 1 + ranked.size() / kMostCompared;
    std::vector<double> predicted;
    for (std::size_t rank = 0; rank < ranked.size(); rank += stride)
      predicted.push_back(predict(features_of(layout, ranked[rank]->second)));
    double agreeing = 0;
    double all = 0;
    for (std::size_t worse = 0; worse < predicted.size(); ++worse) {
      for (std::size_t better = 0; better < worse; ++better) {
        agreeing += predicted[worse] - predicted[better];
        all += std::abs(predicted[worse] - predicted[better]);
      }
    }
    const double count = static_cast<double>(predicted.size());
    return (count * agreeing / std::max(all, 1e-9) + kPriorTrials * kPriorAgreement) / (count + kPriorTrials);
  }

 private:
  std::vector<bool> is_known_;
  gp::VectorXd unknown_;  ///< the features of a config that has no parameter
  std::optional<Surrogate> surrogate_;
  double spread_ = 1;
};

void Guide::add(const Layout& layout, const Observation& observation) {
  Source& source = sources_[observation.source];
  source.model.reset();
  source.is_known.resize(layout.varying().size());
  for (std::size_t feature = 0; feature < source.is_known.size(); ++feature) {
    if (observation.config.contains(layout.name(layout.varying()[feature]))) source.is_known[feature] = true;
  }
  const TrialId trial{std::ssize(source.history.records())};
  Random random(0, Stream::outside, static_cast<std::int64_t>(trial));
  source.history.start(trial, {}, record_of(layout, observation.config, random));
  for (Report report : observation.curve) {
    report.trial = trial;
    source.history.report(report);
  }
  if (const auto& end = observation.outcome)
    source.history.end({trial, end->ending, end->iteration, end->loss});
}

std::optional<Point> Guide::propose(const Layout& layout, const CriteriaHistories& own, Random& random) {
  if (sources_.empty()) return std::nullopt;
  const std::vector<const History::Entry*> ranked = own.ranked();
  std::vector<std::pair<const SourceModel*, double>> voices;
  double trust = 0;
  for (auto& [id, source] : sources_) {
    if (!source.model) source.model = std::make_shared<const SourceModel>(layout, source);
    if (source.model->surrogate() == nullptr) continue;
    const double agreement = source.model->agreement(layout, ranked);
    trust = std::max(trust, agreement);
    // The weights are drawn, so that each source leads now and then.
    const double luck = -std::log(1 - random.uniform());
    if (agreement > 0) voices.emplace_back(source.model.get(), std::pow(agreement * luck, 2) + 1e-12);
  }
  if (voices.empty() || random.uniform() >= share_of_trials(trust, own[0].records().size()))
    return std::nullopt;

  double total = 0;
  for (const auto& [model, weight] : voices) total += weight;
  const Spacing spacing(layout, own[0], own[0].records().empty() ? 0 : kSpacing, random);
  const gp::Index size = std::ssize(layout.varying());
  const gp::Box everywhere{gp::VectorXd::Zero(size), gp::VectorXd::Ones(size)};
  std::optional<Point> best;
  double lowest = std::numeric_limits<double>::infinity();
  for (std::size_t candidate = 0; candidate < kCandidates; ++candidate) {
    // The first candidates are the sources' own best configs.
    const Surrogate& from = *voices[candidate % voices.size()].first->surrogate();
    Point point = *from.ranking().front().point;
    if (candidate >= voices.size()) {
      const Point& leader = *from.ranking()[random.below(std::min(from.ranking().size(), kLeaders))].point;
      point = jiggled(layout, leader, kWidestStep * random.uniform(), from.lengths(), everywhere, random);
    }
    if (own[0].tried(point) || !layout.allows(point)) continue;
    const gp::VectorXd features = features_of(layout, point);
    double loss = -spacing.log_novelty(features);
    for (const auto& [model, weight] : voices) loss += weight / total * model->predict(features);
    if (loss >= lowest) continue;
    lowest = loss;
    best = std::move(point);
  }
  return best;
}

}  // namespace ratchet::search
