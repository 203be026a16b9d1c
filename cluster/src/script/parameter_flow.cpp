#include "script/parameter_flow.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>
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

/// Adds the targets of each assignment that `passes_on`, until there are no more.
void spread(Names& names, const std::vector<Assignment>& assignments, const auto& passes_on) {
  for (std::size_t known = names.size() + 1; std::exchange(known, names.size()) != names.size();) {
    for (const Assignment& assignment : assignments) {
      if (passes_on(assignment)) names.insert(assignment.targets.begin(), assignment.targets.end());
    }
  }
}

}  // namespace

ParameterFlow::ParameterFlow(const Lines& lines, const std::string& parameter)
    : lines_(lines),
      name_(as_name(parameter)),
      is_nameless_(
          has(lines, fmt::format(R"((?<!\Q{0}\E[= ])(?<!\Q{0}\E[= ]["'])\{{\Q{0}\E\}})", parameter))),
      assignments_(assignments_of(lines)),
      made_{name_} {
  static const boost::regex option(R"(\b(?:add_argument|option|argument|DEFINE_\w+)\((.*))");
  static const boost::regex quoted(R"(["']-*([\w-]+)["'])");
  for (const std::string& line : lines) {
    boost::smatch found;
    if (!boost::regex_search(line, found, option)) continue;
    Names spellings;
    for (boost::sregex_token_iterator word(found[1].first, found[1].second, quoted, 1), end; word != end;)
      spellings.insert(as_name(*word++));
    if (spellings.contains(name_) || (is_nameless_ && has({line}, R"(\b(?:float|int)\b|_float|=\s*[\d.])")))
      made_.merge(spellings);
  }
  spread(made_, assignments_, [&](const Assignment& assignment) { return is_made_by(assignment); });
}

bool ParameterFlow::reaches(const std::string& code) const {
  static const boost::regex whole_config(R"([(,]\s*\*\*|\bgetattr\()");
  static const boost::regex number_given(R"(\b(?:float|int|eval|loads)\b.*\bargv\b|\$\{?[1-9](?![\w}"]*/))");
  return overlap(words_in(code), made_) || boost::regex_search(code, whole_config) ||
         (is_nameless_ && boost::regex_search(code, number_given));
}

// `weight = weight - lr * slope` is training, and is meant to be restored.
bool ParameterFlow::is_made_by(const Assignment& assignment) const {
  const bool is_update = overlap(assignment.targets, assignment.sources) && !assignment.is_choice;
  return !assignment.is_in_training && !is_update && reaches(assignment.value);
}

bool ParameterFlow::may_be_overwritten() const {
  Names restored;
  const auto restores = [&](const Assignment& assignment) {
    return !assignment.is_in_training && (assignment.loads || overlap(assignment.sources, restored));
  };
  // What is made of both, such as a loader of stored data with a tuned batch size, has the new value.
  const auto replaces = [&](const Assignment& assignment) {
    return restores(assignment) && (assignment.is_choice || !reaches(assignment.value));
  };
  spread(restored, assignments_, restores);
  const boost::regex member(R"((\w+)(?:\.get\(["']|\[["']|\.)\Q)" + name_ + R"(\E\b)");
  const auto reads_it_back = [&](const std::string& line) {
    return std::any_of(boost::sregex_token_iterator(line.begin(), line.end(), member, 1), {},
                       [&](const std::string& owner) { return restored.contains(owner); });
  };
  const auto undoes_it = [&](const Assignment& assignment) {
    return replaces(assignment) &&
           (overlap(assignment.targets, made_) || assignment.targets.contains(kAnyName));
  };
  return std::ranges::any_of(lines_, reads_it_back) || std::ranges::any_of(assignments_, undoes_it);
}

}  // namespace ratchet::script
