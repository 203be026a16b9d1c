#pragma once

#include <algorithm>
#include <vector>

#include "model/fronts.hpp"

namespace ratchet::schedulers {

/// The results that trials had at one point of their training, when they have several objectives or limits.
class Contest {
 public:
  std::size_t size() const { return merits_.size(); }
  void add(double loss, const Criteria& criteria) { merits_.push_back(search::Merit::of(loss, criteria)); }

  /// In the order in which they were added.
  std::vector<double> places() const { return search::places_in_training(merits_); }

  /// Whether a further result would not be among the best one in `divisor`. A diverged one would not, unless
  /// all the others have diverged too.
  bool beats(double loss, const Criteria& criteria, double divisor) const {
    Contest with_it = *this;
    with_it.add(loss, criteria);
    const std::vector<double> all = with_it.places();
    return all.back() > static_cast<double>(size()) / divisor && all.back() > std::ranges::min(all);
  }

  static void fields(auto& self, auto& archive) { archive(self.merits_); }

 private:
  std::vector<search::Merit> merits_;
};

}  // namespace ratchet::schedulers
