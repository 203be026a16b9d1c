#include "model/spacing.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "model/features.hpp"

namespace ratchet::search {
namespace {

constexpr std::size_t kMostTried = 512;
constexpr int kProbes = 32;

}  // namespace

bool has_plateaus(const CriteriaHistories& histories) {
  std::set<std::uint64_t> configs;
  std::set<std::vector<double>> results;
  for (const auto& [trial, record] : histories[0].records()) {
    if (!record.final_loss || !std::isfinite(*record.final_loss) || !record.outside.empty() ||
        !configs.insert(hash_of(record.point)).second)
      continue;
    std::vector<double> result;
    for (std::size_t index = 0; index < histories.size(); ++index)
      result.push_back(histories[index].records().at(trial).final_loss.value_or(0));
    results.insert(std::move(result));
  }
  return !configs.empty() && 100 * (configs.size() - results.size()) >= configs.size();
}

Spacing::Spacing(const Layout& layout, const History& history, double factor, Random& random) {
  if (factor == 0) return;
  for (const std::size_t index : layout.varying()) is_choice_.push_back(layout.axis(index).categorical());
  const auto& records = history.records();
  tried_.resize(static_cast<gp::Index>(std::min(records.size(), kMostTried)), std::ssize(is_choice_));
  auto entry = records.rbegin();
  for (gp::Index row = 0; row < tried_.rows(); ++row) tried_.row(row) = features_of(layout, entry++->second);
  for (int probe = 0; probe < kProbes; ++probe)
    radius_ += factor *
               std::sqrt(squared_distances(features_of(layout, layout.draw(random)), false).minCoeff()) /
               kProbes;
}

gp::ArrayXd Spacing::squared_distances(const gp::VectorXd& features, bool heeds_choices) const {
  gp::ArrayXd squares = gp::ArrayXd::Zero(tried_.rows());
  for (gp::Index feature = 0; feature < features.size(); ++feature) {
    if (heeds_choices || !is_choice_[static_cast<std::size_t>(feature)])
      squares += gp::squared_gaps(tried_.col(feature), features[feature]);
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
