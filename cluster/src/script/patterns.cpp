#include "script/patterns.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <stdexcept>
#include <utility>

#include <boost/regex.hpp>

namespace ratchet::script {
namespace {

constexpr std::size_t kLongestLine = 64 << 10;
constexpr double kLargestIteration = 1e12;

// `\S+` also takes what follows the number, as in "0.3," or "93%". But "0,5" and "1,024" have two readings.
std::optional<double> leading_number(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t+"), text.size()));
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  const std::string_view rest = text.substr(static_cast<std::size_t>(end - text.data()));
  const bool splits_a_number = rest.starts_with(',') && rest.find_first_of("0123456789") == 1;
  const bool splits_a_word =
      !std::isfinite(number) && !rest.empty() && std::isalpha(static_cast<unsigned char>(rest.front())) != 0;
  if (error != std::errc() || splits_a_number || splits_a_word) return std::nullopt;
  return number;
}

}  // namespace

Report Report::from(const Metrics& reported) {
  Report report;
  std::vector<Metrics::Entry> entries;
  for (const Metrics::Entry& entry : reported) {
    if (entry.name == "time_this_iter_s" || entry.name == "time_total_s" || entry.name == "timestamp")
      throw std::invalid_argument("Ratchet adds `" + entry.name + "` itself; give that metric another name");
    if (entry.name != kIterationName) {
      entries.push_back(entry);
    } else if (entry.value >= 1 && entry.value <= kLargestIteration &&
               std::trunc(entry.value) == entry.value) {
      report.iteration = static_cast<std::int64_t>(entry.value);
    } else {
      throw std::invalid_argument("training_iteration must be a whole number that counts from 1");
    }
  }
  report.metrics = Metrics(std::move(entries));
  return report;
}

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
};

OutputReader::OutputReader(const std::map<std::string, std::string>& patterns, std::string objective)
    : objective_(std::move(objective)) {
  for (const auto& [name, pattern] : patterns) patterns_.push_back({name, boost::regex(pattern)});
  std::stable_partition(patterns_.begin(), patterns_.end(),
                        [this](const Pattern& pattern) { return pattern.name != objective_; });
}

OutputReader::~OutputReader() = default;

OutputReader::Findings OutputReader::read(std::string_view bytes) {
  Findings findings;
  while (!bytes.empty()) {
    const std::size_t end = bytes.find_first_of("\r\n");
    line_ += bytes.substr(0, std::min(end, kLongestLine - line_.size()));
    if (end == std::string_view::npos) break;
    bytes.remove_prefix(end + 1);
    try {
      read_line(std::exchange(line_, {}), findings);
    } catch (const std::runtime_error&) {  // the library gives up on a match that would take too long
      findings.problems.emplace_back("a pattern is too slow for one of the lines");
    }
  }
  return findings;
}

void OutputReader::read_line(std::string_view line, Findings& findings) {
  for (const Pattern& pattern : patterns_) {
    for (boost::cregex_iterator match(line.data(), line.data() + line.size(), pattern.regex), end;
         match != end; ++match) {
      const std::string text = match->str(static_cast<int>(pattern.regex.mark_count()));
      const std::optional<double> number = leading_number(text);
      if (!number) {
        findings.problems.push_back("the pattern of " + pattern.name + " matched `" + text.substr(0, 100) +
                                    "`, which is not a number");
        continue;
      }
      gathered_[pattern.name] = *number;
      if (pattern.name != objective_) continue;
      try {
        findings.reports.push_back(Report::from(std::exchange(gathered_, {})));
      } catch (const std::invalid_argument& error) {
        findings.problems.push_back(std::string("a result is left out: ") + error.what());
      }
    }
  }
}

}  // namespace ratchet::script
