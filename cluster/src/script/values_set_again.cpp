#include "script/values_set_again.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include <fmt/format.h>
#include <boost/regex.hpp>

namespace ratchet::script {
namespace {

/// Each is a pattern for the names of one option of an optimiser.
constexpr auto kOptions = std::to_array<std::string_view>(
    {"lr|learning_rate", "momentum", "weight_decay", "betas|beta_?[12]", "eps|epsilon"});

void replace_all(Lines& lines, const std::string& pattern, const std::string& rest) {
  const boost::regex compiled(pattern);
  for (std::string& line : lines) line = boost::regex_replace(line, compiled, rest);
}

/// Whether the line gives `value`, which is the parameter's, after each match of `load`. No load may come
/// later, and each function or condition around the line must have one, unless it only asks if the parameter
/// is given.
bool sets_after_each(const std::string& load, const Lines& lines, std::size_t index, const std::string& value,
                     const ParameterFlow& flow) {
  const auto loads_in = [&](std::size_t from, std::size_t to) {
    return has({lines.begin() + std::ptrdiff_t(from), lines.begin() + std::ptrdiff_t(to)}, load);
  };
  if (!flow.reaches(value) || has({value}, R"((?<!config)(?<!cfg)\[["']|\.get\(|\belse\b)")) return false;
  for (std::optional at = index; at; at = header_of(lines, *at)) {
    if (has({lines[*at]}, R"(\b(?:if|elif|else|except|def)\b)") && !loads_in(*at, index) &&
        !has({lines[*at]}, R"(^\s*if [\w.]*\b\Q)" + flow.name() + R"(\E is not None:)"))
      return false;
  }
  return loads_in(0, index) && !loads_in(index, lines.size());
}

/// A pattern for `name=value` or `"name": value` after a match of `before`, which is its first group.
std::string entry_after(const std::string& before, std::string_view name) {
  return fmt::format(R"(({}.*?)["']?\b(?:{})["']?\s*[=:](?:[^,(){{}}]++|(\((?:[^()]++|(?2))*\)))*)", before,
                     name);
}

/// The schedulers that are left out here only multiply the present rate.
bool has_schedule_from_first_rate(const Lines& lines) {
  return has(
      lines,
      R"(initial_lr|\b(?!(?:Multi)?StepLR|ExponentialLR)\w+LR\(|Restarts\(|\w_schedule\w*\(|Scheduler\()");
}

/// For the options of its one optimiser.
void drop_options_set_again(Lines& lines, const ParameterFlow& flow) {
  replace_all(lines, R"([\w.]+\.load_state_dict\(.*["']param_groups["']\s*:\s*[\w.]+\.state_dict\(\).*)",
              "pass");
  const std::string maker = R"((?:optim\.(?!lr_sched)|Adam|SGD|RMSprop)[\w.]*\()";
  if (std::ranges::count_if(lines, [&](const std::string& line) { return has({line}, maker); }) != 1 ||
      (has(lines, R"(["']params["']|param_group\()") &&
       has(lines, R"(param_groups\[[^]]+\][^,)]*(?:=[^=]|:))")))
    return;
  for (const std::string_view option : kOptions) {
    if (option == kOptions.front() && has_schedule_from_first_rate(lines)) continue;
    const boost::regex sets(
        fmt::format(R"((?:[\w.\[\]]+\[["'](?:{0})["']\](?:,[^=()]*)?|[\w.]*opt\w*\.(?:{0}))\s*=(?!=)(.*))"
                    R"(|[\w.\[\]]+\.(?:update\(.*?\b(?:{0})\b|(?:{0})\.assign\()(.*))",
                    option));
    for (std::size_t index = 0; index < lines.size(); ++index) {
      boost::smatch found;
      const std::optional<std::size_t> header = header_of(lines, index);
      if (!boost::regex_search(lines[index], found, sets) ||
          !has({lines[index], lines[header.value_or(index)]}, R"(param_groups|optimi[sz]er\.)") ||
          !sets_after_each(R"((?i)opt\w*\.load_state_dict|load_model|load_weights)", lines, index,
                           found.str(1) + found.str(2), flow))
        continue;
      lines[index] = found.prefix().str() + "pass";
      replace_all(lines, entry_after(maker, option), "$1");
    }
  }
}

/// For a dict or an estimator that has the parameter under its own name.
void drop_members_set_again(Lines& lines, const ParameterFlow& flow) {
  const std::string name = R"(\Q)" + flow.name() + R"(\E)";
  const boost::regex sets(
      fmt::format(R"(\b(\w+)(?:\[["']{0}["']\]\s*=(?!=)|\.set_params(?=\((?:.*\b{0}\s*=|\*\*)))(.*))", name));
  for (std::size_t index = 0; index < lines.size(); ++index) {
    boost::smatch found;
    if (!boost::regex_search(lines[index], found, sets)) continue;
    const std::string owner = R"(\b)" + found.str(1) + R"(\b)";
    const std::string load = owner + R"((?:[\w,\s]*=(?:.*(?:load|read)|\s*\w+\[)|\.update\(|\s*\|=))";
    if (!sets_after_each(load, lines, index, found[2], flow)) continue;
    lines[index] = found.prefix().str() + "pass";
    replace_all(lines, owner + R"((?:\[["']|\.))" + name + R"(\b(?:["']\])?)", flow.name());
    replace_all(lines, entry_after(owner + R"([\w,\s]*=)", name), "$1");
  }
}

}  // namespace

Lines without_values_set_again(Lines lines, const ParameterFlow& flow) {
  drop_options_set_again(lines, flow);
  drop_members_set_again(lines, flow);
  return lines;
}

}  // namespace ratchet::script
