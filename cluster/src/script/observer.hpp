#pragma once

#include <deque>
#include <map>
#include <set>

#include "messages/plan.hpp"
#include "script/code_traits.hpp"
#include "script/echoes.hpp"
#include "script/export_trail.hpp"
#include "script/numbering.hpp"
#include "script/output_reader.hpp"
#include "script/script_io.hpp"

namespace ratchet::script {

/// All that a `ScriptCore` must know of its attempt.
struct Terms {
  std::map<std::string, std::string> patterns;
  Objective objective;
  Side declared = Side::automatic;
  bool saves = true;
  bool is_first_node = true;
  CodeTraits code;
  Stops stops;
  Seconds step_timeout = kForever;
  /// For so long after a clean exit, a notice shows that a shutdown script had told it to quit.
  Seconds grace = 0;
  std::int64_t iteration = 0;
  bool is_restored = false;
  bool shares_path = false;  ///< see `TakenPath::is_shared`
  Memo memo;
  Lessons lessons;
};

/// One result, as the attempt has it.
struct Row {
  std::int64_t iteration = 0;
  Metrics metrics;
  Score score;
  Seconds seconds = 0;
  Seconds total_seconds = 0;  ///< of this attempt
  double best_loss = 0;       ///< of the trial so far
  double count = -1;          ///< the epoch or step that its line names
};

/// Follows a script: it reads the output, looks at the folder and takes snapshots, and puts all of that in
/// one order. It numbers the results and hands everything to `Evidence`. It never acts on the script.
class Observer {
 public:
  /// A result, or further metrics for one, that the worker has not been told.
  struct News {
    std::int64_t result = 0;
    bool amends = false;
  };

  /// Both must outlive it.
  Observer(const Terms& terms, ScriptIo& io);

  /// It has been started, or has returned from `report`.
  void on_resumed();
  void on_report(Reading report);
  /// The script says that it has saved inside an iteration, and waits.
  void on_save_inside_step();
  void on_exit(bool was_cut_short);
  /// Writes from now on may be a signal handler's, so they are no evidence unless a result follows them.
  void on_signal();

  /// The trial ends here. Throws Ambiguity if each of its results may have come twice.
  void check_doubles() const { echoes_.check_end(); }

  /// Takes in what the script has done. It reads output only if `may_read`, and looks at the folder when that
  /// is due. Returns whether it has looked.
  bool observe(bool may_read);
  void look();
  /// Judges the evidence, after a snapshot if `may_copy` and one would be of use.
  void review(bool may_copy);
  /// The same for the exports.
  void review_exports();
  /// A snapshot of the folder as the last look found it.
  std::optional<SnapshotId> snapshot_now();
  /// When `observe` is next due.
  Seconds next_look() const;

  std::int64_t results() const { return evidence_.history().results(); }
  /// Row 0 stands for the start of the attempt.
  const Row& row(std::int64_t result) const { return rows_.at(result); }
  std::deque<News>& news() { return news_; }
  Evidence& evidence() { return evidence_; }
  const Evidence& evidence() const { return evidence_; }
  /// Null unless it has exports to follow.
  ExportTrail* exports() { return exports_ ? &*exports_ : nullptr; }
  const OutputReader& reader() const { return reader_; }
  /// It runs freely, and never waits in `report`.
  bool is_watched() const;
  /// It has no results to go by, so each rest of its folder is a checkpoint.
  bool is_free() const { return is_watched() && terms_.patterns.empty(); }
  bool has_unread_output() const { return output_at_.has_value(); }
  /// Of the results up to the last iteration.
  const Score& best_score() const { return best_; }
  /// Whether this is the result of the trial's last iteration. Later reports without the objective join it.
  bool is_last(std::int64_t result) const { return result == last_result_ && result > 0; }
  Seconds step_seconds() const { return row(results()).seconds; }

  bool has_snapshot(SnapshotId id) const { return held_.contains(id); }
  /// Whether the folder has not changed since this snapshot. Number 0 is the folder at the start.
  bool is_up_to_date(SnapshotId id) const { return id == newest_ && !is_stale_; }
  Seconds changed_at() const { return changed_at_; }
  /// Drops the snapshots and the rows that can no longer be needed, but none of these snapshots.
  void keep_only(const std::set<SnapshotId>& snapshots, std::int64_t first_unsent);
  std::string memo_of(std::int64_t result, bool is_later, bool is_mid_step) const;

  /// Of the writes since the first signal: when the first was seen, and how many results had come by the
  /// last.
  struct HandlerSave {
    Seconds began_at = 0;
    std::int64_t results = 0;
  };
  const std::optional<HandlerSave>& handler_save() const { return handler_save_; }

 private:
  Moment moment() { return {++order_, io_.now()}; }
  void take_signs() { take_signs(io_.signs()); }
  void take_signs(std::vector<Sign> signs);
  bool may_be_loading() const { return terms_.is_restored && results() == 0; }
  void count_delay(Seconds since);
  std::int64_t horizon() const;
  void take(OutputReader::Findings findings);
  void add(Reading report, bool is_crowded);
  std::string value_of(const Metrics& metrics) const;
  bool has_checkpoint_value(const Reading& first) const;
  bool evaluates_checkpoint(const Reading& first) const;
  bool quotes_checkpoint(const Reading& first) const;
  bool is_echo(Reading& report);
  Numbering::Resumption resumption(const Reading& first);

  const Terms& terms_;
  ScriptIo& io_;
  OutputReader reader_;
  Echoes echoes_;
  Numbering numbering_;
  Evidence evidence_;
  std::optional<ExportTrail> exports_;
  std::map<std::int64_t, Row> rows_;
  std::deque<News> news_;
  std::string first_result_;
  std::int64_t last_result_ = 0;
  Score best_;
  std::int64_t order_ = 0;
  std::int64_t looked_at_ = 0;  ///< an order, like the next two
  std::int64_t touched_at_ = 0;
  std::int64_t held_back_at_ = 0;  ///< of the last output that had to wait for a look
  std::optional<Moment> output_at_;
  Seconds step_began_at_ = 0;
  Seconds delayed_ = 0;  ///< in all, for which output has waited to be read, or may have waited for a copy
  Seconds look_at_ = 0;
  Seconds look_cost_ = 0;
  Seconds changed_at_ = 0;
  bool has_reported_ = false;
  bool has_evaluated_checkpoint_ = false;
  bool has_seen_echo_ = false;
  Seconds quoted_at_ = kForever;
  int problems_shown_ = 0;

  std::set<SnapshotId> held_;
  SnapshotId newest_ = 0;
  bool is_stale_ = false;

  std::set<std::string> touched_;               ///< until the first result, like the next two
  std::map<std::string, std::int64_t> opened_;  ///< with the order at which each first was
  std::set<std::string> read_;

  std::int64_t signalled_at_ = Moment::kNever;
  std::optional<HandlerSave> handler_save_;
};

}  // namespace ratchet::script
