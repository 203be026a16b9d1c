#pragma once

#include "gp/kernel.hpp"
#include "model/criteria_histories.hpp"

namespace ratchet::search {

/// Keeps a new config away from the tried ones, as far as a config next to one would only repeat it.
///
/// That is so where noise hides small differences, and where a trainable rounds or ignores its numbers. A
/// model with a smooth kernel cannot say so, and would spend its trials on one spot. So each suggestion draws
/// how far it keeps away: often not at all, and the further the more results have come twice. Configs that
/// differ in a choice are always far apart.
class Spacing {
 public:
  /// If the models find that every criterion `is_exact`, it keeps away only for results that have come twice.
  Spacing(const Layout& layout, const CriteriaHistories& histories, bool is_exact, Random& random);

  /// Whether results come twice so often that every suggestion keeps its full distance.
  bool has_plateaus() const { return has_plateaus_; }

  /// The logarithm of the chance that a config with these features gives a new result.
  double log_novelty(const gp::VectorXd& features) const;

 private:
  gp::ArrayXd squared_distances(const gp::VectorXd& features, bool heeds_choices) const;

  std::vector<bool> is_choice_;  ///< by feature
  gp::MatrixXd tried_;           ///< features, one config a row
  double radius_ = 0;
  bool has_plateaus_ = false;
};

}  // namespace ratchet::search
