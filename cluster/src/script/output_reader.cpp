#include "script/output_reader.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/format.h>
#include <boost/regex.hpp>

#include "script/printed_numbers.hpp"

namespace ratchet::script {
namespace {

constexpr std::size_t kLongestQuote = 300;

bool search(std::string_view text, const boost::regex& regex, boost::cmatch& found) {
  try {
    return !text.empty() && boost::regex_search(text.data(), text.data() + text.size(), found, regex);
  } catch (const std::runtime_error&) {  // `OutputReader::match` will tell the user that it is too slow.
    return false;
  }
}

/// For the text in front of a number, such as "Done. Best val_loss=" or "Improved in epoch 3, val_loss=".
bool calls_it_best(std::string_view before) {
  static const boost::regex best(R"((?<![a-z])(?<!no )(?<!not )(?:best|improved)(?![a-z]))"
                                 R"((?:\D*(?:epoch|step|iter\w*|round)\W{0,3}\d[\d/]*)?\D*$)",
                                 boost::regex::icase);
  constexpr std::size_t kReach = 60;
  boost::cmatch found;
  return search(before.substr(before.size() - std::min(before.size(), kReach)), best, found);
}

void merge(Metrics& into, const Metrics& more) {
  for (const auto& [name, value] : more) into[name] = value;
}

}  // namespace

std::optional<std::string> problem_with_pattern(const std::string& pattern) {
  const boost::regex regex(pattern, boost::regex::no_except);
  if (regex.status() != 0 || pattern.empty()) return "it must be a regular expression, such as 'loss=(\\S+)'";
  if (regex.mark_count() > 1)
    return "it must have one group, around the number; write (?:...) for the others";
  return std::nullopt;
}

struct OutputReader::Pattern {
  std::string name;
  boost::regex regex;
  Side side = Side::unknown;  ///< of the objective that it belongs to
  /// Its first match, if that came between two later results. The nearer one gets it.
  std::optional<std::pair<double, Seconds>> stray;
  std::int64_t lines = 0;
  std::string first_line;
  double first_value = 0;
};

OutputReader::OutputReader(const std::map<std::string, std::string>& patterns, const std::string& objective,
                           double label_stride)
    : objective_(objective),
      terminal_([this](const Terminal::Draw& draw) { on_draw(draw); }),
      rhythm_(label_stride),
      label_side_(patterns.contains(std::string(kLabelName)) ? Side::unknown : Side::before) {
  for (const auto& [name, pattern] : patterns) patterns_.push_back({name, boost::regex(pattern)});
  std::stable_partition(patterns_.begin(), patterns_.end(),
                        [&](const Pattern& pattern) { return pattern.name != objective; });
}

OutputReader::~OutputReader() = default;

OutputReader::Findings OutputReader::read(std::string_view bytes, Moment at) {
  terminal_.write(bytes, at);
  if (held_ && held_->label && shows_other_label(terminal_.unfinished().text, *held_->label)) give_held();
  return std::exchange(findings_, {});
}

// A bar may not be drawn again for a long time, so its new label counts before the draw is known to be whole.
bool OutputReader::shows_other_label(std::string_view text, double label) const {
  const auto pattern = std::ranges::find(patterns_, kLabelName, &Pattern::name);
  boost::cmatch found;
  if (pattern == patterns_.end() || !search(text, pattern->regex, found)) return false;
  const auto& group = found[static_cast<int>(pattern->regex.mark_count())];
  return group.second != text.data() + text.size() && leading_number(group.str()).value_or(label) != label;
}

OutputReader::Findings OutputReader::finish(bool was_cut_short) {
  terminal_.finish();
  if (was_cut_short && held_ && held_->label && last_ &&
      same(held_->metrics.at(objective_), last_->metrics.at(objective_)))
    held_.reset();
  give_held();
  place_strays(std::nullopt);
  return std::exchange(findings_, {});
}

std::optional<OutputReader::Match> OutputReader::match(Pattern& pattern, const Terminal::Draw& draw) {
  const std::string_view line = draw.text;
  Moment at;
  std::optional<double> found;
  std::optional<double> rival;
  std::string unclear;
  std::string printed;
  bool is_called_best = false;
  try {
    for (boost::cregex_iterator each(line.data(), line.data() + line.size(), pattern.regex), end; each != end;
         ++each) {
      const auto& group = (*each)[static_cast<int>(pattern.regex.mark_count())];
      const std::string text = group.str();
      const std::optional<double> number = leading_number(text);
      if (!number && pattern.name == objective_ && leading_number(text.substr(0, text.find(',')))) {
        unclear = text;
      } else if (!number) {
        findings_.problems.push_back(fmt::format("the pattern of {} matched `{}`, which is not a number",
                                                 pattern.name, text.substr(0, kLongestQuote)));
      } else {
        (found && !same(*found, *number) ? rival : found) = number;
        at = draw.moment_of(group.first);
        printed = text.substr(0, kLongestQuote);
        is_called_best = pattern.name == objective_ && calls_it_best({line.data(), group.first});
      }
    }
  } catch (const std::runtime_error&) {  // The library gives up on a match that would take too long.
    findings_.problems.emplace_back("a pattern is too slow for one of the lines");
  }
  if (!unclear.empty()) {
    throw Ambiguity(fmt::format(
        "the pattern of `{}` matches `{}` in the line `{}`, and a comma between digits has several readings; "
        "have the script print a plain number, or make the pattern end before the comma",
        pattern.name, unclear.substr(0, kLongestQuote), line.substr(0, kLongestQuote)));
  }
  if (found && rival) {
    throw Ambiguity(fmt::format(
        "the pattern of `{}` matches both {} and {} in the line `{}`; make it match only one of them, as "
        "'\\bval_loss=(\\S+)' does",
        pattern.name, *found, *rival, line.substr(0, kLongestQuote)));
  }
  if (found && pattern.lines++ == 0) {
    pattern.first_line = line.substr(0, kLongestQuote);
    pattern.first_value = *found;
  }
  return found ? std::optional(Match{*found, at, is_called_best, std::move(printed)}) : std::nullopt;
}

void OutputReader::on_draw(const Terminal::Draw& draw) {
  Reading report;
  std::vector<std::pair<Pattern*, Match>> matches;
  for (Pattern& pattern : patterns_) {
    const std::optional<Match> found = match(pattern, draw);
    if (found && pattern.name != kLabelName) matches.emplace_back(&pattern, *found);
    if (found && pattern.name == kLabelName && std::isfinite(found->value)) report.label = found->value;
  }
  const bool has_objective = !matches.empty() && matches.back().first->name == objective_;
  if (has_objective && results_ == 0 && !held_)
    are_results_called_best_ = matches.back().second.is_called_best;
  if (has_objective && sums_up(matches.back().second, report.label, draw.text)) return;
  if (report.label) take_label(*report.label, has_objective);
  for (const auto& [pattern, found] : matches) {
    if (!has_objective) {
      take_metric(*pattern, found, draw);
      continue;
    }
    report.metrics[pattern->name] = found.value;
    report.at = found.at;  // The objective's is the last.
    if (pattern->side == Side::unknown) pattern->side = Side::before;
  }
  if (has_objective && report.label && draw.is_redrawn)
    follow_bar(*report.label, matches.back().second.value, draw);
  if (has_objective) report.value = matches.back().second.text;
  if (has_objective && !draw.is_redrawn) report.line = draw.text.substr(0, kLongestQuote);
  if (has_objective) take_objective(std::move(report), draw);
  if (has_objective) objective_row_ = draw.row;
  if (!has_objective && draw.row != row_) fresh_row_ = draw.row;
  row_ = draw.row;
}

// A line that tells of a new best may be its epoch's only one, and Python prints 1.0 for the value after
// 0.9667.
bool OutputReader::sums_up(const Match& objective, std::optional<double> label, std::string_view line) const {
  static const boost::regex news(R"(\b(?:new|improved)\b)", boost::regex::icase);
  if (!objective.is_called_best || are_results_called_best_) return false;
  const std::optional<Reading>& last = held_ ? held_ : last_;
  if (label && last && last->label && *label > *last->label) return false;
  boost::cmatch found;
  const std::size_t least_decimals = search(line, news, found) ? 2 : 0;
  return agree_as_printed(objective.text, lowest_, least_decimals) ||
         agree_as_printed(objective.text, highest_, least_decimals);
}

void OutputReader::follow_bar(double label, double value, const Terminal::Draw& draw) {
  static const boost::regex held_out("val|test|dev", boost::regex::icase);
  if (!rhythm_.on_value(label, value) || !boost::regex_search(patterns_.back().regex.str(), held_out)) return;
  throw Ambiguity(
      fmt::format("its progress bar shows a second lasting value of `{}` under one label, in `{}`, so the "
                  "script seems to "
                  "validate several times in an epoch; remove the pattern of `training_iteration`, and each "
                  "value is a result",
                  objective_, draw.text.substr(0, kLongestQuote)));
}

void OutputReader::take_label(double label, bool has_objective) {
  rhythm_.on_label(label);
  if (held_ && !held_->label && !has_objective) {
    label_side_ = Side::after;
    held_->label = label;
    return give_held();
  }
  if (label_side_ == Side::unknown) label_side_ = Side::before;
  if (held_ && held_->label != label) give_held();
  if (!has_objective && label_side_ == Side::before && !held_) label_ = label;
}

void OutputReader::take_metric(Pattern& pattern, const Match& found, const Terminal::Draw& draw) {
  const auto& [value, at, is_called_best, text] = found;
  const std::int64_t seen = results_ + (held_ ? 1 : 0);
  if (pattern.side == Side::unknown) {
    const bool next_has_begun = !gathered_.empty() || label_.has_value();
    if (seen == 0 || next_has_begun || draw.is_redrawn) pattern.side = Side::before;
    if (seen == 1 && pattern.side == Side::unknown) pattern.side = Side::after;
  }
  if (pattern.side == Side::unknown) pattern.stray = {value, at.time};
  if (pattern.side == Side::before) gathered_[pattern.name] = value;
  if (pattern.side == Side::after) amend(pattern.name, value);
}

void OutputReader::amend(const std::string& name, double value) {
  std::optional<Reading>& owner = held_ ? held_ : last_;
  if (!owner || owner->metrics.contains(name)) return;
  owner->metrics[name] = value;
  if (!held_) findings_.reports.push_back({.metrics = {{name, value}}, .amends = true});
}

void OutputReader::place_strays(std::optional<Seconds> next_result_at) {
  for (Pattern& pattern : patterns_) {
    if (!pattern.stray || !last_) continue;
    const auto [value, at] = *pattern.stray;
    pattern.stray.reset();
    const bool follows = !next_result_at || 2 * (at - last_->at.time) < *next_result_at - at;
    follows ? amend(pattern.name, value) : void(gathered_[pattern.name] = value);
  }
}

// An equal value is a new result only on a row of its own: one that began without the objective, as a new
// progress bar does, or that has no other draw. A bar that a message has pushed down has neither.
bool OutputReader::is_drawn_again(double value, const Terminal::Draw& draw) const {
  if (!draw.is_redrawn || !last_ || !same(value, last_->metrics.at(objective_))) return false;
  const bool is_alone = draw.ends_line && draw.row != row_;
  return draw.row <= objective_row_ || (draw.row != fresh_row_ && !is_alone);
}

void OutputReader::take_objective(Reading report, const Terminal::Draw& draw) {
  const double value = report.metrics.at(objective_);
  const bool has_own_label = report.label.has_value();
  if (value < leading_number(lowest_).value_or(kForever)) lowest_ = report.value;
  if (value > leading_number(highest_).value_or(-kForever)) highest_ = report.value;
  if (held_ && holds_whole_line_ && !draw.is_redrawn && !agree_as_printed(report.value, held_->value, 1))
    give_held();
  holds_whole_line_ = false;
  if (held_ && held_->label && (has_own_label || (draw.is_redrawn && draw.row == objective_row_))) {
    merge(held_->metrics, std::exchange(gathered_, {}));
    merge(held_->metrics, report.metrics);
    held_->at = report.at;
    held_->value = report.value;
    if (!draw.is_redrawn || (draw.ends_line && !has_own_label)) give_held();
    return;
  }
  if (held_ && label_side_ == Side::unknown) label_side_ = Side::before;
  give_held();
  if (!has_own_label) report.label = label_;
  label_.reset();
  const bool is_new_label = report.label && (!last_ || last_->label != report.label);
  if (!is_new_label && is_drawn_again(value, draw)) return;

  place_strays(report.at.time);
  merge(gathered_, report.metrics);
  report.metrics = std::exchange(gathered_, {});
  const bool may_change = draw.is_redrawn && (has_own_label || !draw.ends_line);
  if (report.label ? may_change : label_side_ != Side::before) {
    held_ = std::move(report);
    holds_whole_line_ = draw.ends_line;
    holds_labelled_bar_ = has_own_label && draw.is_redrawn;
  } else {
    give(std::move(report));
  }
}

void OutputReader::give(Reading report) {
  ++results_;
  last_ = report;
  findings_.reports.push_back(std::move(report));
}

void OutputReader::give_held() {
  std::optional<Reading> report = std::exchange(held_, std::nullopt);
  if (!report) return;
  const bool is_same_value = last_ && same(report->metrics.at(objective_), last_->metrics.at(objective_));
  if (!holds_labelled_bar_ || rhythm_.take_result(report->label.value_or(0), is_same_value))
    give(std::move(*report));
}

std::int64_t OutputReader::unsettled_since() const {
  if (held_) return held_->at.order;
  const Terminal::Draw draw = terminal_.unfinished();
  boost::cmatch found;
  return !patterns_.empty() && search(draw.text, patterns_.back().regex, found)
             ? draw.moment_of(found[0].first).order
             : Moment::kNever;
}

bool OutputReader::awaits_metrics() const {
  return last_ && std::ranges::any_of(patterns_, [&](const Pattern& pattern) {
           return pattern.name != kLabelName && !last_->metrics.contains(pattern.name) &&
                  (pattern.side == Side::after || (pattern.side == Side::unknown && results_ == 1));
         });
}

std::vector<std::string> OutputReader::describe() const {
  std::vector<std::string> lines;
  for (const Pattern& pattern : patterns_) {
    lines.push_back(pattern.lines == 0
                        ? fmt::format("the pattern of `{}` matched nothing", pattern.name)
                        : fmt::format("the pattern of `{}` matched {} line{}, first {} in `{}`", pattern.name,
                                      pattern.lines, pattern.lines == 1 ? "" : "s", pattern.first_value,
                                      pattern.first_line));
  }
  return lines;
}

}  // namespace ratchet::script
