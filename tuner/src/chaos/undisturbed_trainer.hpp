#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "chaos/recorded_trial.hpp"
#include "core/rules.hpp"
#include "validate/rehearsal.hpp"

namespace ratchet::chaos {

struct Training {
  History history;
  std::optional<std::string> failure;  ///< what ended it
};

/// Trains recorded trials again, each in one fresh process that is never restored. A clone starts from the
/// checkpoint that its parent has saved in such a training, so nothing of the disturbed run is reused.
class UndisturbedTrainer {
 public:
  /// `on_step` is called after each result, with its iteration.
  UndisturbedTrainer(os::Loop& loop, const core::Rules& rules, const std::vector<RecordedTrial>& trials,
                     const std::filesystem::path& scratch, std::function<void(std::int64_t)> on_step);

  /// False for a clone whose parent cannot be brought to save where it was cloned. That happens to a script
  /// that saves only when it is told to stop.
  bool can_train(const RecordedTrial& trial) { return trial.cloned_at() == 0 || origin_of(trial) != nullptr; }

  /// As far as the trial came, with its inherited history. If it failed there or ended by itself, the
  /// training goes one step further, to see whether it does the same.
  Training train(const RecordedTrial& trial);

 private:
  /// A checkpoint that a clone starts from.
  struct Origin {
    std::filesystem::path folder;
    std::string memo;
    History history;
  };

  Training train(const RecordedTrial& trial, std::int64_t until);
  void step_trainable(validate::Rehearsal& rehearsal, const RecordedTrial& trial, std::int64_t until,
                      History& history);
  void step_script(validate::Rehearsal& rehearsal, const RecordedTrial& trial, std::int64_t until,
                   History& history);
  const Origin* origin_of(const RecordedTrial& clone);
  bool lacks_origin(const RecordedTrial& trial, std::int64_t iteration) const;
  void keep_origin(const RecordedTrial& trial, std::int64_t iteration, const std::filesystem::path& folder,
                   const std::string& memo, const History& history);

  using Point = std::pair<TrialId, std::int64_t>;  ///< a trial and an iteration

  os::Loop& loop_;
  os::Reaper reaper_;
  const core::Rules& rules_;
  const std::vector<RecordedTrial>& trials_;
  os::Scratch scratch_;
  std::function<void(std::int64_t)> on_step_;
  std::set<Point> cloned_;
  std::map<Point, Origin> origins_;
};

}  // namespace ratchet::chaos
