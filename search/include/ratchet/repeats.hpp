#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include <ratchet/trial_observer.hpp>

namespace ratchet {

/// What the completed runs of one config say about it.
struct Evidence {
  TrialId first{};                       ///< the trial that the others repeat
  std::vector<TrialId> runs;             ///< those that have completed with a finite loss
  double loss = 0;                       ///< their mean
  Criteria criteria;                     ///< their means
  std::optional<double> standard_error;  ///< of `loss`; none for a single run
  /// It is within the limits, and no other such config has means that dominate its own.
  bool on_front = false;
  bool is_open = false;  ///< further runs are under way, or are owed
  /// It ranks after the others: a run has diverged or proved infeasible, or it lacks some of a fixed number.
  bool is_in_doubt = false;
};

/// Decides which configs to run again with other seeds, and weighs the runs. It does no I/O, and its answers
/// depend only on the trials and their outcomes, so it is restored by telling it those again.
class Repeats {
 public:
  static constexpr double kUnlimited = std::numeric_limits<double>::infinity();

  /// What is left to spend. A budget is counted in whole runs.
  struct Room {
    bool has_new_configs = true;
    double runs_left = kUnlimited;
    double runs_in_all = kUnlimited;
  };

  /// With `times`, each config gets so many runs. Without it, further runs go to those that could be best.
  /// Unless `is_eager`, a config is repeated only once its first run has completed, so that a scheduler can
  /// stop that one.
  explicit Repeats(std::optional<std::int64_t> times = {}, bool is_eager = false)
      : times_(times), is_eager_(is_eager) {}

  /// A trial was made, or one that had ended goes on.
  void on_start(TrialId trial, std::optional<TrialId> repeat_of = {});
  void on_end(const Outcome& outcome);

  /// The first trial of the config that the next trial should repeat; none if it should be a new config.
  std::optional<TrialId> next(const Room& room) const;

  /// The configs that have completed a run, the best first. Those within the limits come before the others.
  /// With `times` they rank by their means. Without it their numbers of runs differ, and a mean of few runs
  /// may be luck, so each is drawn towards that of other good configs.
  std::vector<Evidence> ranking() const;

 private:
  using Runs = std::map<TrialId, std::optional<Outcome>>;
  struct Weighing;

  void update(TrialId first);
  const Weighing& weighing() const;

  std::optional<std::int64_t> times_;
  bool is_eager_;
  std::map<TrialId, Runs> configs_;                   ///< by first trial
  std::map<TrialId, TrialId> firsts_;                 ///< of every trial
  std::map<TrialId, TrialId> stand_ins_;              ///< for first trials that it was not told of
  std::set<TrialId> owed_;                            ///< configs that have had fewer runs than `times_`
  mutable std::shared_ptr<const Weighing> weighing_;  ///< until something changes
};

}  // namespace ratchet
