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

/// Whether the line runs after each restore: no `if` guards it but one that also guards a load.
bool follows_every_load(const Lines& lines, std::size_t index) {
  const auto loads_between = [&](std::size_t from, std::size_t to) {
    return has({lines.begin() + std::ptrdiff_t(from), lines.begin() + std::ptrdiff_t(to)}, R"(\bload\w*\()");
  };
  bool is_repeated = false;
  for (std::optional at = index; at; at = header_of(lines, *at)) {
    if (has({lines[*at]}, R"(\b(?:if|elif|else)\b)") && !loads_between(*at, index)) return false;
    is_repeated = is_repeated || has({lines[*at]}, R"(\bdef\b|\brange\(|\bwhile\b)");
  }
  return is_repeated || loads_between(0, index);
}

/// The schedulers that are left out here only multiply the present rate.
bool has_schedule_from_first_rate(const Lines& lines) {
  return has(
      lines,
      R"(initial_lr|\b(?!(?:Multi)?StepLR|ExponentialLR)\w+LR\(|Restarts\(|\w_schedule\w*\(|Scheduler\()");
}

/// The same code as if the optimiser had never been given the options that it sets again after each restore.
Lines without_options_set_again(Lines lines, const ParameterFlow& flow) {
  const auto erase = [&](const std::string& pattern, const char* rest) {
    const boost::regex compiled(pattern);
    for (std::string& line : lines) line = boost::regex_replace(line, compiled, rest);
  };
  erase(R"([\w.]+\.load_state_dict\(.*["']param_groups["']\s*:\s*[\w.]+\.state_dict\(\).*)", "pass");
  for (const std::string_view option : kOptions) {
    const boost::regex sets(
        fmt::format(R"((?:[\w.\[\]]+\[["'](?:{0})["']\](?:,[^=()]*)?|[\w.]*opt\w*\.(?:{0}))\s*=(?!=)(.*))"
                    R"(|[\w.\[\]]+\.(?:update\(.*?\b(?:{0})\b|(?:{0})\.assign\()(.*))",
                    option));
    bool is_set = false;
    for (std::size_t index = 0; index < lines.size(); ++index) {
      boost::smatch found;
      if (!boost::regex_search(lines[index], found, sets) || !follows_every_load(lines, index)) continue;
      const std::string value = found.str(1) + found.str(2);
      if (!flow.reaches(value) || has({value}, R"((?<!config)(?<!cfg)\[["'])")) continue;
      lines[index] = found.prefix().str() + "pass";
      is_set = true;
    }
    // A scheduler such as `LambdaLR` works the rate out from the first one, which it saves.
    if (is_set && !(option == kOptions.front() && has_schedule_from_first_rate(lines)))
      erase(fmt::format(
                R"(((?:optim|Adam|SGD|RMSprop)[\w.]*\(.*?)\b(?:{})\s*=(?:[^,()]++|(\((?:[^()]++|(?2))*\)))*)",
                option),
            "$1");
  }
  return lines;
}

}  // namespace

bool restores_by_callback(const Lines& lines) {
  return has(lines, R"(\bratchet(?:\.| import .*)(?:lightning|huggingface)\b)") &&
         has(lines, R"(\bresume_from\()");
}

AfterRestore after_restore(const Lines& lines, const std::string& parameter) {
  const Lines rest = without_plain_weights(lines);
  const Lines code = without_options_set_again(rest, ParameterFlow(lines, parameter));
  const ParameterFlow flow(code, parameter);
  const auto is_in_saved_object = [&, saved = boost::regex(kSavedObject)](const std::string& line) {
    return boost::regex_search(line, saved) && flow.reaches(line);
  };
  if (restores_unnamed_objects(code) && std::ranges::any_of(code, is_in_saved_object))
    return AfterRestore::in_framework;
  if (flow.may_be_overwritten()) return AfterRestore::overwritten;
  return ParameterFlow(rest, parameter).may_be_overwritten() ? AfterRestore::set_again
                                                             : AfterRestore::untouched;
}

}  // namespace ratchet::script
