#include "model/spacing.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "model/knob.hpp"
#include "model/surrogate.hpp"

namespace ratchet::search {
namespace {

constexpr std::size_t kMostTried = 512;
constexpr int kProbes = 32;

/// The share of the completed configs whose result another config had before, in every criterion.
double share_of_ties(const CriteriaHistories& histories) {
  std::set<std::uint64_t> configs;
  std::set<std::vector<double>> results;
  for (const auto& [trial, record] : histories[0].records()) {
    if (!record.final_loss || !std::isfinite(*record.final_loss) || !configs.insert(hash_of(record.point)).second) continue;
    std::vector<double> result;
    for (std::size_t index = 0; index < histories.size(); ++index)
      result.push_back(histories[index].records().at(trial).final_loss.value_or(0));
    results.insert(std::move(result));
  }
  return configs.empty() ? 0 : 1 - static_cast<double>(results.size()) / static_cast<double>(configs.size());
}

}  // namespace

Spacing::Spacing(const Layout& layout, const CriteriaHistories& histories, bool is_exact, Random& random) {
  const double share = std::clamp((is_exact ? 0 : KNOB(U0, -0.5) + (1 - KNOB(U0, -0.5)) * random.uniform()) + KNOB(TIES, 60) * share_of_ties(histories), 0.0, 1.0);
  has_plateaus_ = KNOB(TIES, 60) * share_of_ties(histories) >= 1;
  if (share == 0) return;
  for (const std::size_t index : layout.varying()) is_choice_.push_back(layout.axis(index).categorical());
  const auto& records = histories[0].records();
  tried_.resize(static_cast<gp::Index>(std::min(records.size(), kMostTried)), std::ssize(is_choice_));
  auto entry = records.rbegin();
  for (gp::Index row = 0; row < tried_.rows(); ++row) tried_.row(row) = features_of(layout, entry++->second.point);
  // The scale is how far a random config is from the nearest tried one.
  double gap = 0;
  for (int probe = 0; probe < kProbes; ++probe)
    gap += std::sqrt(squared_distances(features_of(layout, layout.draw(random)), false).minCoeff()) / kProbes;
  radius_ = share * std::min(KNOB(GAP, 1.15) * gap, KNOB(RMAX, 9));
}

gp::ArrayXd Spacing::squared_distances(const gp::VectorXd& features, bool heeds_choices) const {
  gp::ArrayXd squares = gp::ArrayXd::Zero(tried_.rows());
  for (gp::Index feature = 0; feature < features.size(); ++feature) {
    if (heeds_choices || !is_choice_[static_cast<std::size_t>(feature)]) squares += gp::squared_gaps(tried_.col(feature), features[feature]);
  }
  return squares;
}

double Spacing::log_novelty(const gp::VectorXd& features) const {
  if (radius_ == 0) return 0;
  double sum = 0;
  for (const double square : gp::ArrayXd(squared_distances(features, true) / (radius_ * radius_))) {
    if (square < 3) sum += std::log(1e-12 - std::expm1(-square * square));
  }
  return sum;
}

}  // namespace ratchet::search
