#include "chaos/chaos.hpp"

#include <algorithm>
#include <array>
#include <iostream>
#include <sstream>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/commands.hpp"
#include "json/writer.hpp"
#include "os/machine.hpp"
#include "report/names.hpp"
#include "validate/validation.hpp"

namespace ratchet::cli {
namespace {

using chaos::Conclusion;
using chaos::FaultKind;
using report::counted;

struct Wording {
  std::string_view name;
  std::string_view conclusion;
};

/// In the order of Conclusion.
constexpr std::array<Wording, 5> kVerdicts{{
    {"reproduced", "Passed: every result is the same as without faults."},
    {"state_lost",
     "The trainable loses state when it is restored. Besides the weights, its checkpoint must cover the "
     "optimiser, the learning-rate schedule, the random generators and the position in the data."},
    {"not_deterministic",
     "The trainable is not deterministic, so whether it loses state cannot be told. Seed every random "
     "generator from seed() or RATCHET_SEED in each trial, and choose deterministic algorithms."},
    {"failed", "The test failed."},
    {"untested", "Nothing was tested."},
}};

/// In the order of FaultKind.
constexpr std::array<std::string_view, 3> kKindNames{"notice", "node_kill", "head_kill"};

const Wording& wording_of(Conclusion verdict) { return kVerdicts.at(static_cast<std::size_t>(verdict)); }

void print_lines(std::ostream& out, const std::string& text) {
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) out << report::printable(line) + '\n';
}

std::string value_text(std::optional<double> value) { return value ? fmt::format("{}", *value) : "missing"; }

std::string describe(const chaos::Beginning& beginning) {
  if (!beginning.after) return "No fault and no restore came before it.";
  const std::string cause =
      beginning.fault
          ? fmt::format("{} at iteration {}", words_for(beginning.fault->kind), beginning.fault->iteration)
      : beginning.after == core::EndReason::failed ? "a failure"
                                                   : "a pause";
  return fmt::format("Before it came {}, after which the trial {}.", cause,
                     beginning.restored ? fmt::format("was restored at iteration {}", beginning.iteration)
                                        : "started again");
}

std::string describe(const chaos::Difference& difference) {
  const std::string config = report::short_config(difference.config);
  std::string text = fmt::format("The first difference is in trial {}{} at iteration {}", difference.trial,
                                 config.empty() ? "" : " (" + config + ")", difference.iteration);
  text += difference.metric.empty()
              ? "."
              : fmt::format(": `{}` is {} under faults, but {} undisturbed.", difference.metric,
                            value_text(difference.disturbed), value_text(difference.undisturbed));
  return text + '\n' + describe(difference.beginning) + '\n';
}

std::string summary(const chaos::Outcome& outcome, std::int64_t wanted) {
  const auto count = [&](FaultKind kind, std::string_view noun) {
    return counted(std::ranges::count(outcome.faults, kind, &chaos::Fault::kind), noun);
  };
  std::string text = fmt::format(
      "{} of {} landed: {}, {} and {}. They led to {}.\nCompared {} of {}.\n", outcome.faults.size(),
      counted(wanted, "fault"), count(FaultKind::notice, "notice"), count(FaultKind::node_kill, "node kill"),
      count(FaultKind::head_kill, "head kill"), counted(outcome.restores, "restore"),
      counted(outcome.results_compared, "result"), counted(outcome.trials_compared, "trial"));
  if (outcome.trials_skipped > 0)
    text += fmt::format("{} could not be trained again.\n", counted(outcome.trials_skipped, "clone"));
  if (!outcome.ignored_metrics.empty()) {
    text += fmt::format("Left out, as timings or because they vary by themselves: `{}`.\n",
                        fmt::join(outcome.ignored_metrics, "`, `"));
  }
  if (outcome.finding.verdict == Conclusion::reproduced && outcome.restores == 0)
    text += "No trial saved on its way, so the faults made trials start again and no restore was tested.\n";
  return text;
}

void append_fault(json::Writer& out, const chaos::Fault& fault) {
  members(out, "kind", kKindNames.at(static_cast<std::size_t>(fault.kind)), "trial", fault.trial, "iteration",
          fault.iteration);
}

void append_difference(json::Writer& out, const chaos::Difference& difference) {
  const chaos::Beginning& beginning = difference.beginning;
  out.begin_object();
  members(out, "trial", difference.trial, "config", json::Raw{difference.config}, "iteration",
          difference.iteration, "metric", json::unless_empty(difference.metric), "disturbed",
          difference.disturbed, "undisturbed", difference.undisturbed, "restored_at",
          beginning.restored ? std::optional(beginning.iteration) : std::nullopt);
  if (beginning.fault) {
    out.key("fault").begin_object();
    append_fault(out, *beginning.fault);
    out.end_object();
  } else {
    member(out, "fault", std::nullopt);
  }
  out.end_object();
}

std::string as_json(const chaos::Outcome& outcome, std::uint64_t seed) {
  const chaos::Finding& finding = outcome.finding;
  json::Writer out;
  out.begin_object();
  members(out, "passed", finding.verdict == Conclusion::reproduced, "verdict",
          wording_of(finding.verdict).name, "reason", json::unless_empty(finding.reason), "seed", seed,
          "rounds", outcome.rounds);
  objects_member(out, "faults", outcome.faults, [&](const chaos::Fault& fault) { append_fault(out, fault); });
  members(out, "restores", outcome.restores, "trials_compared", outcome.trials_compared, "trials_skipped",
          outcome.trials_skipped, "results_compared", outcome.results_compared);
  array_member(out, "ignored_metrics", outcome.ignored_metrics,
               [&](const std::string& name) { out.value(name); });
  out.key("difference");
  finding.difference ? append_difference(out, *finding.difference) : out.value(std::nullopt);
  out.end_object();
  return out.take();
}

}  // namespace

int execute(const ChaosCommand& command) {
  const chaos::Options options{{command.file, command.overrides},
                               command.faults,
                               command.seed.value_or(os::random_bits() >> 33),
                               scratch_folder({})};
  chaos::Outcome outcome;
  try {
    outcome = chaos::test(options, [](const std::string& text) { print_lines(std::cerr, text); });
  } catch (const validate::Interrupted& interrupted) {
    std::cerr << "Interrupted.\n";
    return 128 + interrupted.signal;
  }

  const chaos::Finding& finding = outcome.finding;
  const std::string_view conclusion = wording_of(finding.verdict).conclusion;
  command.json ? void(std::cout << as_json(outcome, options.seed) << '\n')
               : print_lines(std::cout, '\n' + summary(outcome, command.faults));
  if (finding.verdict == Conclusion::reproduced) {
    if (!command.json) std::cout << conclusion << '\n';
    return 0;
  }
  print_lines(std::cerr, fmt::format("\n{}{}\n{}\nThe seed was {}.",
                                     finding.difference ? describe(*finding.difference) : "", finding.reason,
                                     conclusion, options.seed));
  return 1;
}

}  // namespace ratchet::cli
