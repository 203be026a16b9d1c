#pragma once

#include <algorithm>
#include <optional>
#include <string>

#include "script/code_traits.hpp"
#include "script/write_history.hpp"

namespace ratchet::script {

/// A write hugs a result if it is four times as near to it as to the other.
constexpr bool hugs(Seconds near, Seconds far) { return far > kLeastPause && far > 4 * near; }

/// Works out from a script's writes which of its files are state, and whether it saves them before or after
/// it reports. Later evidence may change either answer.
class Habit {
 public:
  struct Verdict {
    Side side = Side::automatic;
    bool is_shaky = false;  ///< the end of the script may still overturn it
  };

  /// `history` must outlive it. Under `trusts_first_files`, whatever is there at the first result is state.
  Habit(const WriteHistory& history, Side declared, std::int64_t iterations_before, bool trusts_first_files)
      : history_(history),
        declared_(declared),
        iterations_before_(iterations_before),
        trusts_first_files_(trusts_first_files) {}

  /// Judges the history as it is now. All the answers below are those of the last call.
  void review(Seconds now);
  /// The script has come to its own end, so a write after its last result, or the lack of one, is evidence.
  void on_exit() { has_exited_ = true; }
  void on_first_iteration() { iterations_before_ = 0; }
  void declare(Side side) { declared_ = side; }
  void assume(const CodeTraits& code) { code_ = code; }
  /// Output passes through another process, so a line may arrive after a write that followed it.
  void on_relayed() { is_relayed_ = true; }
  /// An earlier run of the script has saved there.
  void assume_place(Habits::Place place) { known_place_ = place; }
  /// Where this run saves, or else where the earlier one did.
  Habits::Place place() const;
  /// Counts the writes at this position for good, before they are forgotten.
  void absorb(std::int64_t position) { count(position, absorbed_); }

  bool is_state(const Family& family) const;
  /// It is state, and not tiny beside the rest. Only such a file makes a checkpoint.
  bool is_weighty(const Family& family) const;
  /// It was written just before the first result, and there is nothing else to go by yet.
  bool is_presumed(const Family& family) const;
  /// It was written once, around the first result, and only a second write can show that it is state.
  bool is_unconfirmed(const Family& family) const;
  Verdict verdict_on(const Family& family) const;
  /// The side that the times of its writes alone suggest.
  Side side_by_hugs() const;

  /// The family that is saved most often. The others are placed beside it. Null if there is no state.
  const std::string* primary() const { return primary_; }
  /// A write has come so shortly before a relayed line that it may have followed it. Their order then says
  /// nothing, so each write belongs to the result that it hugs.
  bool is_astride() const { return tally_.is_astride; }
  void assume_astride() { absorbed_.is_astride = true; }
  /// Its iterations are about equally long, but its saves come at ever different points of them. So it is
  /// when a script evaluates every 50 steps and saves every 70.
  bool is_drifting() const { return tally_.is_drifting && declared_ == Side::automatic; }
  void assume_drifting() { absorbed_.is_drifting = true; }
  /// It saves in the background, and a save may land after later results. Which result's it is cannot be
  /// told.
  bool is_late() const;
  bool is_too_short_to_train(Seconds time) const { return 16 * time < std::min(first_step_, shortest_step_); }

  /// The time from the result before a write, and to the result after it or else to now.
  Seconds lead_of(const Write& write) const;
  Seconds lag_of(const Write& write) const;

 private:
  struct Range {
    Seconds least = kForever;
    Seconds most = 0;

    void add(Seconds time) { *this = {std::min(least, time), std::max(most, time)}; }
    Seconds width() const { return most - least; }
  };

  /// Counts the stretches between two results in which state was written.
  struct Tally {
    std::int64_t all = 0;
    std::int64_t after = 0;  ///< its writes hug the result before them
    std::int64_t before = 0;
    std::int64_t last_thing = 0;  ///< an iteration's time has passed before them, and next to none after
    std::int64_t at_once = 0;     ///< they follow that result with no time for training
    std::int64_t long_wait = 0;   ///< and the next result comes seconds later
    std::int64_t placed = 0;      ///< it is known what share of the iteration's time had passed at the save
    double shares = 0;            ///< the sum of those
    std::int64_t moved =
        0;  ///< the share differs by a quarter from the earlier run's, towards the other side
    std::int64_t moved_far = 0;  ///< by a half
    Range leads;
    Range lags;
    Range steps;
    Range offsets;                     ///< from a write to the nearer result
    bool computes_first = false;       ///< between a result and a write that hugs the next
    bool computes_afterwards = false;  ///< between a write that came at once and the next result
    bool waits_afterwards = false;     ///< there, for longer than a small program takes to start
    bool saves_quickly = false;        ///< a save was over just after the first result
    bool is_astride = false;
    bool is_drifting = false;
  };

  bool may_be_new_log(const Family& family) const;
  void count(std::int64_t position, Tally& tally) const;
  void measure_drift(std::int64_t position, Seconds lead, Seconds lag, Tally& tally) const;
  void measure_place(std::int64_t position, Tally& tally) const;
  Seconds computing_after(std::int64_t result) const;
  bool may_have_followed_line(const Write& write, const Tally& tally) const;
  bool is_renamed_late() const;
  bool saves_last_thing() const;
  Verdict from_memory(const Family& family, const Habits::Family& known) const;
  bool follows_results(const Family& family) const;
  bool may_be_of_earlier_epoch(const Family& family) const;
  Verdict from_the_start(const Family& family) const;
  Verdict from_later_on(const Family& family) const;
  Verdict after_long_waits(const Family& family) const;
  Side side_by_period(const Family& family) const;
  Side side_by_end(const Family& family) const;

  const WriteHistory& history_;
  Side declared_;
  CodeTraits code_;
  std::int64_t iterations_before_;
  bool trusts_first_files_;
  bool has_exited_ = false;
  bool is_relayed_ = false;
  Habits::Place known_place_;
  Seconds now_ = 0;
  Seconds first_step_ = 0;
  Seconds shortest_step_ = kForever;
  Tally absorbed_;
  Tally tally_;
  bool has_changing_state_ = false;
  std::uint64_t largest_ = 0;
  const std::string* primary_ = nullptr;
};

}  // namespace ratchet::script
