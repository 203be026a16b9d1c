#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "gp/process.hpp"
#include "model/features.hpp"

namespace ratchet::search {

/// The lag (see gp/kernel.hpp) of an iteration, when training ends at `last`. Close ones share a value.
double lag_of(std::int64_t iteration, std::int64_t last);

enum class Modelling : std::uint8_t {
  precise,         ///< for one objective that may well be exact
  rough,           ///< it expects noise, and effects that add up
  rough_by_ranks,  ///< the same, and only the order of the losses counts
};

/// A history, as data for the Gaussian process.
struct Observations {
  std::vector<const History::Entry*> trials;
  gp::Sites sites;
  gp::ArrayXd losses;            ///< standardised; empty if all are equal
  std::vector<double> reported;  ///< the same, as trials gave them
  bool all_final = true;

  /// Of more than about `most` losses, it takes those of the best trials and of a sample of the others.
  /// Only their ranks count if some are not final.
  static Observations of(const Layout& layout, const std::vector<const History::Entry*>& ranked,
                         std::int64_t last, std::size_t most, Modelling how = Modelling::precise);
};

/// A trial's point, and the final loss that is predicted there.
struct Rated {
  double loss = 0;
  const Point* point = nullptr;
};

/// A prediction of final losses, after warping, that takes running trials into account.
class Surrogate {
 public:
  /// There must be losses.
  Surrogate(const Layout& layout, const Observations& observations, const gp::VectorXd& hyperparameters);

  const gp::Process& process() const { return process_; }
  /// The observed and the assumed trials, best first.
  const std::vector<Rated>& ranking() const { return ranking_; }
  /// Of the observed losses.
  double lowest() const { return lowest_; }
  double spread() const { return spread_; }
  /// How much of the values' variance it takes for noise.
  double noise_share() const { return process().noise_variance() / (spread_ * spread_); }
  const gp::ArrayXd& lengths() const { return lengths_; }

  /// Takes the trials that are training to end as predicted, so that no other is sent to the same place.
  /// It takes the newest `most` of them.
  void assume_busy(const Layout& layout, const History& history, int most = 256);
  void assume(const Layout& layout, const Point& point) { process_.assume(features_of(layout, point)); }

 private:
  Surrogate(const Layout& layout, const Observations& observations, const gp::VectorXd& hyperparameters,
            const gp::VectorXd& values);

  gp::Process process_;
  gp::ArrayXd lengths_;
  double lowest_;
  double spread_;
  std::vector<Rated> ranking_;
};

}  // namespace ratchet::search
