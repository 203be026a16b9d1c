#pragma once

#include <cstdint>
#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "chaos/disturbed_run.hpp"
#include "chaos/judge.hpp"

namespace ratchet::chaos {

struct Options {
  Source source;
  std::int64_t faults = 0;
  std::uint64_t seed = 0;
  std::filesystem::path scratch;  ///< the folder in which it makes its own
};

struct Outcome {
  Finding finding;
  std::int64_t rounds = 0;
  std::vector<Fault> faults;  ///< that landed
  std::int64_t restores = 0;  ///< that followed those
  std::int64_t trials_compared = 0;
  std::int64_t trials_skipped = 0;  ///< see `UndisturbedTrainer::can_train`
  std::int64_t results_compared = 0;
  std::set<std::string> ignored_metrics;
};

/// Runs the experiment under faults, and compares each trial with an undisturbed training of it. That is a
/// round; it plays further ones while too few faults have landed. It stops at the first difference, and
/// leaves nothing behind. Throws InputError, or validate::Interrupted on SIGINT, SIGTERM or SIGHUP.
Outcome test(const Options& options, const Say& say);

}  // namespace ratchet::chaos
