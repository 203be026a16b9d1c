#pragma once

#include <optional>

#include <ratchet/experiment.hpp>

#include "core/records.hpp"

namespace ratchet::report {

/// In Unix times.
struct DeadlineState {
  double at = 0;
  std::optional<double> expected_at;  ///< when it ended, or the earliest that it can
  bool is_missed = false;
};

inline std::optional<DeadlineState> deadline_of(const Experiment& settings,
                                                const core::ExperimentRecord& record) {
  if (!settings.deadline || record.began_at == 0) return std::nullopt;
  const double at = record.began_at + settings.deadline->count();
  const double known_until = record.has_finished ? record.expected_at : record.counted_at;
  return DeadlineState{at, record.expected_at > 0 ? std::optional(record.expected_at) : std::nullopt,
                       known_until > at};
}

}  // namespace ratchet::report
