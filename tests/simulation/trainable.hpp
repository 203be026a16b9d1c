#pragma once

#include <map>
#include <set>
#include <string>

#include "simulation/dice.hpp"
#include "simulation/scenario.hpp"

namespace ratchet::simulation {

inline constexpr const char* kNoData = "its data set is missing";

/// A deterministic trainable. Its state is a hash of every step so far, so a step that is skipped, doubled or
/// restored from the wrong checkpoint changes all later results.
class Trainable final : public simulate::Workload {
 public:
  Trainable(const Scenario::Trainable& ways, bool may_hang, std::uint64_t seed)
      : ways_(ways), may_hang_(may_hang), dice_(seed) {}

  /// What the step gives when nothing goes wrong.
  Step true_step(std::uint64_t seed, const std::string& config, std::int64_t iteration,
                 std::uint64_t state) const;

  /// How often a hook of this trial was set to throw or to hang.
  std::int64_t failures(TrialId trial) const;

  /// This attempt is on a machine that lacks the data set.
  void deny_data(AttemptId attempt) { without_data_.insert(attempt); }

  Traits traits() const override { return ways_.traits; }
  Call setup(const msg::Start& start) override;
  Step step(const msg::Start& start, std::int64_t iteration, std::uint64_t state) override;
  Call save(const msg::Start& start) override { return flaky(start, ways_.save); }

 private:
  enum class Defect { none, crashes, hangs, infeasible, diverges, lacks_objective };

  Defect defect_of(std::uint64_t seed) const;
  Call flaky(const msg::Start& start, Seconds seconds);
  Call failing(const msg::Start& start, Seconds seconds, msg::Ended::How how, const char* cause);

  Scenario::Trainable ways_;
  bool may_hang_;
  Dice dice_;
  std::map<TrialId, std::int64_t> failures_;
  std::set<AttemptId> without_data_;
};

}  // namespace ratchet::simulation
