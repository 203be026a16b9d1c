#include <algorithm>
#include <array>
#include <iostream>
#include <sstream>

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "core/rules.hpp"
#include "experiment/cluster/cluster_file.hpp"
#include "experiment/settings.hpp"
#include "head/admission.hpp"
#include "head/lessons.hpp"
#include "json/writer.hpp"
#include "providers/provision.hpp"
#include "report/names.hpp"
#include "validate/validation.hpp"

namespace ratchet::cli {
namespace {

using report::counted;
using report::printable;
using validate::Check;
using validate::Fitness;

struct Wording {
  std::string_view name;
  std::string_view conclusion;
};

/// In the order of Fitness.
constexpr std::array<Wording, 7> kVerdicts{{
    {"not_compared", "The file is valid. No restore was tried."},
    {"reproduced", "The file is valid, and save and load reproduce the next steps."},
    {"not_deterministic",
     "The trainable is not deterministic: it gives other values each time that it restores the same "
     "checkpoint.\nTrials can resume, but whether `save` is complete cannot be told. Seed every random "
     "generator from seed(), and choose deterministic algorithms."},
    {"not_saved",
     "The trainable has no `save`, or no save of the script could be used, so a killed trial starts "
     "again.\nAdd "
     "`save` and `load`, or have the script save into {checkpoint_dir}. Write "
     "`checkpoint: {every: never}` if starting again is what you want."},
    {"not_restored",
     "The script saves, but starts again when it is given its checkpoint. Its results will be right, but a "
     "killed or paused trial repeats all of its work.\nHave it go on from what is in {checkpoint_dir}."},
    {"state_lost",
     "The checkpoint is incomplete: restored trials agree with each other, but not with the trial that was "
     "saved.\nBesides the weights, `save` and `load` must cover the optimiser, the learning-rate schedule, "
     "the random generators and the position in the data."},
    {"failed", "The trainable failed."},
}};

const Wording& wording_of(Fitness verdict) { return kVerdicts.at(static_cast<std::size_t>(verdict)); }

std::string size_text(std::uintmax_t bytes) {
  if (bytes < 1000) return counted(static_cast<std::int64_t>(bytes), "byte");
  const auto size = static_cast<double>(bytes);
  return size < 1e6 ? fmt::format("{:.1f} kB", size / 1e3) : fmt::format("{:.1f} MB", size / 1e6);
}

std::string time_text(Seconds seconds) {
  return seconds < 1 ? fmt::format("{:.1f} ms", seconds * 1e3) : fmt::format("{:.1f} s", seconds);
}

std::string value_text(std::optional<double> value) { return value ? fmt::format("{}", *value) : "missing"; }

std::int64_t iteration_of(const Check& check, const validate::Difference& difference) {
  return check.iterations.at(difference.step);
}

void print(const Check& check) {
  constexpr std::size_t kMostShown = 5;
  const auto say = [](const std::string& line) { std::cout << "  " << printable(line) << '\n'; };
  if (!check.config.empty()) std::cout << "With " << report::short_config(check.config.to_json()) << ":\n";
  for (const std::string& finding : check.findings) say(finding);
  if (check.step) say("a step takes " + time_text(*check.step));
  if (const auto& cost = check.checkpoint) {
    say(fmt::format("the checkpoint of iteration {} is {} in {}{}{}", check.saved_at, size_text(cost->bytes),
                    counted(cost->files, "file"),
                    cost->save > 0 ? "; saving takes " + time_text(cost->save) : "",
                    cost->restore > 0 ? ", and a restart " + time_text(cost->restore) : ""));
  }
  if (check.verdict == Fitness::reproduced) {
    say(fmt::format("a fresh process reproduces the next {}{}", counted(check.steps_compared, "step"),
                    check.differences.empty() ? "" : ", but for metrics that vary by themselves:"));
  }
  for (std::size_t i = 0; i < std::min(check.differences.size(), kMostShown); ++i) {
    const validate::Difference& difference = check.differences[i];
    say(fmt::format("`{}` at iteration {} is {} after a restore, but {} without", difference.metric,
                    iteration_of(check, difference), value_text(difference.restored),
                    value_text(difference.expected)));
  }
  if (check.differences.size() > kMostShown)
    say(fmt::format("and {} more", check.differences.size() - kMostShown));
  std::istringstream reason(check.reason);
  for (std::string line; std::getline(reason, line);) say(line);
  for (const std::string& warning : check.warnings) say("warning: " + warning);
  std::cout.flush();
}

void append_check(json::Writer& out, const Check& check) {
  member(out, "config", json::Raw{check.config.to_json()});
  member(out, "verdict", wording_of(check.verdict).name);
  member(out, "reason", json::unless_empty(check.reason));
  member(out, "step_seconds", check.step);
  member(out, "steps_compared", check.steps_compared);
  if (check.checkpoint) {
    out.key("checkpoint").begin_object();
    member(out, "iteration", check.saved_at);
    member(out, "bytes", check.checkpoint->bytes);
    member(out, "files", check.checkpoint->files);
    member(out, "save_seconds", check.checkpoint->save);
    member(out, "restart_seconds", check.checkpoint->restore);
    out.end_object();
  } else {
    member(out, "checkpoint", std::nullopt);
  }
  objects_member(out, "differences", check.differences, [&](const validate::Difference& difference) {
    member(out, "metric", difference.metric);
    member(out, "iteration", iteration_of(check, difference));
    member(out, "expected", difference.expected);
    member(out, "restored", difference.restored);
    member(out, "random", difference.random);
  });
  member(out, "warnings", check.warnings);
  member(out, "findings", check.findings);
}

/// For standard error, where whoever reads no more than that finds the metric's name too.
std::string complaint(const Check& check) {
  if (check.verdict == Fitness::failed)
    return "The trainable failed: " + printable(check.reason.substr(0, check.reason.find('\n')));
  std::string conclusion(wording_of(check.verdict).conclusion);
  if (check.differences.empty()) return conclusion;
  return fmt::format("`{}` is not reproduced. {}", printable(check.differences.front().metric), conclusion);
}

/// Throws InputError if the experiment cannot run on the cluster.
Check check_fit(Experiment& settings, const std::filesystem::path& file) {
  const providers::Cluster cluster = experiment::load_cluster(file);
  Check check{.reason = "only the two files were checked"};
  check.warnings = cluster.remarks;
  if (std::string remark = head::apply_cluster(settings, &cluster); !remark.empty())
    check.warnings.push_back(std::move(remark));
  head::require_fit(settings, cluster);
  if (std::string fault = providers::missing_mount(cluster); !fault.empty())
    check.warnings.push_back(std::move(fault));
  const Demand demand = core::demand_of(settings);
  const scaling::Catalogue catalogue = cluster.policy().catalogue;
  for (const scaling::WorkerType* type : catalogue.fitting(demand)) {
    const auto is_stated = [&](const Resources::Amount& amount) {
      return type->resources.lists(amount.name);
    };
    check.findings.push_back(
        (type->name.empty() ? "a worker" : "a worker of the type " + type->name) +
        (std::ranges::all_of(demand.each.amounts, is_stated)
             ? " holds " + counted(type->holds(demand), demand.nodes > 1 ? "node" : "trial")
             : " may hold a trial; the file does not say all that it has"));
  }
  return check;
}

}  // namespace

int execute(const ValidateCommand& command) {
  Experiment settings = Experiment::load(command.file, command.overrides, Experiment::Purpose::run);
  experiment::check_files(settings, command.cluster.empty());
  const std::optional<Check> fit =
      command.cluster.empty() ? std::nullopt : std::optional(check_fit(settings, command.cluster));
  if (!command.json) std::cout << experiment::describe(settings) << std::endl;
  try {
    head::read_new_lessons(settings, {});
  } catch (const InputError& error) {  // An experiment that has copied a source no longer needs it.
    std::cerr << "warning: a first run would be refused: " << error.what() << '\n';
  }

  Check worst;
  std::vector<Check> checks;
  const auto on_check = [&](const Check& check) {
    if (check.verdict >= worst.verdict) worst = check;
    command.json ? checks.push_back(check) : print(check);
  };
  try {
    const bool has_data = !settings.imports.empty() || !settings.mounts.empty() || !settings.exports.empty();
    const bool is_batch = settings.is_job() || (!settings.command.empty() && settings.metric.empty());
    if (fit) {
      on_check(*fit);
    } else if (is_batch || has_data || !settings.image.empty() || settings.nodes > 1) {
      on_check({.reason = "only the file was checked, since a batch job, an image, data or several nodes "
                          "need a worker"});
    } else {
      validate::validate(settings, {command.configs, command.steps}, on_check);
    }
  } catch (const validate::Interrupted& interrupted) {
    return 128 + interrupted.signal;
  }

  const bool valid = worst.verdict <= Fitness::reproduced;
  if (command.json) {
    json::Writer out;
    out.begin_object();
    member(out, "valid", valid);
    member(out, "verdict", wording_of(worst.verdict).name);
    objects_member(out, "checks", checks, [&](const Check& check) { append_check(out, check); });
    out.end_object();
    std::cout << out.take() << '\n';
  } else if (valid) {
    std::cout << '\n' << wording_of(worst.verdict).conclusion << '\n';
  }
  if (!valid) std::cerr << '\n' << complaint(worst) << '\n';
  return valid ? 0 : 1;
}

}  // namespace ratchet::cli
