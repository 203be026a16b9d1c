#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>

#include "chaos/undisturbed_trainer.hpp"

namespace ratchet::chaos {

enum class Conclusion {
  reproduced,
  state_lost,         ///< undisturbed trainings agree with each other, but not with a restored trial
  not_deterministic,  ///< the results differ without any restore
  failed,             ///< the experiment fails, or a trial does only under faults or only without them
  untested,           ///< no fault landed where it could show anything
};

/// The first result of a trial that is not what undisturbed training gives.
struct Difference {
  std::int64_t trial = 0;
  std::string config;  ///< JSON
  std::int64_t iteration = 0;
  std::string metric;               ///< empty if the difference is a failure
  std::optional<double> disturbed;  ///< none if that result lacks the metric
  std::optional<double> undisturbed;
  Beginning beginning;  ///< of the attempt that gave it
};

struct Finding {
  Conclusion verdict = Conclusion::reproduced;
  std::optional<Difference> difference;
  std::string reason;  ///< the evidence, or the error
};

/// Compares trials with undisturbed trainings, and works out why they differ.
class Judge {
 public:
  /// It adds to `ignored` the metrics that differ by themselves, and does not compare those again.
  Judge(const core::Rules& rules, UndisturbedTrainer& trainer, std::set<std::string>& ignored)
      : rules_(rules), trainer_(trainer), ignored_(ignored) {}

  Finding judge(const RecordedTrial& trial, const History& history);

 private:
  /// Without the ignored metrics. The earliest comes first, and of those the objective.
  std::vector<Difference> differences(const History& disturbed, const History& undisturbed);
  /// Trains the trial again. Returns a metric that must not vary but does, and ignores the others that do.
  std::optional<std::string> find_chance(const RecordedTrial& trial, const History& undisturbed);
  Finding judge_ending(const RecordedTrial& trial, const Training& training) const;
  Difference place(Difference difference, const RecordedTrial& trial) const;

  const core::Rules& rules_;
  UndisturbedTrainer& trainer_;
  std::set<std::string>& ignored_;
};

}  // namespace ratchet::chaos
