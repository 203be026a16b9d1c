#pragma once

#include <deque>
#include <optional>
#include <string>
#include <utility>

#include "script/report.hpp"

namespace ratchet::script {

/// Tells a new result from a line that only shows an earlier one again. An equal value alone proves nothing,
/// since a curve may be flat, so a line in doubt is a result.
class Echoes {
 public:
  enum class Kind {
    none,
    of_last,     ///< a second log handler has printed it, or it tells of that result's save
    of_earlier,  ///< it is in a table of the epochs
  };

  /// A restored attempt gives the value of its trial's first result, as text.
  explicit Echoes(std::string first_value = {}) : first_value_(std::move(first_value)) {}

  /// `step` is how long the last result took, and `delayed` the sum of the times for which earlier lines have
  /// gone unnoticed or unread. Throws Ambiguity if every result seems to come twice, and nothing in the lines
  /// proves that.
  Kind judge(const Reading& report, Seconds step, Seconds delayed = 0);
  /// No more lines will come, so it throws after fewer pairs.
  void check_end() const;

 private:
  struct Shown {
    std::optional<double> count;  ///< its label, or else the first epoch or step that its line names
    std::string value;
  };

  bool is_copy_of_last(const Shown& shown, const std::string& line) const;
  bool tells_of_save(const Shown& shown, const Reading& report) const;
  bool is_in_table(const Shown& shown) const;
  void count_twins(const Shown& shown, const std::string& line, Seconds gap, bool is_at_once);
  [[noreturn]] void ask_about_twins() const;

  std::string first_value_;
  std::deque<Shown> results_;  ///< the first ones of the attempt
  Shown last_;
  std::string last_line_;
  bool was_last_a_save_ = false;  ///< its line began as the message of a save does
  Seconds last_at_ = 0;           ///< of a result or an echo
  bool prints_copies_ = false;
  bool has_copy_ = false;  ///< of the last result
  bool was_in_table_ = false;
  bool are_twins_ = true;  ///< every second result so far has repeated the one before it at once
  bool works_between_pairs_ = true;
};

/// The first epoch or step that a line names.
std::optional<double> count_in(const std::string& line);

/// Whether its line begins by saying that the script has restored a checkpoint.
bool tells_of_restore(const Reading& report);

}  // namespace ratchet::script
