#pragma once

#include <optional>
#include <string>

#include <ratchet/metrics.hpp>

#include "messages/progress.hpp"

// The one place that says what a result is worth. The head, its workers and every report ask here, so they
// always agree. Searchers and schedulers are handed the losses that are made here.
namespace ratchet {

/// What a result, a checkpoint or a trial is ranked by. The default ranks last.
struct Score {
  double loss = kForever;
  /// It is the last value of a trial that has not run to its end, so it ranks below those that have.
  bool is_cut_short = false;

  static Score of(std::optional<double> loss) { return {loss.value_or(kForever)}; }
  static Score of(const Result& result) { return of(result.loss); }

  /// Whether it is within limits, so that it may be named as the best. A diverged or missing one is not.
  bool eligible() const { return loss < kForever; }
  /// False for a tie.
  bool beats(const Score& other) const {
    return is_cut_short != other.is_cut_short && eligible() && other.eligible() ? !is_cut_short
                                                                                : loss < other.loss;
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

/// What an experiment optimises: its keys `metric`, `mode` and `score`.
struct Objective {
  /// A value of this size or more is a diverged run, whatever its sign. It ranks last, like NaN.
  static constexpr double kDiverged = 1e19;

  std::string metric;  ///< empty if there is nothing to optimise
  bool maximise = false;
  bool by_last = false;  ///< a trial is ranked by its last value, and not by its best

  /// For `Result::loss`. It is none if the metrics leave the objective out.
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

/// Adds the next result to the summary of a trial's history.
void advance(Progress& progress, const Result& result);

}  // namespace ratchet
