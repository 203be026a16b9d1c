#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <vector>

#include <ratchet/space.hpp>
#include <ratchet/trial_observer.hpp>

namespace ratchet {

/// An iteration that no trial reaches.
inline constexpr std::int64_t kNever = std::numeric_limits<std::int64_t>::max();

struct Decision {
  enum class Action {
    proceed,
    stop,
    pause,  ///< save, and wait until `paused_to_resume` names the trial
  };

  Action action = Action::proceed;
};

/// Decides how long each trial runs. Its calls must be quick: trials wait for them.
class Scheduler : public TrialObserver {
 public:
  /// The iteration at which to judge a trial next, given that it has finished `iteration`; or kNever. The
  /// trial runs that far without waiting. An answer that is not above `iteration` means its next result.
  virtual std::int64_t next_decision(TrialId /*trial*/, std::int64_t iteration) const {
    return iteration + 1;
  }

  /// Judges the first result that has the objective, at or after the decision point. A trial that reaches a
  /// point again after a rollback must get the decision that stands for it.
  virtual Decision on_report(const Report& report) = 0;

  /// A trial that was told to pause is saved, and can be resumed.
  virtual void on_pause(TrialId /*trial*/) {}

  /// Asked whenever there is room for a trial, before a new one is made.
  virtual std::optional<TrialId> paused_to_resume() const { return std::nullopt; }

  virtual void on_resume(TrialId /*trial*/) {}
};

enum class SchedulerType { fifo, asha };

struct SchedulerOptions {
  SchedulerType type = SchedulerType::fifo;
  std::int64_t grace_period = 1;
  double reduction_factor = 4;
  /// No trial runs past it. An experiment fills it from `stop.training_iteration`; with neither, rungs go on
  /// for ever.
  std::optional<std::int64_t> max_t;
  std::int64_t brackets = 1;

  /// Fields start inside `scheduler`, such as {"grace_period"}.
  std::vector<Problem> problems() const;

  bool operator==(const SchedulerOptions&) const = default;
};

/// Throws std::invalid_argument if the options have problems.
std::unique_ptr<Scheduler> make_scheduler(const SchedulerOptions& options, const Space& space,
                                          std::uint64_t seed);

}  // namespace ratchet
