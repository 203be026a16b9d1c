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

/// For trials that are over before a fault can reach them. A trial waits for each save to arrive at the head.
/// One of few steps also waits for a scheduler that judges every result, but never stops a trial.
void slow_down(Source& source, const Experiment& settings, std::int64_t longest) {
  constexpr std::int64_t kMostWaits = 100;
  if (settings.checkpoint.cadence != Experiment::Checkpoint::Cadence::never)
    source.overrides.push_back(fmt::format("checkpoint.every={}", longest / kMostWaits + 1));
  if (settings.scheduler.type == SchedulerType::fifo && !settings.metric.empty() && longest > 1 &&
      longest <= kMostWaits)
    source.overrides.emplace_back("scheduler={type: median, min_samples_required: 1000000}");
}

/// Whether a fault could have made it go on from a checkpoint. A script's last folder counts as a save.
bool can_resume(const RecordedTrial& trial, bool is_script) {
  return trial.iteration() > 1 && trial.saves > (is_script ? 1 : 0);
}

bool has_quick_trials(store::Reader& reader) {
  constexpr Seconds kQuickTrial = 0.5;
  return reader.time_spent().stepping < kQuickTrial * static_cast<double>(reader.trial_count());
}

Finding failure_of(const core::ExperimentRecord& experiment, const RecordedTrial* failed) {
  std::string error = experiment.error.empty() ? experiment.clash : experiment.error;
  if (failed != nullptr && error.find(failed->record.error) == std::string::npos)
    error += fmt::format("\ntrial {}: {}", failed->id(), failed->record.error);
  return {.verdict = Conclusion::failed, .reason = "The experiment failed: " + error};
}

class Rounds {
 public:
  Rounds(const Options& options, const Experiment& settings, const Say& say)
      : options_(options), say_(say), source_(isolate(options.source, settings, scratch_.path())) {}

  Outcome play() {
    const Seconds began = os::now();
    const auto wants_more = [&] {
      if (!is_passing() || faults_left() <= 0) return false;
      const bool is_owed_a_try = outcome_.faults.empty() && outcome_.rounds < 2;
      return rounds_in_vain_ < kMostRoundsInVain && (is_owed_a_try || os::now() < began + kTimeForMoreRounds);
    };
    while (wants_more()) play_round();
    if (is_passing() && outcome_.faults.empty()) {
      outcome_.finding = {
          .verdict = Conclusion::untested,
          .reason = fmt::format("In {}, no fault landed where it could show anything. Make the "
                                "trials longer, or run more of them.",
                                counted(outcome_.rounds, "round"))};
    }
    return outcome_;
  }

 private:
  bool is_passing() const { return outcome_.finding.verdict == Conclusion::reproduced; }
  std::int64_t faults_left() const { return options_.faults - std::ssize(outcome_.faults); }

  Source next_source() {
    Source source = source_;
    const Experiment settings = source.load();
    const auto round = static_cast<std::uint64_t>(outcome_.rounds++);
    if (!settings.seed) source.overrides.push_back(fmt::format("seed={}", options_.seed + round));
    if (is_too_quick_) slow_down(source, settings, longest_);
    say_(fmt::format("Round {}: running it under {}{}", outcome_.rounds, counted(faults_left(), "fault"),
                     is_too_quick_ ? ", with its trials slowed down" : ""));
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
                         longest_ == 1};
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
    const RecordedTrial* failed = nullptr;
    bool needs_restore = false;
    longest_ = 0;
    for (const RecordedTrial& trial : trials) {
      if (failed == nullptr && trial.record.state == core::TrialState::failed) failed = &trial;
      needs_restore = needs_restore || can_resume(trial, rules.is_script());
      longest_ = std::max(longest_, trial.iteration());
    }

    // A failed experiment is compared too, if that can show that the faults made its trials fail.
    const core::ExperimentRecord experiment = reader.experiment();
    const bool has_failed = experiment.state == core::ExperimentState::failed || !experiment.clash.empty();
    const bool is_comparable =
        !faults.empty() && experiment.clash.empty() && (!has_failed || failed != nullptr);
    const std::int64_t restores = is_comparable ? compare(reader, rules, trials) : 0;
    if (is_passing() && has_failed) outcome_.finding = failure_of(experiment, failed);
    if (is_passing() && longest_ == 0) {
      outcome_.finding = {.verdict = Conclusion::untested,
                          .reason = "No trial gave a result, so there is nothing to compare."};
    }

    const bool is_in_vain = is_passing() && (faults.empty() || (needs_restore && restores == 0));
    if ((is_in_vain || 2 * std::ssize(faults) < faults_left()) && has_quick_trials(reader))
      is_too_quick_ = true;
    rounds_in_vain_ = is_in_vain ? rounds_in_vain_ + 1 : 0;
    if (is_in_vain)
      return say_(faults.empty() ? "No fault landed in this round."
                                 : "No fault led to a restore in this round.");
    outcome_.faults.insert(outcome_.faults.end(), faults.begin(), faults.end());
    outcome_.restores += restores;
  }

  /// Returns how often the trials that it has compared were restored after a fault.
  std::int64_t compare(store::Reader& reader, const core::Rules& rules,
                       const std::vector<RecordedTrial>& trials) {
    say_(fmt::format("Training {} again, undisturbed", counted(std::ssize(trials), "trial")));
    std::int64_t current = 0;
    Seconds shown_at = os::now();
    UndisturbedTrainer trainer(loop_, rules, trials, scratch_.path(), [&](std::int64_t iteration) {
      if (os::now() < shown_at + kProgressInterval) return;
      shown_at = os::now();
      say_(fmt::format("  trial {} is at iteration {}", current, iteration));
    });
    Judge judge(rules, trainer, outcome_.ignored_metrics);
    std::int64_t restores = 0;
    for (const RecordedTrial& trial : trials) {
      if (!is_passing() || (trial.attempts.empty() && trial.iteration() == 0)) continue;
      current = trial.id();
      if (!trainer.can_train(trial)) {
        say_(fmt::format("  trial {} is skipped: undisturbed, its parent has no checkpoint of iteration {}",
                         trial.id(), trial.cloned_at()));
        ++outcome_.trials_skipped;
        continue;
      }
      const History history = read_history(reader, trial.record.id);
      outcome_.finding = judge.judge(trial, history);
      ++outcome_.trials_compared;
      outcome_.results_compared += std::ssize(history);
      restores += trial.restores();
    }
    return restores;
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
  std::int64_t longest_ = 0;  ///< the highest iteration in the last round
};

}  // namespace

Outcome test(const Options& options, const Say& say) {
  const Experiment settings = options.source.load();
  experiment::check_files(settings, true);
  if (settings.nodes > 1) {
    throw InputError(
        fmt::format("nodes is {}, but chaos runs each trial on one node; add --set nodes=1", settings.nodes));
  }
  std::signal(SIGPIPE, SIG_IGN);  // a reader that goes away must not prevent the clearing up
  say(fmt::format("{}The seed is {}; --seed {} draws the same faults again.", experiment::describe(settings),
                  options.seed, options.seed));
  return Rounds(options, settings, say).play();
}

}  // namespace ratchet::chaos
