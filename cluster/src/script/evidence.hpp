#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "script/habit.hpp"

namespace ratchet::script {

using SnapshotId = std::int64_t;

/// Says which copy of a script's folder is the checkpoint of which result. Results are counted from 1 within
/// the attempt. Each write belongs to a result, by the script's habit. A snapshot is the checkpoint of a
/// result if it was taken after all the writes of that result, and before any write of a later one.
class Evidence {
 public:
  /// A result's checkpoint, with what that rests on.
  struct Match {
    std::int64_t result = 0;
    SnapshotId snapshot = 0;
    std::string primary;  ///< the family whose side decided
    Side side = Side::automatic;
    std::string carrier;       ///< the largest family that was written for the result
    bool is_mid_step = false;  ///< the script had trained on when it saved
    bool allows_for_drift = false;
  };

  struct Candidate {
    std::optional<Match> if_before;
    std::optional<Match> if_after;
    std::optional<Match> match;  ///< one of those, if the side is known and the save is whole
  };

  Evidence(const Habits& known, Side declared, Mark start, bool trusts_first_files);
  Evidence(const Evidence&) = delete;
  Evidence& operator=(const Evidence&) = delete;

  WriteHistory& history() { return history_; }
  const WriteHistory& history() const { return history_; }
  void on_relayed() { habit_.on_relayed(); }
  void assume(const CodeTraits& code) { habit_.assume(code); }
  /// The script goes back to its best weights at its end, so a save that it makes only then is no result's.
  void assume_best_weights() { restores_best_ = true; }
  void on_state_read() { has_read_state_ = true; }
  /// A result is that of iteration 1, so the script has not gone on from a restored checkpoint.
  void on_first_iteration();
  /// The script has exited of its own will, so its last save is whole.
  void on_exit();
  /// The folder was copied at some time between two looks, which have these orders.
  void on_snapshot(SnapshotId id, std::int64_t from, std::int64_t to);

  /// The script says that it has saved inside an iteration, by this order. Such a script also saves before it
  /// reports.
  void on_save_inside_step(std::optional<SnapshotId> id, std::int64_t order);

  /// Judges all that is known. The answers below are those of the last call. Throws Ambiguity if a restored
  /// checkpoint proves not to have been that of its iteration.
  void review(Seconds now);

  const std::map<std::int64_t, Candidate>& candidates() const { return candidates_; }
  /// Forgets an old result's candidate. A recent one comes back with the next review.
  void forget(std::int64_t result) { candidates_.erase(result); }
  void forget_up_to(std::int64_t result) {
    candidates_.erase(candidates_.begin(), candidates_.upper_bound(result));
  }
  bool stands(const Match& match) const;
  /// A whole save that was made inside the iteration after the last result, if there is one.
  std::optional<SnapshotId> mid_step() const;

  /// The last one before the writes that cannot be judged yet; 0 if there is none.
  SnapshotId last_settled_snapshot() const;
  /// The newest that holds no write of a later result, if the script saves on this side; 0 if there is none.
  SnapshotId newest_up_to(std::int64_t result, Side side) const;
  Side side() const { return verdict_.side; }
  bool is_state(const std::string& path) const;
  /// A snapshot now may be of use.
  bool wants_snapshot() const;
  /// The script has saved before each of its results, so there is no need to watch it between them.
  bool is_steady() const;
  bool is_firm() const;
  /// Its one save in this attempt is that of its last result, which is not its first.
  bool has_saved_only_now() const;
  bool has_state() const { return habit_.primary() != nullptr; }
  /// Whether the folder's state is that of this result or later. It is if there is no telling.
  bool is_current_at(std::int64_t result) const;
  /// It has saved, but more results are needed to tell for which.
  bool is_undecided() const;
  /// It has saved several times, and still there is no telling.
  bool is_in_doubt() const;
  /// Whether the last result's save is under way, or may yet begin.
  bool awaits_save(Seconds patience_if_stateless) const;

  /// For the memo of a result's checkpoint. If `is_later`, that also holds the writes that followed.
  Habits habits_at(std::int64_t result, std::int64_t iteration, bool is_later) const;
  /// What is sure enough to hold for other trials.
  Habits lessons() const;
  std::string describe() const;

 private:
  struct Snapshot {
    SnapshotId id = 0;
    std::int64_t from = 0;
    std::int64_t to = 0;
  };
  /// The orders between which a result's snapshot must lie.
  struct Window {
    std::int64_t opens = 0;
    std::int64_t closes = Moment::kNever;
    const std::string* carrier = nullptr;
    bool is_mid_step = false;

    bool holds(const Snapshot& snapshot) const { return snapshot.from >= opens && snapshot.to < closes; }
  };

  struct ToldSave {
    std::optional<SnapshotId> snapshot;
    std::int64_t order = 0;
  };

  const Family& primary() const { return history_.families().at(*habit_.primary()); }
  double owner_of(const Family& family, const Write& write, Side side) const;
  double owner_among_repeats(const Family& family, const Write& write) const;
  double owner_beside_primary(const Family& family, const Write& write, Side side) const;
  Side own_side_of(const Family& family, Side of_primary) const;
  Window window_of(std::int64_t result, Side side) const;
  std::optional<Match> match_of(std::int64_t result, Side side) const;
  bool has_grounds(const Match& match) const;
  std::int64_t iteration_of(const Family& family, const Write& write) const;
  bool may_hold_best_weights(std::int64_t result) const;
  bool saves_afterwards() const;
  bool is_whole(std::int64_t result, Seconds first_rest) const;
  void learn_from(std::int64_t position);
  void retire_old_writes();
  void check_restored() const;
  void for_each_state_write(const auto& visit) const;

  WriteHistory history_;
  Habit habit_;
  bool is_restored_;
  Habits learnt_;
  Habit::Verdict verdict_;
  std::deque<Snapshot> snapshots_;
  std::map<std::int64_t, Candidate> candidates_;
  std::map<std::int64_t, ToldSave> told_;  ///< the last at each position
  std::int64_t retired_ = -1;              ///< the writes up to this position are forgotten
  Seconds now_ = 0;
  std::map<std::string, std::int64_t> saved_at_;  ///< the iteration of each family's last forgotten write
  bool has_exited_ = false;
  bool has_read_state_ = false;
  bool restores_best_ = false;
};

/// Ends every message that asks for `checkpoint.saved`.
inline constexpr std::string_view kAskForSide =
    "write `checkpoint: {saved: before}` if it saves an iteration before it reports it, or `saved: after`";

}  // namespace ratchet::script
