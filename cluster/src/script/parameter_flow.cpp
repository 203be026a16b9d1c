#include "script/parameter_flow.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>
#include <boost/algorithm/string/join.hpp>
#include <boost/regex.hpp>

namespace ratchet::script {
namespace {

bool overlap(const Names& some, const Names& others) {
  return std::ranges::any_of(some, [&](const std::string& name) { return others.contains(name); });
}

std::string as_name(std::string text) {
  std::ranges::replace(text, '-', '_');
  return text.substr(text.rfind('.') + 1);
}

/// Calls `pass_on` for each assignment, again and again, until that adds nothing to `names`.
void spread(const Names& names, const std::vector<Assignment>& assignments, const auto& pass_on) {
  for (std::size_t known = names.size() + 1; std::exchange(known, names.size()) != names.size();)
    std::ranges::for_each(assignments, pass_on);
}

}  // namespace

ParameterFlow::ParameterFlow(const Lines& lines, const std::string& parameter)
    : name_(as_name(parameter)),
      is_nameless_(
          has(lines, fmt::format(R"((?<!\Q{0}\E[= ])(?<!\Q{0}\E[= ]["'])\{{\Q{0}\E\}})", parameter))),
      assignments_(assignments_of(lines)),
      made_{name_} {
  static const boost::regex option(R"(\b(?:add_argument|option|argument|DEFINE_\w+)\((.*))");
  static const boost::regex quoted(R"(["']-*([\w-]+)["'])");
  const boost::regex member(R"(\b(?!self\b)(\w+)(?:\.get\(["']|\[["']|\.)\Q)" + name_ + R"(\E\b)");
  for (const std::string& line : lines) {
    holders_.insert(boost::sregex_token_iterator(line.begin(), line.end(), member, 1), {});
    boost::smatch found;
    if (!boost::regex_search(line, found, option)) continue;
    Names spellings;
    for (boost::sregex_token_iterator word(found[1].first, found[1].second, quoted, 1), end; word != end;)
      spellings.insert(as_name(*word++));
    if (spellings.contains(name_) || (is_nameless_ && has({line}, R"(\b(?:float|int)\b|_float|=\s*[\d.])")))
      made_.merge(spellings);
  }
  for (const Assignment& assignment : assignments_) {
    if (has({assignment.value}, R"(\bparse_(?:known_)?args|RATCHET_CONFIG)"))
      holders_.insert(assignment.targets.begin(), assignment.targets.end());
  }
  spread(made_, assignments_, [&](const Assignment& assignment) {
    if (assignment.is_in_training || assignment.is_update || !reaches(assignment.value)) return;
    std::ranges::set_difference(assignment.targets, holders_, std::inserter(made_, made_.end()));
    made_.insert(assignment.member_of);
  });
}

bool ParameterFlow::reaches(const std::string& code) const {
  static const boost::regex whole_config(R"([(,]\s*\*\*|\bgetattr\()");
  static const boost::regex number_given(R"(\b(?:float|int|eval|loads)\b.*\bargv\b|\$\{?[1-9](?![\w}"]*/))");
  static const boost::regex owner(
      R"(\w+(?:\.get\((?=["']\w+["'])|\[(?=["']\w+["']\])|\.(?!__dict__)(?=\w++(?!\())))");
  return overlap(words_in(code), made_) ||
         overlap(words_in(boost::regex_replace(code, owner, " ")), holders_) ||
         boost::regex_search(code, whole_config) || (is_nameless_ && boost::regex_search(code, number_given));
}

std::optional<std::string> ParameterFlow::overwritten() const {
  Names restored;
  const auto restores = [&](const Assignment& assignment) {
    return !assignment.is_in_training && (assignment.loads || overlap(assignment.sources, restored));
  };
  spread(restored, assignments_, [&](const Assignment& assignment) {
    if (restores(assignment)) restored.insert(assignment.targets.begin(), assignment.targets.end());
  });
  const boost::regex stored(
      fmt::format(R"((?:\(\)|\b(?:{})\b)(?:\[[^\]]*\]|\.\w+)*|\w+["']?\s*[=:])", boost::join(restored, "|")));
  for (const Assignment& assignment : assignments_) {
    // What is made of both, such as a loader of stored data with a tuned batch size, has the new value.
    if (!restores(assignment)) continue;
    const bool is_new = !assignment.is_choice && reaches(boost::regex_replace(assignment.value, stored, " "));
    for (const std::string& target : assignment.targets) {
      if ((made_.contains(target) && !is_new) || holders_.contains(target) || target == kAnyName)
        return target;
    }
  }
  return std::nullopt;
}

}  // namespace ratchet::script
