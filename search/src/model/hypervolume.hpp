#pragma once

#include <span>
#include <vector>

#include "model/criterion_model.hpp"

namespace ratchet::search {

/// The expected gain in the volume that a front dominates, in the objectives' own units.
///
/// That gain is the integral, over the places that the front does not dominate yet, of the chance that a
/// trial will. It is summed along rays from a reference point, in steps that grow from where each ray leaves
/// the dominated volume. So it costs the same for any front and any number of objectives.
class HypervolumeGain {
 public:
  /// `points` are the losses of trials within the limits; there must be one. `typical` are those of ordinary
  /// configs, among which the reference point is put.
  HypervolumeGain(const std::vector<const CriterionModel*>& models,
                  const std::vector<std::vector<double>>& points,
                  const std::vector<std::vector<double>>& typical, Random& random);

  /// The logarithm of the gain, up to a constant, given a prediction from each model.
  double log_gain(std::span<const gp::Normal> predictions) const;

 private:
  Eigen::ArrayXXf places_;  ///< warped, one a row
  Eigen::ArrayXf log_weights_;
};

}  // namespace ratchet::search
