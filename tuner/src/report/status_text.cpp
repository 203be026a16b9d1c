#include <algorithm>
#include <cmath>
#include <ostream>

#include <fmt/format.h>

#include "report/best.hpp"
#include "report/cost.hpp"
#include "report/deadline.hpp"
#include "report/failures.hpp"
#include "report/names.hpp"
#include "report/picker.hpp"
#include "report/status.hpp"
#include "report/stints.hpp"
#include "report/table.hpp"
#include "store/mirror_lag.hpp"
#include "store/queue_file.hpp"

namespace ratchet::report {
namespace {

constexpr std::size_t kBestShown = 5;
constexpr std::size_t kRowsShown = 10;
constexpr std::size_t kCausesShown = 5;
constexpr std::size_t kConfigWidth = 100;
constexpr std::size_t kCauseWidth = 300;

/// What one pass over the trials finds.
struct Survey {
  TrialCounts counts{};
  Cost cost;
  std::int64_t diverged = 0;
  std::int64_t repeats = 0;
  std::int64_t outside_limits = 0;
  std::vector<core::TrialRecord> running;  ///< the first few
  std::vector<core::TrialRecord> resting;  ///< the first few that are pending or paused
  Failures failures;

  void add(const core::TrialRecord& trial, bool by_last) {
    using State = core::TrialState;
    ++counts.at(static_cast<std::size_t>(trial.state));
    cost.add(trial);
    diverged += has_diverged(trial.progress) ? 1 : 0;
    repeats += trial.repeat_of ? 1 : 0;
    outside_limits +=
        (by_last ? trial.progress.last_criteria : trial.progress.best_criteria).violation() > 0 ? 1 : 0;
    if (trial.state == State::running && running.size() < kRowsShown) running.push_back(trial);
    if ((trial.state == State::pending || trial.state == State::paused) && resting.size() < kRowsShown)
      resting.push_back(trial);
    if (trial.state == State::failed) failures.add(trial);
  }

  std::size_t count(core::TrialState state) const { return counts.at(static_cast<std::size_t>(state)); }
};

void print_table(std::string_view title, const std::vector<Row>& rows, std::string_view alignment,
                 std::size_t total, std::ostream& out) {
  const std::size_t shown = rows.size() - 1;
  if (shown == 0) return;
  out << '\n' << title << '\n';
  for (const std::string& line : tabulate(rows, alignment)) out << line << '\n';
  if (total > shown) out << fmt::format("  and {} more\n", total - shown);
}

void print_trials(std::string_view title, store::Reader& reader, const std::vector<core::TrialRecord>& trials,
                  std::size_t total, std::ostream& out) {
  std::vector<Row> rows = {{"trial", "state", "worker", "iteration", "saved",
                            fit(objective_heading(reader.objective()), 60), "preemptions", "config"}};
  for (const core::TrialRecord& trial : trials) {
    const auto attempts = reader.attempts(trial.id);
    const auto checkpoints = reader.checkpoints(trial.id);
    std::string state(name_of(trial.state));
    if (const auto iteration = reader.diverged_at(trial))
      state += fmt::format(", diverged at {}", *iteration);
    if (trial.repeat_of) state += fmt::format(", repeats {}", static_cast<std::int64_t>(*trial.repeat_of));
    rows.push_back({std::to_string(static_cast<std::int64_t>(trial.id)), state,
                    attempts.empty() || attempts.back().end ? "" : printable(attempts.back().worker),
                    std::to_string(trial.progress.iteration()),
                    checkpoints.empty() ? "" : std::to_string(checkpoints.back().name.iteration),
                    objective_cell(reader.objective(), trial.progress), std::to_string(trial.preemptions),
                    fit(short_config(trial.config), kConfigWidth)});
  }
  print_table(title, rows, "><<>>>><", total, out);
}

void print_leaders(store::Reader& reader, std::ostream& out) {
  const Objective& objective = reader.objective();
  const std::string aim = fmt::format("{} {}{}", objective.maximise ? "highest" : "lowest",
                                      objective.by_last ? "last " : "", printable(objective.metric));
  Picker picker(reader);
  if (!objective.further.empty()) return write_picks("The front", picker.front(), kRowsShown, out);
  if (reader.evidence().empty())
    return print_trials(
        fmt::format("Best trials ({}{})", aim, objective.limits.empty() ? "" : " within the limits"), reader,
        reader.best_trials(kBestShown), 0, out);
  std::vector<Pick> configs = picker.leaders(Picker::Among::all, kBestShown);
  for (Pick& config : configs) picker.add_model(config);
  write_picks(fmt::format("Best configs ({}, by the evidence of their runs)", aim), configs, kBestShown, out);
}

void print_workers(const std::vector<core::WorkerRecord>& workers, std::ostream& out) {
  std::vector<Row> rows = {{"worker", "host", "pid", "CPUs", "GPUs", ""}};
  for (const core::WorkerRecord& worker : workers) {
    if (rows.size() > kRowsShown) break;
    std::string kind = worker.spot ? "spot" : "";
    for (const std::string& part : {worker.type, worker.zone})
      kind += (kind.empty() || part.empty() ? "" : ", ") + part;
    rows.push_back({printable(worker.name), printable(worker.host), std::to_string(worker.pid),
                    short_number(static_cast<double>(worker.resources.total(kCpu)) / kWhole),
                    std::to_string(worker.resources.total(kGpu) / kWhole), printable(kind)});
  }
  print_table("Workers", rows, "<<>>><", workers.size(), out);
}

void print_failures(const Survey& survey, std::ostream& out) {
  const std::vector<Failures::Group> causes = survey.failures.groups();
  if (causes.empty()) return;
  out << "\nFailures (`ratchet logs` shows a trial's output)\n";
  for (std::size_t i = 0; i < std::min(causes.size(), kCausesShown); ++i) {
    const auto& [cause, ids] = causes[i];
    std::string which = ids.size() == 1 ? "trial" : "trials";
    for (std::size_t j = 0; j < std::min(ids.size(), kCausesShown); ++j)
      which += fmt::format("{} {}", j == 0 ? "" : ",", ids[j]);
    if (ids.size() > kCausesShown) which += fmt::format(" and {} more", ids.size() - kCausesShown);
    out << "  " << which << ": " << cause << '\n';
  }
  if (causes.size() > kCausesShown)
    out << "  and " << counted(causes.size() - kCausesShown, "other cause") << '\n';
}

void print_deadline(const DeadlineState& deadline, const core::ExperimentRecord& experiment,
                    std::ostream& out) {
  const Seconds spare = deadline.at - deadline.expected_at.value_or(0);
  const std::string margin = short_duration(std::abs(spare));
  std::string text =
      deadline.is_missed ? "missed" : "in " + short_duration(deadline.at - experiment.counted_at);
  if (experiment.has_finished) {
    text = deadline.is_missed ? "missed by " + margin : "met, with " + margin + " to spare";
  } else if (deadline.expected_at && spare < 0 && !deadline.is_missed) {
    text += "; it cannot be met, and will be missed by " + margin + " at least";
  }
  out << "Deadline: " << text << '\n';
}

void print_lines(std::string_view label, std::string_view text, std::ostream& out) {
  for (; !text.empty(); label = "  ") {
    const std::string_view line = text.substr(0, text.find('\n'));
    out << label << printable(line) << '\n';
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
}

}  // namespace

void status_text(const store::Folder& folder, store::Reader& reader, std::ostream& out) {
  const Experiment& settings = reader.settings();
  const core::ExperimentRecord experiment = reader.experiment();
  Survey survey{.cost = {.time = reader.time_spent()}};
  const Stints stints(folder, reader);
  reader.for_each_trial_in_brief([&](const core::TrialRecord& trial) {
    survey.add(trial, reader.objective().by_last);
    survey.cost.seconds_repeated += stints.lost_before_results(trial);
  });

  out << fmt::format("{}: {} {} {}, in {}\n", printable(settings.name), name_of(experiment.state),
                     experiment.state == core::ExperimentState::running ? "for" : "after",
                     short_duration(experiment.elapsed), printable(folder.root().native()));
  const std::int64_t trials = reader.trial_count();
  out << counted(trials, "trial") << (trials == 0 ? "" : ": ") << describe(survey.counts)
      << (survey.diverged > 0 ? fmt::format("; {} of them diverged", survey.diverged) : "")
      << (survey.outside_limits > 0 ? fmt::format("; {} outside the limits", survey.outside_limits) : "")
      << (survey.repeats > 0 ? "; " + counted(survey.repeats, "repeat") : "") << '\n';
  const Cost& cost = survey.cost;
  out << fmt::format("Cost: {}; {} ({}) repeated; {:.1f}% of the time spent saving\n",
                     counted(cost.preemptions, "preemption"), counted(cost.steps_repeated, "step"),
                     short_duration(cost.seconds_repeated), 100 * cost.save_share());
  if (const std::optional<double> limit = settings.budget.cost; limit || experiment.money > 0)
    out << "Money: " << short_number(experiment.money) << (limit ? " of " + short_number(*limit) : "")
        << '\n';
  if (const auto deadline = deadline_of(settings, experiment)) print_deadline(*deadline, experiment, out);
  if (const std::optional<store::MirrorLag> lag = store::mirror_lag(folder, reader)) {
    out << fmt::format(
        "Mirror: {}, {}{}\n", printable(lag->state.address),
        lag->seconds > 0             ? "with a lag of " + short_duration(lag->seconds)
        : lag->state.problem.empty() ? "up to date"
                                     : "in doubt",
        lag->state.problem.empty() ? "" : "; " + fit(printable(lag->state.problem), kCauseWidth));
  }
  print_lines("Waiting: ", experiment.waiting, out);
  print_lines("Error: ", experiment.error, out);
  if (experiment.state == core::ExperimentState::interrupted)
    out << (store::is_head_folder(folder.root().parent_path())
                ? "Starting its head, or submitting it again, resumes it.\n"
            : reader.has_open_cancel() ? "It was being cancelled. The same `ratchet run` command completes "
                                         "that, and a further one resumes it.\n"
                                       : "The same `ratchet run` command resumes it.\n");

  print_leaders(reader, out);

  std::vector<core::TrialRecord> live = survey.running;
  live.insert(live.end(), survey.resting.begin(), survey.resting.end());
  live.resize(std::min(live.size(), kRowsShown));
  using State = core::TrialState;
  print_trials(
      experiment.state == core::ExperimentState::running ? "Live trials" : "Unfinished trials", reader, live,
      survey.count(State::running) + survey.count(State::pending) + survey.count(State::paused), out);
  print_workers(reader.workers(), out);
  print_failures(survey, out);
}

}  // namespace ratchet::report
