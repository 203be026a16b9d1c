#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <ratchet/metrics.hpp>
#include <ratchet/setting_types.hpp>

#include "messages/progress.hpp"

// The one place that says what a result is worth. The head, its workers and every report ask here, so they
// always agree. Searchers and schedulers are handed the losses that are made here.
namespace ratchet {

/// What a result, a checkpoint or a trial is ranked by. The default ranks last.
struct Score {
  double loss = kForever;
  /// It is the last value of a trial that has not run to its end, so it ranks below those that have.
  bool is_cut_short = false;
  Criteria criteria;

  /// A result that is outside a limit, or lacks an objective, has the default score.
  static Score of(std::optional<double> loss, const Criteria& criteria = {}) {
    return loss && *loss < kForever && criteria.eligible() ? Score{*loss, false, criteria} : Score();
  }
  static Score of(const Result& result) { return of(result.loss, result.criteria); }
  static Score best_of(const Progress& progress) { return of(progress.best_loss, progress.best_criteria); }

  /// Whether it is within limits, so that it may be named as the best. A diverged or missing one is not.
  bool eligible() const { return loss < kForever; }
  std::vector<double> losses() const { return criteria.losses(loss); }
  /// By the first objective, and in a tie by the next. So the best score is never dominated.
  bool beats(const Score& other) const {
    if (is_cut_short != other.is_cut_short && eligible() && other.eligible()) return !is_cut_short;
    if (loss != other.loss) return loss < other.loss;
    return std::ranges::lexicographical_compare(criteria.further_losses(), other.criteria.further_losses());
  }
  /// Becomes `other` if that is better, and says whether it was.
  bool improve_to(const Score& other) {
    const bool better = other.beats(*this);
    if (better) *this = other;
    return better;
  }

  bool operator==(const Score&) const = default;
};

/// Sorts things by their scores, the best first. Of two that tie, the lower id comes first.
template <class Id>
struct Ranked {
  Score score;
  Id id{};

  friend bool operator<(const Ranked& one, const Ranked& other) {
    return one.score.beats(other.score) || (!other.score.beats(one.score) && one.id < other.id);
  }
};

/// What an experiment optimises: its keys `metric` and `mode`, or `objectives`; `score`; and `require`.
struct Objective {
  struct Further {
    std::string metric;
    bool maximise = false;
  };

  /// A value of this size or more is a diverged run, whatever its sign. It ranks last, like NaN.
  static constexpr double kDiverged = 1e19;

  std::string metric;  ///< empty if there is nothing to optimise
  bool maximise = false;
  bool by_last = false;  ///< a trial is ranked by its last value, and not by its best
  std::vector<Further> further;
  std::vector<setting::Limit> limits;

  bool has_criteria() const { return !further.empty() || !limits.empty(); }
  /// How many further losses and how many excesses each result has.
  std::pair<std::size_t, std::size_t> criteria_sizes() const;
  /// The objectives' metrics, and then the others that have a limit.
  std::vector<std::string> metrics() const;

  /// Sets the loss and the criteria of a result whose other members are set. `metrics` are its own.
  void assess(Result& result, const Metrics& metrics) const;
  /// The same for a result that was assessed under other limits.
  void reassess(Result& result) const;

  /// It is none if the metrics leave the objective out.
  std::optional<double> loss_of(const Metrics& metrics) const;

  /// The score of a trial that has got this far.
  Score score_of(const Progress& progress, bool is_complete = true) const;
  /// Whether a trial's later result takes the place of an earlier one as the result that it is ranked by.
  bool supersedes(const Score& later, const Score& earlier) const;

  /// The value of the metric that a score stands for. It is none unless the score is eligible.
  std::optional<double> value_of(const Score& score) const;
  std::optional<double> value_of(const Result& result) const { return value_of(Score::of(result)); }
  std::optional<double> value_of(const Progress& progress) const { return value_of(score_of(progress)); }

  /// The worst value of the metric that would beat `score`.
  double value_to_beat(const Score& score) const;
};

/// Whether the newest value of the objective is not finite.
inline bool has_diverged(const Progress& progress) { return progress.last_loss == kForever; }

/// The loss and the criteria by which a searcher or a scheduler knows a trial that has this score. If the
/// score is not eligible, they are those of its newest result, since that says more than nothing.
std::pair<double, Criteria> told_of(const Score& score, const Progress& progress);

/// Of two results that are not eligible, the one with the lower key is nearer to it.
std::tuple<bool, std::ptrdiff_t, double, double> distance_from_eligible(double loss,
                                                                        const Criteria& criteria);

/// Adds the next result to the summary of a trial's history.
void advance(Progress& progress, const Result& result);

}  // namespace ratchet
