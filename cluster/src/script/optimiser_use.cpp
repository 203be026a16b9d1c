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
  return has(lines, R"(resume_from_checkpoint\s*=(?!\s*(?:None|False))|\.fit\(.*ckpt_path\s*=(?!\s*None))"
                    R"(|accelerator\.load_state\(|BackupAndRestore)") ||
         has(lines, R"((?i)(?:opt|sgd|adam)\w*\.load_state_dict\(|load_state_dict\(.*\[["']opt)") ||
         (has(lines, R"(\bkeras\b)") && has(lines, R"(\bload_(?:model|weights)\((?!.*compile\s*=\s*False))"));
}

/// An option that is not a rate may share its name with a parameter of the model, as `momentum` does.
bool is_given_as(const Lines& lines, const std::string& name, std::string_view option) {
  const std::string maker = R"((?:optim|Adam|SGD|RMSprop|Arguments|["']params["']))";
  const bool is_named_so = boost::regex_match(name, boost::regex(std::string(option), boost::regex::icase));
  return (is_named_so && (option == kRate || has(lines, maker + R"(.*[(,]\s*\*\*|Parser\(.*Arguments)"))) ||
         has(lines, fmt::format(R"({}.*\b(?:{})["']?\s*[=:]\s*(?:\([^,()]*,)?[^,=]*\b\Q{}\E\b)", maker,
                                option, name)) ||
         (option == kRate &&
          has(lines, fmt::format(R"((?:Adam\w*|SGD|RMSprop)\((?:[^,=]*,)?[^,=]*\b\Q{}\E\b)", name)));
}

bool may_be_set_again(const Lines& lines, std::string_view option) {
  return has(lines, fmt::format(R"(opt\w*\.(?:{0})(?:\s*=[^=]|\.assign\())", option)) ||
         has(lines, R"(["']param_groups["'](?:\s*:|\]\s*=[^=]))") ||
         (has(lines, R"(\bload_model\()") &&
          std::ranges::count_if(
              lines, [](const std::string& line) { return line.find(".compile(") != std::string::npos; }) >
              1) ||
         (has(lines, "param_groups") &&
          has(lines, fmt::format(R"(\[["'](?:{0})["']\](?:,[^=()]*)?\s*=[^=])"
                                 R"(|\b(?:g|pg|\w*group|param_groups\[\w+\])(?:\[\w+\]\s*=[^=]|\.update\())",
                                 option)));
}

/// It sets the rate with no arithmetic. Its scheduler saves the first rate, but never reads it again.
bool only_multiplies_rate(const Lines& lines) {
  return !has(lines, R"(\[["']lr["']\]\s*=.*[*/])") &&
         has(lines, R"(\b(?:(?:Multi)?Step|Exponential|CosineAnnealing|Polynomial)LR\()") &&
         !has(lines, "LambdaLR|OneCycleLR|CyclicLR|SequentialLR|WarmRestarts|_with_warmup|get_scheduler");
}

/// The function of a `LambdaLR` is not saved, so what that uses stays.
bool is_lost_to_scheduler(const Lines& lines, const std::string& name) {
  return has(lines,
             fmt::format(R"((?:(?<!Lambda)(?<!Multiplicative)LR|Plateau|Restarts)\(.*\b\Q{}\E\b)", name)) &&
         has(lines, R"(sched\w*\.load_state_dict\(|\.fit\(.*ckpt_path\s*=(?!\s*None))") &&
         !has(lines, R"(sched\w*\.\w+\s*=[^=])");
}

}  // namespace

CodeTraits::AfterRestore optimiser_use_of(const Lines& lines, const std::vector<std::string>& parameters) {
  if (has(lines, R"(\bratchet(?:\.| import .*)(?:lightning|huggingface)\b)") &&
      has(lines, R"(\bresume_from\()"))
    return {.kept = {parameters.begin(), parameters.end()}};
  CodeTraits::AfterRestore use;
  if (!restores_optimiser(lines)) return use;
  for (const std::string& parameter : parameters) {
    std::string name = parameter.substr(parameter.rfind('.') + 1);
    std::ranges::replace(name, '-', '_');
    for (const std::string_view option : kOptions) {
      if (!is_given_as(lines, name, option)) continue;
      if (!may_be_set_again(lines, option)) {
        use.lost.insert(parameter);
      } else if (option == kRate && only_multiplies_rate(lines)) {
        use.kept.insert(parameter);
      } else {
        use.in_doubt.insert(parameter);
      }
    }
    if (!use.in_doubt.contains(parameter) && is_lost_to_scheduler(lines, name)) use.lost.insert(parameter);
  }
  return use;
}

}  // namespace ratchet::script
