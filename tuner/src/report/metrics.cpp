#include "report/metrics.hpp"

namespace ratchet::report {

Metrics metrics_of(const Result& result) {
  if (result.iteration == 0) return {};
  Metrics metrics = result.metrics.empty() ? Metrics() : Metrics::from_json(result.metrics);
  metrics["training_iteration"] = static_cast<double>(result.iteration);
  metrics["time_this_iter_s"] = result.seconds;
  metrics["time_total_s"] = result.total_seconds;
  metrics["timestamp"] = result.timestamp;
  return metrics;
}

}  // namespace ratchet::report
