#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <tuple>
#include <vector>

#include <ratchet/trial_observer.hpp>

#include "model/fronts.hpp"

namespace ratchet::schedulers {

/// The results that trials had at one point of their training, when they have several objectives or limits.
class Contest {
 public:
  std::size_t size() const { return merits_.size(); }
  void add(TrialId trial, double loss, const Criteria& criteria) {
    trials_.push_back(trial);
    merits_.push_back(search::Merit::of(loss, criteria));
  }

  /// If the trial had not measured its limits here, its end tells: it was within them, or it ranks last.
  /// Returns whether that was news.
  bool on_end(const Outcome& outcome) {
    if (outcome.ending != Ending::completed || outcome.criteria.empty()) return false;
    const auto index = static_cast<std::size_t>(std::ranges::find(trials_, outcome.trial) - trials_.begin());
    if (index == size() || std::isfinite(merits_[index].violation)) return false;
    const double violation = outcome.criteria.violation();
    merits_[index].violation = violation;
    if (violation > 0) merits_[index].losses.front() = std::numeric_limits<double>::infinity();
    return true;
  }

  /// These two are in the order in which the results were added.
  const std::vector<TrialId>& trials() const { return trials_; }
  std::vector<double> places() const { return search::places_in_training(merits_); }

  /// Whether a further result would not be among the best one in `divisor`. A diverged one would not, unless
  /// all the others have diverged too. One that has not measured its limits yields only if a trial that is
  /// known to be within them was as good, since all the better ones may be outside.
  bool beats(double loss, const Criteria& criteria, double divisor) const {
    const auto is_sound_rival = [losses = criteria.losses(loss)](const search::Merit& merit) {
      return merit.violation == 0 && covers(merit.losses, losses);
    };
    if (std::isfinite(loss) && std::isinf(criteria.violation()) &&
        std::ranges::none_of(merits_, is_sound_rival))
      return false;
    Contest with_it = *this;
    with_it.add({}, loss, criteria);
    const std::vector<double> all = with_it.places();
    return all.back() > static_cast<double>(size()) / divisor && all.back() > std::ranges::min(all);
  }

  /// A trial that waits here, and is better by some objective than all that have left; or than those of them
  /// that are within the limits, if it is too.
  std::optional<TrialId> late_leader(const auto& waits, const auto& has_left) const {
    for (const bool minds_limits : {true, false}) {
      for (std::size_t objective = 0; size() > 0 && objective < merits_.front().losses.size(); ++objective) {
        std::tuple best(std::numeric_limits<double>::infinity(), false, TrialId());
        for (std::size_t index = 0; index < size(); ++index) {
          const auto& [losses, violation] = merits_[index];
          const TrialId trial = trials_[index];
          if (std::isfinite(losses.front()) && objective < losses.size() &&
              (violation == 0 || !minds_limits) && (waits(trial) || has_left(trial)))
            best = std::min(best, std::tuple(losses[objective], waits(trial), trial));
        }
        if (const auto [loss, is_waiting, trial] = best; is_waiting) return trial;
      }
    }
    return std::nullopt;
  }

  static void fields(auto& self, auto& archive) { archive(self.trials_, self.merits_); }

 private:
  std::vector<TrialId> trials_;
  std::vector<search::Merit> merits_;
};

}  // namespace ratchet::schedulers
