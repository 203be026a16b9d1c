#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include <ratchet/metrics.hpp>

namespace ratchet::validate {

/// The results of the steps after a save.
using Steps = std::vector<Metrics>;

/// The first step at which a metric is not what it would have been without the restore.
struct Difference {
  std::string metric;
  std::size_t step = 0;            ///< from 0
  std::optional<double> expected;  ///< none if that result lacks the metric
  std::optional<double> restored;
  /// Restores differ among themselves by about as much, so chance explains it and lost state need not.
  bool random = false;
};

/// One for each metric in which `restores[0]` differs from `uninterrupted`. The other restores, all of the
/// same checkpoint, serve to judge whether that is chance.
std::vector<Difference> compare(const Steps& uninterrupted, const std::vector<Steps>& restores);

/// Whether any metric changes from one step to another.
bool varies(const Steps& steps);

}  // namespace ratchet::validate
