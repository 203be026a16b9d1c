#include "script/optimiser_use.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include <fmt/format.h>
#include <boost/regex.hpp>

namespace ratchet::script {
namespace {

using Lines = std::vector<std::string>;

/// Each is a pattern for the names of one option.
constexpr std::string_view kRate = "(?:(?:max|base|init|initial)_)?(?:lr|learning_rate)";
constexpr auto kOptions = std::to_array<std::string_view>(
    {kRate, "momentum", "weight_decay|wd", "betas|(?:adam_)?beta_?[12]", "eps|(?:adam_)?epsilon"});

bool has(const Lines& lines, const std::string& pattern) {
  const boost::regex compiled(pattern);
  return std::ranges::any_of(lines,
                             [&](const std::string& line) { return boost::regex_search(line, compiled); });
}

bool restores_optimiser(const Lines& lines) {
  if (has(lines, R"(\bratchet\.(?:lightning|huggingface)\b|\bratchet import .*(?:lightning|huggingface))"))
    return false;
  return has(lines,
             R"(resume_from_checkpoint\s*=(?!\s*(?:None|False))|\.fit\(.*ckpt_path\s*=(?!\s*None))"
             R"(|(?:\bopt|optim\w*|_opt)\.load_state_dict\(|accelerator\.load_state\(|BackupAndRestore)") ||
         (has(lines, R"(\bkeras\b)") && has(lines, R"(\bload_(?:model|weights)\((?!.*compile\s*=\s*False))"));
}

/// An option that is not a rate may share its name with a parameter of the model, as `momentum` does.
bool is_given_as(const Lines& lines, const std::string& name, std::string_view option) {
  const bool is_named_so = boost::regex_match(name, boost::regex(std::string(option), boost::regex::icase));
  return (is_named_so && (option == kRate || has(lines, R"(\*\*|ArgumentParser\(.*Arguments)"))) ||
         has(lines, fmt::format(R"((?:optim|Adam|SGD|RMSprop|Arguments|["']params["']).*)"
                                R"(\b(?:{})["']?\s*[=:]\s*\(?(?:[^,()]*,\s*(?=[^,=]*\)))?[^,()=]*\b\Q{}\E\b)",
                                option, name)) ||
         (option == kRate && has(lines, fmt::format(R"((?:Adam\w*|SGD|RMSprop)\([^,()=]*\b\Q{}\E\b)", name)));
}

bool is_set_again(const Lines& lines, std::string_view option) {
  // These work the rate out anew in each step, from a base that is restored too.
  if (option == kRate && has(lines, "LambdaLR|OneCycleLR|CyclicLR|WarmRestarts|_with_warmup|get_scheduler") &&
      has(lines, R"(sched\w*\.load_state_dict|ckpt_path|load_state\()"))
    return has(lines, R"((?:base_lrs|\[["']initial_lr["']\])\s*=[^=])");
  if (option == kRate && has(lines, "resume_from_checkpoint")) return has(lines, R"(base_lrs\s*=[^=])");
  return has(lines, fmt::format(R"(opt\w*\.(?:{0})(?:\s*=[^=]|\.assign\())", option)) ||
         (has(lines, "param_groups") &&
          has(lines,
              fmt::format(
                  R"(\[["'](?:{0})["']\]\s*\*?=[^=]|\b(?:g|pg|\w*group)(?:\[\w+\]\s*=[^=]|\.update\())",
                  option)));
}

}  // namespace

std::vector<std::string> lost_to_optimiser(const Lines& lines, const std::vector<std::string>& parameters) {
  std::vector<std::string> lost;
  if (!restores_optimiser(lines)) return lost;
  for (const std::string& parameter : parameters) {
    std::string name = parameter.substr(parameter.rfind('.') + 1);
    std::ranges::replace(name, '-', '_');
    const auto loses = [&](std::string_view option) {
      return is_given_as(lines, name, option) && !is_set_again(lines, option);
    };
    if (std::ranges::any_of(kOptions, loses)) lost.push_back(parameter);
  }
  return lost;
}

}  // namespace ratchet::script
