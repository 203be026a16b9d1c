#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "validate/rehearsal.hpp"

namespace ratchet::validate {

/// Gives a script's runner the orders that a worker would, and keeps what comes back.
class ScriptRehearsal {
 public:
  struct Checkpoint {
    std::filesystem::path folder;
    std::string memo;
  };

  /// Checkpoints go into new folders in `shelf`. Each call may throw Failure.
  ScriptRehearsal(Rehearsal& rehearsal, const Plan& plan, std::filesystem::path shelf);

  /// Runs to the next result. False once the script has come to its end, or has met a stop.
  bool step();
  /// Ends the script as a pause would, or for another reason. Returns what the runner has found out about it.
  std::vector<std::string> finish(logic::RunOrder::Leave why = logic::RunOrder::Leave::verdict);

  /// By iteration.
  const std::map<std::int64_t, Metrics>& results() const { return results_; }
  const std::map<std::int64_t, Checkpoint>& checkpoints() const { return checkpoints_; }
  Seconds seconds() const { return seconds_; }

 private:
  /// Returns the event that ends the run.
  worker::RunnerEvent run(const logic::RunOrder& order);
  void save_all();

  Rehearsal& rehearsal_;
  const Plan& plan_;
  std::filesystem::path shelf_;
  std::map<std::int64_t, Metrics> results_;
  std::map<std::int64_t, Checkpoint> checkpoints_;
  std::int64_t count_ = 0;
  std::int64_t saves_ = 0;
  Seconds seconds_ = 0;
  bool is_settled_ = false;
};

}  // namespace ratchet::validate
