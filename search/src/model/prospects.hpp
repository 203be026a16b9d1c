#pragma once

#include <optional>
#include <vector>

#include "model/criteria_histories.hpp"
#include "model/hypervolume.hpp"
#include "model/spacing.hpp"

namespace ratchet::search {

/// One for each history, or none where all values are equal. There must be at least one.
using CriterionModels = std::vector<std::optional<CriterionModel>>;

/// What an untried config promises when there are several objectives, limits or noise: its expected gain in
/// the front's hypervolume, times its chances of being within the limits and of giving a new result. With one
/// objective that gain is the expected improvement.
class Prospects {
 public:
  /// The arguments must outlive this object.
  Prospects(const Layout& layout, const CriteriaHistories& histories, const CriterionModels& models,
            Random& random);

  /// The logarithm of that, for each row of features.
  std::vector<double> of(const gp::MatrixXd& features) const;

  /// The best trials so far; there is at least one.
  const std::vector<const Point*>& leaders() const { return leaders_; }
  /// The length scales of one of the models.
  const gp::ArrayXd& any_lengths(Random& random) const;
  /// Whether both noise and plateaus hide fine detail, so that a careful search would only follow the model's
  /// errors.
  bool is_blurred() const { return is_noisy_ && has_plateaus_; }

 private:
  using Losses = std::vector<double>;

  double spacing_factor(bool is_exact, Random& random) const;
  double value_of(std::size_t criterion, const CriterionModel& model, const History::Entry& entry) const;
  std::vector<Losses> survey();
  std::vector<Losses> typical_losses(Random& random) const;
  double deviation_of(const CriterionModel& model, double predicted) const;

  const Layout& layout_;
  const CriteriaHistories& histories_;
  const CriterionModels& models_;
  bool is_noisy_;
  bool has_plateaus_;
  Spacing spacing_;
  std::vector<const CriterionModel*> objectives_;
  std::vector<const CriterionModel*> limits_;
  std::vector<const Point*> leaders_;
  // Neither is set until some trial is within the limits. Till then, only the chance of that counts.
  std::optional<double> to_beat_;
  std::optional<HypervolumeGain> hypervolume_;
};

}  // namespace ratchet::search
