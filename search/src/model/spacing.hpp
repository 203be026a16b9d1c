#pragma once

#include "gp/kernel.hpp"
#include "model/criteria_histories.hpp"

namespace ratchet::search {

/// Whether different configs have had the same result in every criterion, for one config in a hundred or
/// more. A trainable that rounds or ignores its numbers has such plateaus.
bool has_plateaus(const CriteriaHistories& histories);

/// Keeps a new config away from the tried ones. Under noise or on a plateau, a config next to one would only
/// repeat it. A smooth kernel cannot say so, and would spend its trials on one spot. Configs that differ in a
/// choice are always far apart.
class Spacing {
 public:
  /// The distance to keep is `factor` times that from a random config to the nearest tried one.
  Spacing(const Layout& layout, const History& history, double factor, Random& random);

  /// The logarithm of the chance that a config with these features gives a new result.
  double log_novelty(const gp::VectorXd& features) const;

 private:
  gp::ArrayXd squared_distances(const gp::VectorXd& features, bool heeds_choices) const;

  std::vector<bool> is_choice_;  ///< by feature
  gp::MatrixXd tried_;           ///< features, one config a row
  double radius_ = 0;
};

}  // namespace ratchet::search
