#pragma once

#include <map>
#include <optional>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

#include <ratchet/value.hpp>

#include "store/reader.hpp"

namespace ratchet::report {

/// What the exports say of each result beside its metrics: `on_front` with several objectives,
/// `within_limits` with limits, and `repeat_of` with repeats. Other experiments have none.
class Marks {
 public:
  explicit Marks(store::Reader& reader);

  const std::vector<std::string_view>& names() const { return names_; }
  /// One for each name. `repeat_of` is null for a config's first run.
  std::vector<Value> of(TrialId trial, const Result& result) const;
  /// Whether any of the trial's results is on the front.
  bool is_on_front(TrialId trial) const;

 private:
  std::vector<std::string_view> names_;
  std::set<std::pair<TrialId, std::int64_t>> front_;
  std::map<TrialId, TrialId> firsts_;
};

}  // namespace ratchet::report
