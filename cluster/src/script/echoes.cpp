#include "script/echoes.hpp"

#include <algorithm>
#include <cctype>
#include <utility>

#include <fmt/format.h>
#include <boost/regex.hpp>

#include "script/printed_numbers.hpp"

namespace ratchet::script {
namespace {

constexpr std::size_t kMostKept = 2000;
constexpr std::size_t kTelltaleTwins = 3;

const boost::regex& counter() {
  static const boost::regex regex(R"((?:epoch|step|iter|iteration|round|batch|fold)\W{0,4}(\d+(?:\.\d+)?))",
                                  boost::regex::icase);
  return regex;
}

std::string count_in(const Reading& report) {
  std::string count;
  for (boost::sregex_iterator each(report.line.begin(), report.line.end(), counter()), end; each != end;
       ++each)
    count += (*each)[1].str() + ' ';
  const std::string label = report.label ? fmt::format("{} ", *report.label) : "";
  return count == label ? count : label + count;
}

/// Without what stands before its count, such as the time or the rank of a process.
std::string message_of(const std::string& line) {
  boost::smatch found;
  return boost::regex_search(line, found, counter()) ? std::string(found[0].first, line.end()) : line;
}

std::string wording_of(std::string line) {
  std::erase_if(line, [](unsigned char letter) { return std::isalpha(letter) == 0; });
  return line;
}

}  // namespace

// An equal value alone proves nothing, since a curve may be flat. An echo also comes too soon for a step.
Echoes::Kind Echoes::judge(const Reading& report, double value, Seconds step) {
  Shown shown{count_in(report), value};
  const Seconds gap = report.at.time - std::exchange(last_at_, report.at.time);
  const bool is_at_once = step > kLeastPause && gap < step / 4;
  if (!results_.empty() && !report.line.empty()) {
    if ((is_at_once || gap < kLeastPause) && repeats_last(shown, report.line)) return Kind::of_last;
    is_in_table_ = is_at_once && !shown.count.empty() && repeats_earlier(shown);
    if (is_in_table_) return Kind::of_earlier;
  }
  if (!results_.empty())
    count_twins(is_at_once && shown.count.empty() && !report.line.empty(), same(value, results_.back().value),
                report.line);
  if (results_.size() == kMostKept) results_.pop_front();
  results_.push_back(std::move(shown));
  last_line_ = report.line;
  return Kind::none;
}

bool Echoes::repeats_last(const Shown& shown, const std::string& line) const {
  const Shown& last = results_.back();
  const bool are_counted = !shown.count.empty() && !last.count.empty();
  if (are_counted && shown.count != last.count) return false;
  if (wording_of(line) != wording_of(last_line_)) return agree(shown.value, last.value);
  return are_counted && same(shown.value, last.value) && message_of(line) == message_of(last_line_);
}

bool Echoes::repeats_earlier(const Shown& shown) const {
  if (!is_in_table_ && shown.count == results_.back().count) return false;
  // The values of earlier attempts are not known here, but a table of them begins with the trial's first.
  const bool is_before_attempt = leading_number(shown.count) < leading_number(results_.front().count);
  if (first_value_ && is_before_attempt && (is_in_table_ || agree(shown.value, *first_value_))) return true;
  return std::ranges::any_of(
      results_, [&](const Shown& old) { return old.count == shown.count && agree(shown.value, old.value); });
}

void Echoes::count_twins(bool is_at_once, bool is_same_value, const std::string& line) {
  are_twins_ = are_twins_ && (results_.size() % 2 == 1 ? is_at_once && is_same_value : !is_same_value);
  if (!are_twins_ || results_.size() + 1 != 2 * kTelltaleTwins) return;
  throw Ambiguity(fmt::format(
      "its script seems to print each result twice, as `{}`; add `2>&1 | uniq` to the command, or give a "
      "pattern for `training_iteration`",
      line));
}

bool announces_restore(const std::string& line) {
  static const boost::regex words(R"(\b(?:resum|restor|load)(?:ed|ing)\b)", boost::regex::icase);
  return boost::regex_search(line, words);
}

}  // namespace ratchet::script
