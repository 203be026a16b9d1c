#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "script/memo.hpp"
#include "script/moment.hpp"

namespace ratchet::script {

/// How a file differs from the last time that it was looked at.
struct FileChange {
  enum class Kind {
    open,  ///< it is still being written; another change follows once it is closed
    replaced,
    grew,  ///< its old contents are the start of its new ones
    same,  ///< it was written again, with the contents that it had
    removed,
  };

  std::string path;
  Kind kind = Kind::replaced;
  std::uint64_t size = 0;
  Seconds written_at = 0;
  std::string renamed_from;  ///< the path that it had at the last look, if that was another
};

/// One save of one family of files. Its *position* is the number of results that came before it began.
struct Write {
  std::int64_t position = 0;
  Moment began;
  Moment ended;
  bool is_news = true;  ///< its contents differ from those before it
  std::set<std::string> paths;
  Seconds longest_pause = 0;  ///< between two of its files
};

struct Family {
  std::optional<Habits::Family> known;  ///< from an earlier attempt or trial
  bool is_settings = false;
  std::int64_t saves = 0;       ///< the positions at which it got new contents
  std::int64_t same_saves = 0;  ///< the positions at which it got only its old ones
  std::int64_t growths = 0;
  bool is_saved_inside_steps = false;  ///< it has got new contents several times between two results
  bool was_appended_to = false;
  bool has_outlasted_iteration = false;       ///< a write went on through most of one, and past its result
  bool has_skipped = false;                   ///< some position between two of its `saves` has none
  std::vector<std::int64_t> first_positions;  ///< of its first three `saves`
  std::int64_t last_position = -1;            ///< of its newest write
  std::int64_t last_saved = -1;               ///< the position of the last of its `saves`
  std::int64_t saved_before = -1;             ///< and of the one before that
  std::uint64_t size = 0;                     ///< of its largest file
  std::deque<Write> writes;                   ///< the recent ones
  std::optional<Seconds> last_ended;          ///< the time at which its newest write did
  /// From its last write before the newest result with a write after it, to that result. An epoch fits into
  /// it.
  Seconds last_lag = kForever;
  std::int64_t removed_at = 0;  ///< the order at which a file of its newest write went

  /// It only grows. An earlier attempt that saw it written just once may have taken it for state.
  bool is_log() const { return !is_known_to_change() && growths > 0 && growths >= saves; }
  bool is_known_to_change() const { return known && known->changes; }
};

/// A result. The start of the attempt counts as result 0.
struct Mark {
  Moment at;
  Seconds resumed_at = 0;  ///< when the script went on
  std::int64_t iteration = 0;
  bool is_crowded = false;  ///< it came in one piece of output with others, so it may have been held back
  std::optional<Seconds>
      processor_seconds;  ///< the script's so far, which are read at its first results only
};

/// Records what one attempt writes, family by family, in order with its results. It judges nothing.
class WriteHistory {
 public:
  WriteHistory(const Habits& known, Mark start);

  /// Some process has begun to write this file, or has made this folder.
  void on_touch(const std::string& path, Moment at);
  /// What a look at the folder has found, after the touches that came before it.
  void on_changes(const std::vector<FileChange>& changes, Moment at);
  /// Results come in order, though perhaps after later writes.
  void on_result(Mark mark);
  void on_resumed(Seconds at) { marks_.rbegin()->second.resumed_at = at; }
  /// The script has ended, which has closed all of its files.
  void on_exit() { has_exited_ = true; }
  /// No result that is still to come has an order below this, so earlier writes get their positions.
  void settle_until(std::int64_t order);
  /// Forgets the writes up to this position.
  void forget_up_to(std::int64_t position);

  const std::map<std::string, Family>& families() const { return families_; }
  std::int64_t results() const { return marks_.rbegin()->first; }
  /// Those next to a recent write are kept, and the last few. Null for any other.
  const Mark* mark(std::int64_t result) const;
  /// The order at which the first write began that is unfinished or has no position yet. A file that looks
  /// like a log does not count.
  std::int64_t unsettled_since() const;
  /// Whether a file that may be state is open for writing.
  bool is_being_written() const;
  /// When the last change was found that may be one of state.
  const Moment& changed_at() const { return changed_at_; }
  /// The order at which the newest such write began.
  std::int64_t last_began() const { return last_began_; }
  /// Whether one was to a file that an earlier attempt knew to be state.
  bool has_changed_known_state() const { return has_changed_known_state_; }
  /// The old and new families of files that were written through most of an iteration and past its result,
  /// and then renamed.
  const std::map<std::string, std::string>& renamed_late() const { return renamed_late_; }
  /// A file that has stayed open through several results; empty if there is none.
  const std::string& kept_open() const { return kept_open_; }

 private:
  struct SpentTouch {
    Moment touch;
    Moment look;
  };
  struct Unsettled {
    FileChange change;
    Moment began;
    Moment ended;
    bool is_long = false;
  };

  struct OpenFile {
    Moment began;
    std::int64_t results = 0;  ///< that have come while it was open
    /// A look found it first. The kernel tells of a write when that is done, and emptying a large file is
    /// slow.
    bool awaits_touch = false;
  };

  void on_change(FileChange change, Moment at);
  std::vector<Moment> beginnings_of(const FileChange& change, Moment at);
  bool blocks(const std::string& path, const Moment& began) const;
  void settle(const Unsettled& write);
  void add(Family& family, const Unsettled& write, std::int64_t position);

  std::map<std::string, Family> families_;
  std::map<std::int64_t, Mark> marks_;
  std::map<std::string, std::vector<Moment>> touches_;
  /// The last look may have taken a touch that came while it was under way, and whose change only the next
  /// finds.
  std::map<std::string, SpentTouch> spent_touches_;
  std::map<std::string, OpenFile> open_;
  std::set<std::string>
      long_open_;  ///< the files whose last write went on through most of an iteration, and its result
  std::map<std::string, std::string> renamed_late_;
  std::string kept_open_;
  std::multimap<std::int64_t, Unsettled> unsettled_;  ///< by the order at which they began
  std::int64_t looked_at_ = 0;
  Moment changed_at_;
  std::int64_t last_began_ = 0;
  bool has_changed_known_state_ = false;
  bool has_exited_ = false;
};

}  // namespace ratchet::script
