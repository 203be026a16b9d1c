#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>

#include "script/script_core.hpp"
#include "simulation/dice.hpp"

namespace ratchet::testing {

using Files = std::map<std::string, std::string>;

/// How a script saves, prints and counts. Its state is the number of epochs that it has trained.
struct ScriptHabits {
  enum class Output { reports, lines, bar };
  enum class Counting { none, from_one, from_zero, in_halves };

  explicit ScriptHabits(simulation::Dice& dice);
  std::string describe() const;
  double loss_at(std::int64_t epoch) const;

  Output output;
  Counting counting;
  bool saves_before;
  std::int64_t period;
  std::int64_t epochs;
  std::int64_t best_epoch;
  Seconds training;
  Seconds evaluation;
  Seconds save_pause;  ///< between its two files
  bool numbers_its_files;
  bool writes_settings;
  bool keeps_log;
  bool resumes;
  bool tests_at_end;
  bool tells_of_saves;  ///< in a line that has the result's value
};

/// The epochs that a checkpoint holds; none if its two files disagree.
std::optional<std::int64_t> epochs_in(const Files& files);

/// One attempt's process, folder and pipe, on a simulated clock. As with the real ones, the pipe holds one
/// piece, and a look may find a file half written.
class DrawnScript final : public script::ScriptIo {
 public:
  DrawnScript(const ScriptHabits& habits, Files restored, std::int64_t iteration);

  /// Lets it run until that time, or until it does something that wakes its runner. It then runs on for
  /// `delay`, as on a busy machine, before the core is told.
  void run(script::ScriptCore& core, Seconds until, Seconds delay);
  const Files& snapshot(script::SnapshotId id) const { return snapshots_.at(id); }
  std::size_t snapshots_held() const { return snapshots_.size(); }

  Seconds now() const override { return now_; }
  Seconds processor_seconds() const override { return now_; }
  void start() override { is_waiting_ = false; }
  void release() override { is_waiting_ = false; }
  void interrupt() override;
  std::vector<script::Sign> signs() override { return std::exchange(signs_, {}); }
  bool end_watch_for_reads() override { return true; }
  std::string read_output() override { return std::exchange(pipe_, {}); }
  bool is_output_relayed() override { return false; }
  std::vector<script::FileChange> look() override;
  bool take_snapshot(script::SnapshotId id) override;
  void drop_snapshot(script::SnapshotId id) override { snapshots_.erase(id); }
  void log(const std::string& /*text*/) override {}

 private:
  struct Action {
    enum class Kind { work, read, open, close, append, print, report, exit, die };

    Kind kind = Kind::work;
    std::string path;
    std::string text;
    Seconds seconds = 0;
    script::Reading report;
  };

  void plan(std::int64_t first);
  void plan_save(std::int64_t epoch);
  void plan_result(std::int64_t epoch);
  void write(const std::string& path, const std::string& text);
  /// False if it has to wait.
  bool act();

  const ScriptHabits& habits_;
  std::deque<Action> actions_;
  Seconds now_ = 0;
  bool is_waiting_ = true;
  std::optional<Action> untold_;
  Files files_;
  Files seen_;
  std::map<std::string, Seconds> written_at_;  ///< since the last look
  std::string open_;
  std::string pipe_;
  std::vector<script::Sign> signs_;
  std::map<script::SnapshotId, Files> snapshots_;
};

}  // namespace ratchet::testing
