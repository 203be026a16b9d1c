#pragma once

#include <map>
#include <memory>
#include <optional>

#include <ratchet/observation.hpp>

#include "model/criteria_histories.hpp"

namespace ratchet::search {

/// Suggests configs that did well in other experiments. Each of those has a model of its own, of which only
/// the order of the predictions counts, so their metrics may have any scale. A source has as much say as its
/// order agrees with this experiment's results, and all of them have less as those grow.
class Guide {
 public:
  void add(const Layout& layout, const Observation& observation);

  /// An untried point that meets the rules; none if this trial is left to the searcher's own model.
  std::optional<Point> propose(const Layout& layout, const CriteriaHistories& own, Random& random);

 private:
  class SourceModel;

  struct Source {
    History history;
    std::vector<bool> is_known;                ///< by feature: whether any of its trials has that parameter
    std::shared_ptr<const SourceModel> model;  ///< fitted when it is first needed
  };

  std::map<std::int64_t, Source> sources_;
};

}  // namespace ratchet::search
