#pragma once

#include <cstdint>
#include <vector>

#include <ratchet/scheduler.hpp>
#include <ratchet/searcher.hpp>

#include "table.hpp"

namespace ratchet::bench {

/// The regret of the best loss seen, after each of `budget` iterations. Four workers take turns at one
/// iteration each; searching, pausing and resuming take no time. A config gets the nearest unused curve.
std::vector<double> replay(const Table& table, const SearchOptions& search, SchedulerOptions scheduling,
                           std::uint64_t seed, int budget);

}  // namespace ratchet::bench
