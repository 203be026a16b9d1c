#include "experiment/foreign/wandb.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "experiment/document/parse.hpp"
#include "experiment/document/wording.hpp"
#include "experiment/foreign/recognition.hpp"
#include "experiment/foreign/wandb_parts.hpp"
#include "experiment/read/readers.hpp"
#include "experiment/settings.hpp"

namespace ratchet::experiment {
namespace wandb {

void name_other_keys(const Field& mapping, const std::string& prefix,
                     std::initializer_list<std::string_view> carried, Remarks& remarks) {
  for (const Field& entry : mapping.entries("{name: value}")) {
    if (std::ranges::count(carried, entry.key()) == 0)
      remarks.push_back(prefix + entry.key() + " is left out");
  }
}

namespace {

constexpr std::int64_t kSamplesWithoutCap = 20;

constexpr auto kModesByGoal =
    std::to_array<document::Word<std::string_view>>({{"minimize", "min"}, {"maximize", "max"}});

Settings objective_of(const Field& metric, Remarks& remarks) {
  name_other_keys(metric, "metric.", {"name", "goal", "target"}, remarks);
  if (metric["target"])
    remarks.emplace_back(
        "metric.target is left out; `stop` ends a trial at a value, but nothing ends the search");
  if (!metric) remarks.emplace_back("the sweep has no `metric`, so put yours in place of loss");
  if (metric.is_map()) metric["name"].require("name the metric to optimise");
  const std::string name = metric["name"].text().value_or("loss");
  remarks.push_back(
      fmt::format("Ratchet does not hear wandb.log or fill wandb.config, so the script must read its "
                  "arguments, and either "
                  "call ratchet.report({{{}: value}}) or print what a pattern under `metrics` matches",
                  Value(name).to_json()));
  return {{"metric", yaml(name)}, {"mode", std::string(metric["goal"].word(kModesByGoal).value_or("min"))}};
}

Settings search_of(const Field& sweep, Remarks& remarks) {
  std::string method = document::lower_case(sweep["method"].text().value_or("missing"));
  if (method != "grid" && method != "random" && method != "bayes")
    remarks.push_back("method is " + std::exchange(method, "bayes") + ", so the search is bayes");
  std::optional<std::int64_t> samples = sweep["run_cap"].integer(1);
  if (!samples && method != "grid") {
    samples = kSamplesWithoutCap;
    remarks.push_back(fmt::format("the sweep has no run_cap and would never end, so num_samples is {}",
                                  kSamplesWithoutCap));
  }
  return {{"search", method}, {"num_samples", yaml(samples)}};
}

/// Runs are judged at `min_iter` times each power of `eta`, or at `max_iter` over each of its first `s`
/// powers.
std::string scheduler_of(const Field& stopping, Remarks& remarks) {
  if (!stopping) return {};
  if (!stopping["type"].is("hyperband")) {
    remarks.emplace_back(
        "early_terminate is left out, since its type is not hyperband; try `scheduler: auto`");
    return {};
  }
  name_other_keys(stopping, "early_terminate.", {"type", "min_iter", "max_iter", "s", "eta"}, remarks);
  const double factor = stopping["eta"].number().value_or(3);
  if (factor <= 1) stopping["eta"].refuse("it must be above 1");
  std::optional<std::int64_t> first = stopping["min_iter"].integer(1);
  const std::optional<std::int64_t> last = stopping["max_iter"].integer(1);
  const std::optional<std::int64_t> bands = stopping["s"].integer(1);
  if (last && bands && factor > 1) {
    const double fitting = std::floor(std::log(static_cast<double>(*last)) / std::log(factor) + 1e-9);
    first = static_cast<std::int64_t>(
        static_cast<double>(*last) / std::pow(factor, std::min(static_cast<double>(*bands), fitting)) + 1e-9);
  } else if (bands) {
    remarks.emplace_back("early_terminate.s is left out, since there is no max_iter");
  }
  if (last)
    remarks.push_back(fmt::format("early_terminate.max_iter becomes max_t, which ends a trial at {}", *last));
  return inline_map({{"type", "asha"},
                     {"grace_period", yaml(first)},
                     {"reduction_factor", yaml(factor)},
                     {"max_t", yaml(last)}});
}

}  // namespace
}  // namespace wandb

ConvertedSweep convert_wandb_sweep(const std::filesystem::path& sweep, const std::filesystem::path& target) {
  using namespace wandb;
  document::Errors errors;
  const document::NodePtr root = document::parse_file(sweep, errors);
  refuse_katib_experiment(*root, sweep);
  if (root->find("parameters") == nullptr)
    throw InputError(document::one_line(sweep.string()) +
                     " is no Weights & Biases sweep: it has no `parameters`");

  const Field top(*root, errors);
  ConvertedSweep converted{.name = target.stem()};
  Remarks& remarks = converted.remarks;
  name_other_keys(top, "",
                  {"name", "description", "program", "command", "method", "metric", "parameters",
                   "early_terminate", "run_cap"},
                  remarks);
  const std::string name = top["name"].text().value_or(converted.name);
  if (!name.empty() && fits_as_name(name)) {
    converted.name = name;
  } else {
    remarks.emplace_back("name is left out, since it will not do as a folder's");
  }
  const ConvertedSpace space = space_of(top["parameters"].require("list the parameters"), remarks);
  Settings settings{{"name", converted.name == target.stem() ? "" : yaml(converted.name)},
                    {"description", yaml(top["description"].text())},
                    {"command", yaml(command_of(top, space, remarks))}};
  for (const Settings& part : {objective_of(top["metric"], remarks), search_of(top, remarks)})
    settings.insert(settings.end(), part.begin(), part.end());
  settings.push_back({"scheduler", scheduler_of(top["early_terminate"], remarks)});
  settings.push_back({"space", block_map(space.parameters)});
  const std::optional<std::string> program = top["program"].text();
  if (std::error_code unknown; program && !std::filesystem::exists(target.parent_path() / *program, unknown))
    remarks.push_back("the command runs in the folder of " + target.string() + ", which has no " + *program);
  errors.throw_if_any();

  converted.text = "# Converted from a Weights & Biases sweep.";
  for (std::string& remark : remarks) converted.text += "\n# - " + (remark = document::one_line(remark));
  converted.text += block_map(settings, "") + '\n';
  try {
    from_yaml(converted.text, target.filename());
  } catch (const InputError& error) {
    throw InputError(document::one_line(sweep.string()) + " would give an experiment with these mistakes:\n" +
                     error.what());
  }
  return converted;
}

}  // namespace ratchet::experiment
