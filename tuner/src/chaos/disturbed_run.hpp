#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "chaos/fault.hpp"
#include "chaos/isolation.hpp"
#include "chaos/leftovers.hpp"
#include "core/tokens.hpp"
#include "os/loop.hpp"
#include "store/folder.hpp"

namespace ratchet::chaos {

/// Shows one line of progress.
using Say = std::function<void(const std::string&)>;

/// Draws what a seed fixes: the order of the faults, and the gaps between them.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : tokens_(seed) {}

  /// From 0 to below 1.
  double fraction() { return static_cast<double>(tokens_.next() >> 11) * 0x1p-53; }
  /// Of the next fault. It stays the same until it is dealt, so each kind comes once in every three.
  FaultKind kind();
  void on_dealt() { undealt_.pop_back(); }

 private:
  core::Tokens tokens_;
  std::vector<FaultKind> undealt_;
};

struct RunOrder {
  Source source;
  store::Folder folder;
  std::filesystem::path scratch;  ///< for the workers, and the head's output
  std::int64_t faults = 0;
  std::int64_t last_iteration = 0;  ///< see `work_done`
  bool has_single_steps = false;    ///< an earlier run has shown that no trial has a second result
};

/// Runs an experiment to its end, whether it succeeds or fails, and strikes it up to `faults` times. Throws
/// InputError if the head refuses it, and std::runtime_error if the head breaks down.
std::vector<Strike> run_disturbed(const RunOrder& order, os::Loop& loop, Dice& dice,
                                  const Leftovers& leftovers, const Say& say);

}  // namespace ratchet::chaos
