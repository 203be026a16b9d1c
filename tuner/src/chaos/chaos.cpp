#include "chaos/chaos.hpp"

#include <algorithm>
#include <csignal>

#include <fmt/format.h>

#include "experiment/settings.hpp"
#include "report/names.hpp"
#include "validate/validation.hpp"

namespace ratchet::chaos {
namespace {

using report::counted;

/// Once something is tested, no further round starts after this long.
constexpr Seconds kTimeForMoreRounds = 60;
constexpr int kMostRoundsInVain = 30;
constexpr Seconds kProgressInterval = 2;

std::vector<int> stop_signals() {
  struct sigaction hangup {};
  ::sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler == SIG_IGN) return {SIGINT, SIGTERM};  // under nohup
  return {SIGINT, SIGTERM, SIGHUP};
}

/// For trials that are over before a fault can reach them. Each step then waits for the head: for its save
/// to arrive, and for the answer of a scheduler that judges every result but never stops a trial.
void slow_down(Source& source, const Experiment& settings) {
  if (settings.checkpoint.cadence != Experiment::Checkpoint::Cadence::never)
    source.overrides.emplace_back("checkpoint.every=1");
  if (settings.scheduler.type == SchedulerType::fifo && !settings.metric.empty())
    source.overrides.emplace_back("scheduler={type: median, min_samples_required: 1000000}");
}

/// Whether a fault could have made it go on from a checkpoint. A script's last folder counts as a save.
bool can_resume(const RecordedTrial& trial, bool is_script) {
  return trial.iteration() > 1 && trial.saves > (is_script ? 1 : 0);
}

class Rounds {
 public:
  Rounds(const Options& options, const Experiment& settings, const Say& say)
      : options_(options), say_(say), source_(isolate(options.source, settings, scratch_.path())) {}

  Outcome play() {
    const Seconds began = os::now();
    const auto wants_more = [&] {
      if (outcome_.finding.verdict != Verdict::reproduced || faults_left() <= 0) return false;
      const bool is_owed_a_try = outcome_.faults.empty() && outcome_.rounds < 2;
      return rounds_in_vain_ < kMostRoundsInVain && (is_owed_a_try || os::now() < began + kTimeForMoreRounds);
    };
    while (wants_more()) play_round();
    if (outcome_.finding.verdict == Verdict::reproduced && outcome_.faults.empty()) {
      outcome_.finding = {.verdict = Verdict::untested,
                          .reason = fmt::format("In {}, no fault landed where it could show anything. Make the "
                                                "trials longer, or run more of them.",
                                                counted(outcome_.rounds, "round"))};
    }
    return outcome_;
  }

 private:
  std::int64_t faults_left() const { return options_.faults - std::ssize(outcome_.faults); }

  Source next_source() {
    Source source = source_;
    const Experiment settings = source.load();
    const auto round = static_cast<std::uint64_t>(outcome_.rounds++);
    if (!settings.seed) source.overrides.push_back(fmt::format("seed={}", options_.seed + round));
    if (is_too_quick_) slow_down(source, settings);
    say_(fmt::format("Round {}: running it under {}{}", outcome_.rounds, counted(faults_left(), "fault"),
                     is_too_quick_ ? ", with each step held back so that they can land" : ""));
    return source;
  }

  void play_round() {
    const Source source = next_source();
    Experiment settings = source.load();
    const os::Scratch place(scratch_.path());
    const RunOrder order{source,
                         store::Folder(place.path() / "experiment"),
                         place.path(),
                         faults_left(),
                         core::Rules(settings, {}, std::nullopt).plan.stops.iteration,
                         has_single_steps_};
    const std::vector<Strike> strikes = run_disturbed(order, loop_, dice_, leftovers_, say_);

    store::Reader reader(order.folder);
    settings.imports = reader.settings().imports;  // with the commits that the head has looked up
    const core::Rules rules(settings, {}, std::nullopt, experiment::job_spec(settings));
    judge_round(reader, rules, strikes);
    leftovers_.clear();
  }

  void judge_round(store::Reader& reader, const core::Rules& rules, const std::vector<Strike>& strikes) {
    const std::vector<RecordedTrial> trials = read_trials(reader);
    const std::vector<Fault> faults = landed_faults(strikes, trials);
    std::int64_t restores = 0;
    std::int64_t longest = 0;
    bool needs_restore = false;
    bool any_failed = false;
    for (const RecordedTrial& trial : trials) {
      restores += trial.restores();
      longest = std::max(longest, trial.iteration());
      needs_restore = needs_restore || can_resume(trial, rules.is_script());
      any_failed = any_failed || trial.record.state == core::TrialState::failed;
    }
    has_single_steps_ = longest == 1;
    is_too_quick_ = is_too_quick_ || (2 * std::ssize(faults) < faults_left() && is_quick(reader, trials));

    // A failed experiment is compared too, if that can show that the faults made its trials fail.
    const core::ExperimentRecord experiment = reader.experiment();
    const bool has_failed = experiment.state == core::ExperimentState::failed || !experiment.clash.empty();
    Finding& finding = outcome_.finding;
    if (!faults.empty() && experiment.clash.empty() && (!has_failed || any_failed)) compare(reader, rules, trials);
    if (finding.verdict == Verdict::reproduced && has_failed) {
      finding = {.verdict = Verdict::failed, .reason = "The experiment failed: " + error_of(experiment, trials)};
    } else if (finding.verdict == Verdict::reproduced && longest == 0) {
      finding = {.verdict = Verdict::untested, .reason = "No trial gave a result, so there is nothing to compare."};
    }

    if (finding.verdict == Verdict::reproduced && (faults.empty() || (needs_restore && restores == 0))) {
      say_(faults.empty() ? "No fault landed in this round." : "No fault led to a restore in this round.");
      is_too_quick_ = is_too_quick_ || is_quick(reader, trials);
      ++rounds_in_vain_;
      return;
    }
    rounds_in_vain_ = 0;
    outcome_.faults.insert(outcome_.faults.end(), faults.begin(), faults.end());
    outcome_.restores += restores;
  }

  static bool is_quick(store::Reader& reader, const std::vector<RecordedTrial>& trials) {
    constexpr Seconds kQuickTrial = 0.5;
    return reader.time_spent().stepping < kQuickTrial * static_cast<double>(trials.size());
  }

  static std::string error_of(const core::ExperimentRecord& experiment, const std::vector<RecordedTrial>& trials) {
    std::string error = experiment.error.empty() ? experiment.clash : experiment.error;
    const auto failed = std::ranges::find(trials, core::TrialState::failed,
                                          [](const RecordedTrial& trial) { return trial.record.state; });
    if (failed != trials.end() && error.find(failed->record.error) == std::string::npos)
      error += fmt::format("\ntrial {}: {}", failed->id(), failed->record.error);
    return error;
  }

  void compare(store::Reader& reader, const core::Rules& rules, const std::vector<RecordedTrial>& trials) {
    say_(fmt::format("Training {} again, undisturbed", counted(std::ssize(trials), "trial")));
    std::int64_t current = 0;
    Seconds shown_at = os::now();
    UndisturbedTrainer trainer(loop_, rules, trials, scratch_.path(), [&](std::int64_t iteration) {
      if (os::now() < shown_at + kProgressInterval) return;
      shown_at = os::now();
      say_(fmt::format("  trial {} is at iteration {}", current, iteration));
    });
    Judge judge(rules, trainer, outcome_.ignored_metrics);
    for (const RecordedTrial& trial : trials) {
      if (trial.attempts.empty() && trial.iteration() == 0) continue;
      current = trial.id();
      const History history = read_history(reader, trial.record.id);
      outcome_.finding = judge.judge(trial, history);
      ++outcome_.trials_compared;
      outcome_.results_compared += std::ssize(history);
      if (outcome_.finding.verdict != Verdict::reproduced) return;
    }
  }

  const Options& options_;
  const Say& say_;
  os::Loop loop_;
  // These end from the bottom up: first the processes, then their folder, and only then may a signal kill.
  os::Loop::Subscription signals_ =
      loop_.on_signals(stop_signals(), [](int signal) { throw validate::Interrupted{signal}; });
  os::Scratch scratch_{options_.scratch};
  Leftovers leftovers_;
  Source source_;
  Dice dice_{options_.seed};
  Outcome outcome_;
  int rounds_in_vain_ = 0;  ///< in a row
  bool is_too_quick_ = false;
  bool has_single_steps_ = false;
};

}  // namespace

Outcome test(const Options& options, const Say& say) {
  const Experiment settings = options.source.load();
  experiment::check_files(settings, true);
  if (settings.nodes > 1) {
    throw InputError(fmt::format("nodes is {}, but chaos runs each trial on one node; add --set nodes=1",
                                 settings.nodes));
  }
  std::signal(SIGPIPE, SIG_IGN);  // a reader that goes away must not prevent the clearing up
  say(fmt::format("{}The seed is {}; --seed {} draws the same faults again.", experiment::describe(settings),
                  options.seed, options.seed));
  return Rounds(options, settings, say).play();
}

}  // namespace ratchet::chaos
