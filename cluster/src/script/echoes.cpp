#include "script/echoes.hpp"

#include <algorithm>
#include <cctype>
#include <string_view>
#include <utility>

#include <fmt/format.h>
#include <boost/regex.hpp>

#include "script/printed_numbers.hpp"

namespace ratchet::script {
namespace {

constexpr std::size_t kMostKept = 2000;
constexpr std::size_t kTelltaleTwins = 3;
/// Two lines with no work between them are never further apart, even on a busy machine.
constexpr Seconds kLongestGap = 0.1;

std::optional<boost::smatch> counter_in(const std::string& line) {
  static const boost::regex counter(R"((?:epoch|step|iter|iteration|round|batch|fold)\W{0,4}(\d+(?:\.\d+)?))",
                                    boost::regex::icase);
  boost::smatch found;
  return boost::regex_search(line, found, counter) ? std::optional(found) : std::nullopt;
}

/// Without what stands before its count, such as the time or the rank of a process.
std::string_view message_of(const std::string& line) {
  const auto counter = counter_in(line);
  return counter ? std::string_view((*counter)[0].first, line.end()) : line;
}

/// Whether one of the words stands before the line's count and its value.
bool begins_with(const Reading& report, const boost::regex& words) {
  const std::string& line = report.line;
  const auto counter = counter_in(line);
  const auto end = counter ? static_cast<std::size_t>(counter->position()) : line.size();
  return boost::regex_search(line.substr(0, std::min(end, line.rfind(report.value))), words);
}

std::string words_in(std::string line) {
  std::erase_if(line, [](unsigned char byte) { return std::isalpha(byte) == 0; });
  return line;
}

bool begins_with_save(const Reading& report) {
  static const boost::regex saving(R"(\b(?:sav(?:e|ed|ing)|checkpoint(?:ed|ing)?)\b)", boost::regex::icase);
  return begins_with(report, saving);
}

}  // namespace

Echoes::Kind Echoes::judge(const Reading& report, Seconds step, Seconds delayed) {
  Shown shown{report.label ? report.label : count_in(report.line), report.value};
  const Seconds at = report.at.time - delayed;
  const Seconds gap = at - std::exchange(last_at_, at);
  const bool is_at_once = step > kLeastPause && gap < std::min(step / 4, kLongestGap);
  if (!results_.empty() && !report.line.empty()) {
    was_in_table_ = is_at_once && is_in_table(shown);
    if (was_in_table_) return Kind::of_earlier;
    // A busy machine may hold a copy up. It is still known by its other heading, or by the copies before it.
    const bool is_expected =
        shown.count && (words_in(report.line) != words_in(last_line_) || (prints_copies_ && !has_copy_));
    if ((is_at_once || gap < kLeastPause || is_expected) && is_copy_of_last(shown, report.line)) {
      prints_copies_ = has_copy_ = true;
      return Kind::of_last;
    }
    if (tells_of_save(shown, report)) return Kind::of_last;
  }
  if (!results_.empty()) count_twins(shown, report.line, gap, is_at_once);
  if (results_.size() < kMostKept) results_.push_back(shown);
  last_ = std::move(shown);
  last_line_ = report.line;
  has_copy_ = false;
  was_last_a_save_ = begins_with_save(report);
  return Kind::none;
}

bool Echoes::is_copy_of_last(const Shown& shown, const std::string& line) const {
  const std::string& last = last_line_;
  if (last.empty() || shown.value != last_.value || shown.count != last_.count) return false;
  if (shown.count)
    return message_of(line) == message_of(last) || line.ends_with(last) || last.ends_with(line);
  return line != last && (line.ends_with(last) || last.ends_with(line));
}

bool Echoes::tells_of_save(const Shown& shown, const Reading& report) const {
  const bool is_later = shown.count && last_.count && *shown.count > *last_.count;
  return !is_later && agree_as_printed(shown.value, last_.value) && begins_with_save(report) &&
         !was_last_a_save_;
}

// A table begins with the first result of the attempt or of the trial. The other values of earlier attempts
// are not known here.
bool Echoes::is_in_table(const Shown& shown) const {
  if (!shown.count || !last_.count) return false;
  const auto is_shown = [&](const Shown& old) {
    return old.count == shown.count && agree_as_printed(shown.value, old.value);
  };
  const bool is_before_attempt = !first_value_.empty() && shown.count < results_.front().count;
  if (was_in_table_) return is_before_attempt || std::ranges::any_of(results_, is_shown);
  return shown.count < last_.count &&
         (is_before_attempt ? agree_as_printed(shown.value, first_value_) : is_shown(results_.front()));
}

void Echoes::count_twins(const Shown& shown, const std::string& line, Seconds gap, bool is_at_once) {
  const bool is_prompt = is_at_once || gap < kLeastPause;
  if (results_.size() % 2 == 0) {
    are_twins_ = are_twins_ && (!is_prompt || shown.value != last_.value);
    works_between_pairs_ = works_between_pairs_ && !is_prompt;
    return;
  }
  are_twins_ = are_twins_ && is_prompt && !shown.count && !line.empty() && line == last_line_;
  if (are_twins_ && results_.size() + 1 == 2 * kTelltaleTwins) ask_about_twins();
}

void Echoes::check_end() const {
  if (are_twins_ && works_between_pairs_ && results_.size() >= 2) ask_about_twins();
}

void Echoes::ask_about_twins() const {
  throw Ambiguity(fmt::format(
      "its script seems to print each result twice, as `{}`; add `2>&1 | uniq` to the command, or give a "
      "pattern for `training_iteration`",
      last_line_));
}

std::optional<double> count_in(const std::string& line) {
  const auto counter = counter_in(line);
  return counter ? leading_number(counter->str(1)) : std::nullopt;
}

bool tells_of_restore(const Reading& report) {
  static const boost::regex restoring(R"(\b(?:resum|restor|continu)(?:e|ed|ing)\b|\bload(?:ed|ing)\b)",
                                      boost::regex::icase);
  return begins_with(report, restoring);
}

}  // namespace ratchet::script
