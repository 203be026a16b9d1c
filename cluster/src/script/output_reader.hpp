#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "script/bar_rhythm.hpp"
#include "script/report.hpp"
#include "script/terminal.hpp"

namespace ratchet::script {

/// None if it is a regular expression with one group at most.
std::optional<std::string> problem_with_pattern(const std::string& pattern);

/// Finds results in the output of a script that cannot be edited. See docs/script-rules.md.
class OutputReader {
 public:
  /// `label_stride` is as `BarRhythm` takes it.
  OutputReader(const std::map<std::string, std::string>& patterns, const std::string& objective,
               double label_stride = 0);
  OutputReader(const OutputReader&) = delete;
  OutputReader& operator=(const OutputReader&) = delete;
  ~OutputReader();

  struct Findings {
    std::vector<Reading> reports;
    std::vector<std::string> problems;  ///< matches that were left out
  };

  /// Both throw Ambiguity if a pattern matches two different numbers on one line, or if a bar shows two
  /// validations under one label.
  Findings read(std::string_view bytes, Moment at);
  /// If the script was cut short, a value that is only the last one drawn again gives no result.
  Findings finish(bool was_cut_short);

  /// The earliest order that a report still to come may have, given the output so far.
  std::int64_t unsettled_since() const;
  /// Whether a metric may yet be printed for the last result.
  bool awaits_metrics() const;
  /// A line for each pattern, which says what it has matched.
  std::vector<std::string> describe() const;

 private:
  struct Pattern;
  struct Match {
    double value = 0;
    Moment at;  ///< Whatever is added to its line later does not change this.
    bool is_called_best = false;
    std::string text;
  };
  enum class Side { unknown, before, after };

  void on_draw(const Terminal::Draw& draw);
  std::optional<Match> match(Pattern& pattern, const Terminal::Draw& draw);
  bool shows_other_label(std::string_view text, double label) const;
  bool sums_up(const Match& objective, std::optional<double> label, std::string_view line) const;
  void follow_bar(double label, double value, const Terminal::Draw& draw);
  void take_label(double label, bool has_objective);
  void take_metric(Pattern& pattern, const Match& found, const Terminal::Draw& draw);
  void take_objective(Reading report, const Terminal::Draw& draw);
  bool is_drawn_again(double value, const Terminal::Draw& draw) const;
  void place_strays(std::optional<Seconds> next_result_at);
  void amend(const std::string& name, double value);
  void give(Reading report);
  void give_held();

  std::vector<Pattern> patterns_;
  std::string objective_;
  Terminal terminal_;
  BarRhythm rhythm_;
  Findings findings_;

  Metrics gathered_;             ///< for the next result
  std::optional<double> label_;  ///< likewise
  Side label_side_ = Side::unknown;
  /// A result that waits for its label, or for the last value that is drawn under its label.
  std::optional<Reading> held_;
  bool holds_whole_line_ = false;  ///< `held_` was printed once, as a line, so it is no progress bar
  bool holds_labelled_bar_ = false;
  bool are_results_called_best_ = false;
  std::optional<Reading> last_;
  std::string lowest_;  ///< of the objective, as it was printed
  std::string highest_;
  std::int64_t results_ = 0;
  std::int64_t objective_row_ = -1;
  std::int64_t row_ = -1;        ///< of the last draw
  std::int64_t fresh_row_ = -1;  ///< the last one whose first draw had no objective
};

}  // namespace ratchet::script
