#pragma once

#include <vector>

#include "model/fronts.hpp"
#include "model/history.hpp"

namespace ratchet::search {

/// A history for each thing that trials are judged by: the first loss, the further ones, and the excess over
/// each limit. The first result that has criteria shows how many there are.
class CriteriaHistories {
 public:
  void start(TrialId trial, const Point& point, const std::optional<Record>& record);
  void report(const Report& report);
  void set_state(TrialId trial, Record::State state);
  void roll_back(TrialId trial, std::int64_t iteration);
  void end(const Outcome& outcome);

  std::size_t size() const { return histories_.size(); }
  /// The histories after so many are those of limits.
  std::size_t objectives() const { return objectives_; }
  const History& operator[](std::size_t index) const { return histories_[index]; }

  /// As `History::ranked` for the first loss, but trials that got equally far rank by all criteria.
  std::vector<const History::Entry*> ranked() const;

  static void fields(auto& self, auto& archive) { archive(self.histories_, self.objectives_); }

 private:
  /// The value for each history. Throws std::invalid_argument unless the criteria are like earlier ones.
  std::vector<double> values_of(double loss, const Criteria& criteria);
  Merit merit_of(const History::Entry& entry) const;

  std::vector<History> histories_{1};
  std::size_t objectives_ = 1;
};

}  // namespace ratchet::search
