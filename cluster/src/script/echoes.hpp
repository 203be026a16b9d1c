#pragma once

#include <deque>
#include <optional>
#include <string>

#include "script/report.hpp"

namespace ratchet::script {

/// Tells a new result from a line that only shows an earlier one again, as a second log handler, a message
/// about a save or a closing table of the epochs does.
class Echoes {
 public:
  enum class Kind { none, of_last, of_earlier };

  /// A restored attempt gives the value of its trial's first result.
  explicit Echoes(std::optional<double> first_value = {}) : first_value_(first_value) {}

  /// `step` is how long the last result took. Throws Ambiguity if every result seems to come twice, and
  /// nothing in the lines proves that.
  Kind judge(const Reading& report, double value, Seconds step);

 private:
  struct Shown {
    std::string count;  ///< its label, or else the epoch and the step that its line names
    double value = 0;
  };

  bool repeats_last(const Shown& shown, const std::string& line) const;
  bool repeats_earlier(const Shown& shown) const;
  void count_twins(bool is_at_once, bool is_same_value, const std::string& line);

  std::optional<double> first_value_;
  std::deque<Shown> results_;  ///< the recent ones
  std::string last_line_;
  Seconds last_at_ = 0;       ///< of a result or an echo
  bool is_in_table_ = false;  ///< the last line showed an earlier result
  bool are_twins_ = true;     ///< every second result so far has repeated the one before it at once
};

/// Whether the line says that the script has restored a checkpoint.
bool announces_restore(const std::string& line);

}  // namespace ratchet::script
