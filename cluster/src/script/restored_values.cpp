#include "script/restored_values.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include <fmt/format.h>
#include <boost/regex.hpp>

#include "script/parameter_flow.hpp"

namespace ratchet::script {
namespace {

/// Each is a pattern for the names of one option of an optimiser.
constexpr auto kOptions = std::to_array<std::string_view>(
    {"lr|learning_rate", "momentum", "weight_decay", "betas|beta_?[12]", "eps|epsilon"});

/// Such a call restores objects that the code does not name in it.
constexpr const char* kFrameworkRestores =
    R"(resume_from_checkpoint\s*=(?!\s*(?:None|False))|\.fit\(.*ckpt_path\s*=(?!\s*None))"
    R"(|trainer\.train\((?!\)|resume_from)|accelerator\.load_state\(|BackupAndRestore)";
/// What a framework saves beside the weights, or the weights' own extras.
constexpr const char* kSavedObject =
    R"(optim|[sS]chedule|Adam|SGD|RMSprop|LR\(|Arguments\(|Trainer\(|Callback|Stopping\(|\.compile\(|lr_lambda)"
    R"(|register_buffer|extra_state|["']params["']|\bcheckpoint\[|\b(?:lr|learning_rate)\b)";

bool restores_unnamed_objects(const Lines& lines) {
  return (has(lines, kFrameworkRestores) && has(lines, R"(lightning|transformers|accelerat|keras)")) ||
         (has(lines, R"(\bkeras\b)") && has(lines, R"(\bload_(?:model|weights)\((?!.*compile\s*=\s*False))"));
}

/// The same code without the loads of a PyTorch module's weights, which hold no settings.
Lines without_plain_weights(Lines lines) {
  static const boost::regex load(R"(([\w.]+)\.load_state_dict\(.*)");
  if (has(lines, "register_buffer|extra_state|nn.Buffer")) return lines;
  for (std::string& line : lines) {
    boost::smatch found;
    if (boost::regex_search(line, found, load) &&
        has(lines, R"(\b\Q)" + found.str(1) + R"(\E\.(?:parameters|train|eval)\(\))"))
      line = found.prefix().str() + "pass";
  }
  return lines;
}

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

/// The same code as if its one optimiser had never been given the options that it sets again after a restore.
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

/// The same for a dict or an estimator that has the parameter under its own name.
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

bool restores_by_callback(const Lines& lines) {
  return has(lines, R"(\bratchet(?:\.| import .*)(?:lightning|huggingface)\b)") &&
         has(lines, R"(\bresume_from\()");
}

AfterRestore after_restore(const Lines& lines, const std::string& parameter) {
  const ParameterFlow as_written(lines, parameter);
  Lines code = without_plain_weights(lines);
  drop_options_set_again(code, as_written);
  drop_members_set_again(code, as_written);
  const ParameterFlow flow(code, parameter);
  if (const std::optional<std::string> name = flow.overwritten())
    return {.doubt = fmt::format("its script may load over {}",
                                 *name == kAnyName ? "any of its variables"
                                                   : '`' + *name + "`, which it makes from the new one")};
  if (restores_by_callback(code)) return {.may_record_old_value = true};
  const auto is_in_saved_object = [&, saved = boost::regex(kSavedObject)](const std::string& line) {
    return boost::regex_search(line, saved) && flow.reaches(line);
  };
  if (restores_unnamed_objects(code) && std::ranges::any_of(code, is_in_saved_object))
    return {.doubt = "its script's framework restores what holds it, such as the optimiser"};
  return {.may_record_old_value = has(code, R"(StepLR\(|ExponentialLR\()")};
}

}  // namespace ratchet::script
