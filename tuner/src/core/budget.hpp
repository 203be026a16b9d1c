#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

namespace ratchet::core {

/// `budget.iterations`. Leases are reserved from it before they are given, so it is never overshot.
/// Iterations that are rolled back return to it, so that preemption does not shrink an experiment.
class IterationBudget {
 public:
  explicit IterationBudget(std::optional<std::int64_t> limit) : limit_(limit) {}

  std::int64_t spent() const { return spent_; }
  bool is_limited() const { return limit_.has_value(); }
  std::int64_t reserved() const { return reserved_; }
  bool exhausted() const { return limit_ && spent_ >= *limit_; }
  bool available() const { return !limit_ || spent_ + reserved_ < *limit_; }

  /// Negative on a rollback.
  void spend(std::int64_t iterations) { spent_ += iterations; }

  /// Grants up to `wanted` iterations. Grants shrink as the end nears, so that running trials get there
  /// together.
  std::int64_t reserve(std::int64_t wanted, std::int64_t running) {
    if (!limit_) return wanted;
    if (!available()) return 0;
    const std::int64_t share = (*limit_ - spent_ - reserved_) / (8 * (running + 1));
    const std::int64_t granted = std::min(wanted, std::max<std::int64_t>(share, 1));
    reserved_ += granted;
    return granted;
  }

  /// Reserves what is left of a lease that an earlier head gave. Returns how much that is.
  std::int64_t honour(std::int64_t iterations) {
    const std::int64_t held = std::clamp<std::int64_t>(iterations, 0, limit_.value_or(0));
    reserved_ += held;
    return held;
  }

  void release(std::int64_t iterations) {
    if (limit_) reserved_ -= iterations;
  }

 private:
  std::optional<std::int64_t> limit_;
  std::int64_t spent_ = 0;
  std::int64_t reserved_ = 0;
};

}  // namespace ratchet::core
