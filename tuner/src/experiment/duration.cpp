#include "experiment/duration.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "experiment/document/scalars.hpp"
#include "experiment/document/wording.hpp"

namespace ratchet::experiment {
namespace {

constexpr double kLongestSeconds = 100 * 365.25 * 86400;

struct Unit {
  std::string_view symbol;
  std::string_view abbreviation;
  std::string_view name;
  double milliseconds;

  bool is_called(std::string_view word) const {
    if (word == symbol) return true;
    if (word.ends_with('s')) word.remove_suffix(1);
    return word == abbreviation || word == name;
  }

  /// Dividing makes 100ms the same double as 0.1.
  double seconds(double count) const {
    return milliseconds < 1000 ? count / 1000 : count * (milliseconds / 1000);
  }
};

constexpr std::array kUnits = {Unit{"d", "day", "day", 86'400'000}, Unit{"h", "hr", "hour", 3'600'000},
                               Unit{"m", "min", "minute", 60'000}, Unit{"s", "sec", "second", 1000},
                               Unit{"ms", "msec", "millisecond", 1}};

/// Removes the leading run of `characters`, and the spaces after it.
std::string_view take(std::string_view& text, std::string_view characters) {
  const std::string_view run = text.substr(0, text.find_first_not_of(characters));
  text.remove_prefix(std::min(text.find_first_not_of(' ', run.size()), text.size()));
  return run;
}

std::optional<double> sum_of_parts(std::string_view text) {
  double seconds = 0;
  const auto* next = kUnits.begin();  // units must shrink: 1m30m is a slip
  while (!text.empty()) {
    const auto count = document::parse_number(take(text, "0123456789._e+-"));  // no unit starts with an e
    const std::string_view word = take(text, "abcdefghijklmnopqrstuvwxyz");
    next = std::find_if(next, kUnits.end(), [&](const Unit& unit) { return unit.is_called(word); });
    if (!count || count->real < 0 || next == kUnits.end()) return std::nullopt;
    seconds += (next++)->seconds(count->real);
  }
  return seconds;
}

}  // namespace

std::optional<Experiment::Duration> parse_duration(std::string_view text) {
  if (text.empty()) return std::nullopt;
  const auto bare = document::parse_number(text);
  const auto seconds = bare ? bare->real : sum_of_parts(document::lower_case(text));
  if (!seconds || *seconds < 0 || *seconds > kLongestSeconds) return std::nullopt;
  return Experiment::Duration(*seconds);
}

std::string format_duration(Experiment::Duration duration) {
  const double seconds = duration.count();
  std::string text;
  double left = std::round(seconds * 1000);
  for (const Unit& unit : kUnits) {
    const double count = std::floor(left / unit.milliseconds);
    if (count > 0) text += document::format_number(count).append(unit.symbol);
    left -= count * unit.milliseconds;
  }
  const bool is_plain = seconds < 1 || std::trunc(seconds) == seconds;  // 1.5s rather than 1s500ms
  return is_plain && parse_duration(text) == duration ? text : document::format_number(seconds) + "s";
}

}  // namespace ratchet::experiment
