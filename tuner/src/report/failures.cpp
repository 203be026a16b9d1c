#include "report/failures.hpp"

#include <algorithm>

#include "report/names.hpp"
#include "report/table.hpp"

namespace ratchet::report {
namespace {

constexpr std::size_t kCauseWidth = 300;

/// An exit status says little, so the last line of the log joins it.
std::string cause_in(std::string_view error) {
  const std::string_view first = error.substr(0, error.find('\n'));
  error = error.substr(0, error.find_last_not_of(" \r\n") + 1);
  if (first.size() >= error.size() || first.find("exited with status") == std::string_view::npos)
    return std::string(first);
  return std::string(first) + ": " + std::string(error.substr(error.find_last_of("\r\n") + 1));
}

/// Leaves out each number, but for an exit status or a signal's.
std::string pattern_of(std::string_view cause) {
  std::string pattern;
  for (std::size_t digit = 0; (digit = cause.find_first_of("0123456789")) != std::string_view::npos;) {
    pattern += cause.substr(0, digit);
    const std::size_t end = std::min(cause.find_first_not_of("0123456789abcdefx.+-", digit), cause.size());
    if (pattern.ends_with("status ") || pattern.ends_with("signal "))
      pattern += cause.substr(digit, end - digit);
    if (pattern.ends_with('-')) pattern.pop_back();
    cause.remove_prefix(end);
  }
  return pattern.append(cause);
}

}  // namespace

const std::string& Failures::add(const core::TrialRecord& trial) {
  const std::string cause = fit(printable(cause_in(trial.error)), kCauseWidth);
  Group& group = by_pattern_.try_emplace(pattern_of(cause), Group{cause}).first->second;
  group.trials.push_back(static_cast<std::int64_t>(trial.id));
  return group.cause;
}

std::vector<Failures::Group> Failures::groups() const {
  std::vector<Group> groups;
  for (const auto& [pattern, group] : by_pattern_) groups.push_back(group);
  std::ranges::stable_sort(groups, std::greater{}, [](const Group& group) { return group.trials.size(); });
  return groups;
}

}  // namespace ratchet::report
