#include "ladder.hpp"

#include <algorithm>
#include <cmath>

#include "state/random.hpp"
#include "state/snapshot.hpp"

namespace ratchet::schedulers {

Ladder::Ladder(const SchedulerOptions& options, std::uint64_t seed) : options_(options), seed_(seed) {
  // Products of whole numbers are exact below 2^53; a logarithm would lose or gain the last rung.
  auto exact = static_cast<double>(options.grace_period);
  while (exact < 0x1p53 && std::llround(exact) < options.max_t.value_or(kNever)) {
    if (iterations_.empty() || std::llround(exact) > iterations_.back())
      iterations_.push_back(std::llround(exact));
    exact *= options.reduction_factor;
  }
}

std::int32_t Ladder::bracket(TrialId trial) const {
  if (options_.brackets == 1) return 0;
  search::Random random(seed_, search::Stream::bracket, static_cast<std::int64_t>(trial));
  const double all = 1 - std::pow(options_.reduction_factor, -static_cast<double>(options_.brackets));
  const double drawn = -std::log1p(-all * random.uniform()) / std::log(options_.reduction_factor);
  return static_cast<std::int32_t>(std::min(drawn, static_cast<double>(options_.brackets - 1)));
}

std::int64_t Ladder::next_decision(TrialId trial, const Standing& standing, std::int64_t iteration) const {
  std::int32_t rung = standing.passed ? standing.rung + 1 : standing.rung;
  if (iteration < standing.iteration) rung = std::min(standing.rung, rungs_up_to(iteration));
  return iteration_of(std::max(rung, bracket(trial)));
}

std::optional<std::int32_t> Ladder::rung_of(const Report& report) const {
  const std::int32_t rung = rungs_up_to(report.iteration) - 1;
  return rung >= bracket(report.trial) ? std::optional(rung) : std::nullopt;
}

std::int64_t Ladder::iteration_of(std::int32_t rung) const {
  return rung < std::ssize(iterations_) ? iterations_[static_cast<std::size_t>(rung)] : kNever;
}

std::vector<std::int64_t> Ladder::for_advice() const {
  if (!takes_advice()) return {};
  std::vector<std::int64_t> rungs = iterations_;
  rungs.push_back(options_.max_t.value_or(kNever));
  return rungs;
}

std::string Ladder::label(std::string_view kind) const {
  return search::snapshot_label(kind, 3, options_.grace_period, options_.reduction_factor, options_.brackets,
                                options_.advice, seed_);
}

std::int32_t Ladder::rungs_up_to(std::int64_t iteration) const {
  return static_cast<std::int32_t>(std::ranges::upper_bound(iterations_, iteration) - iterations_.begin());
}

}  // namespace ratchet::schedulers
