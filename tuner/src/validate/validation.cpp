#include "validate/validation.hpp"

#include <algorithm>
#include <csignal>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/rules.hpp"
#include "experiment/settings.hpp"
#include "experiment/words.hpp"
#include "os/gpus.hpp"
#include "script/state_folder.hpp"
#include "transfer/pack.hpp"
#include "validate/script_rehearsal.hpp"

namespace ratchet::validate {
namespace {

namespace fs = std::filesystem;

/// After one step, a learning-rate schedule or an optimiser may still be in its first state.
constexpr std::int64_t kStepsBeforeSave = 2;
/// When a restore differs. Two could agree by chance on a coarse metric, such as an accuracy.
constexpr std::size_t kRestores = 3;
constexpr int kMostInfeasible = 10;
constexpr std::int64_t kMostStepsWithoutSave = 12;

bool is_done(const Metrics& result) { return result.find("done").value_or(0) != 0; }

/// Refuses what a worker would, such as a link that leaves the folder.
CheckpointCost size_of(const fs::path& folder) {
  try {
    CheckpointCost cost;
    const Contents contents = transfer::pack(folder);
    for (const ManifestEntry& entry : *contents.manifest) {
      cost.files += entry.kind == ManifestEntry::Kind::folder ? 0 : 1;
      cost.bytes += entry.size;
    }
    return cost;
  } catch (const std::runtime_error& error) {
    throw Failure(std::string("the checkpoint cannot be used: ") + error.what(), false);
  }
}

/// The check of one config.
class Inquiry {
 public:
  Inquiry(os::Loop& loop, os::Reaper& reaper, const core::Rules& rules, TrialId trial, Config config)
      : loop_(loop),
        reaper_(reaper),
        plan_(rules.plan),
        start_{.resources =
                   Resources::of_machine(0, os::visible_gpus()).grant(rules.demand.each.without(kMemory)),
               .trial = static_cast<std::int64_t>(trial),
               .config = config.to_json(),
               .seed = rules.seed_of(trial)},
        check_{.config = std::move(config)} {}

  bool infeasible() const { return infeasible_; }

  Check run(std::int64_t steps) {
    try {
      run_uninterrupted(steps);
      look_for_objective();
      if (check_.steps_compared > 0 && check_.verdict != Fitness::failed) judge_restores();
    } catch (const Failure& failure) {
      infeasible_ = failure.infeasible && !restoring_;
      check_.verdict = infeasible_ ? Fitness::not_compared : Fitness::failed;
      check_.reason = std::string(infeasible_  ? "the config is infeasible: "
                                  : restoring_ ? "in a fresh process that restores the checkpoint, "
                                               : "") +
                      failure.what();
    }
    return check_;
  }

 private:
  bool ended() const {
    return script_has_ended_ || std::ssize(history_) >= plan_.stops.iteration ||
           (!history_.empty() && is_done(history_.back()));
  }

  void run_uninterrupted(std::int64_t steps) {
    Rehearsal rehearsal(loop_, reaper_, plan_, start_, std::nullopt);
    if (plan_.program.script) return run_script(rehearsal, steps);
    rehearsal.start();
    Seconds stepping = 0;
    const auto step_until = [&](std::int64_t iteration) {
      while (std::ssize(history_) < iteration && !ended()) {
        const Seconds began = os::now();
        history_.push_back(rehearsal.step());
        stepping += os::now() - began;
        check_.step = stepping / static_cast<double>(history_.size());
      }
    };
    step_until(std::clamp<std::int64_t>(plan_.stops.iteration - 1, 1, kStepsBeforeSave));
    if (rehearsal.is_function()) {
      check_.reason = "a plain function has nothing to save";
    } else if (plan_.cadence == Plan::Cadence::never) {
      check_.reason = "checkpoint.every is `never`";
    } else if (ended()) {
      check_.reason = fmt::format("the trial ends at iteration {}", history_.size());
    } else if (save(rehearsal)) {
      step_until(check_.saved_at + steps);
      check_.steps_compared = std::ssize(history_) - check_.saved_at;
      saved_results_ = check_.saved_at;
      for (std::int64_t step = 1; step <= check_.steps_compared; ++step)
        check_.iterations.push_back(check_.saved_at + step);
    } else {
      check_.verdict = Fitness::not_saved;
    }
  }

  /// A script saves when it likes, so it runs until some checkpoint has enough results after it.
  void run_script(Rehearsal& rehearsal, std::int64_t steps) {
    ScriptRehearsal script(rehearsal, plan_, scratch_.path() / "saved");
    const auto& results = script.results();
    const auto results_after = [&](std::int64_t iteration) {
      return std::distance(results.upper_bound(iteration), results.end());
    };
    const auto chosen = [&] {
      auto found = script.checkpoints().lower_bound(kStepsBeforeSave);
      const bool is_useless = found == script.checkpoints().end() || results_after(found->first) == 0;
      return is_useless ? script.checkpoints().begin() : found;
    };
    const bool saves = plan_.cadence != Plan::Cadence::never;
    const auto has_enough = [&] {
      if (script.checkpoints().empty()) return std::ssize(results) >= (saves ? kMostStepsWithoutSave : steps);
      return results_after(chosen()->first) >= steps + (chosen()->first < kStepsBeforeSave ? 1 : 0);
    };
    while (!has_enough() && !script_has_ended_) script_has_ended_ = !script.step();
    check_.findings = script.finish();
    for (const auto& [iteration, metrics] : results) history_.push_back(metrics);
    if (!history_.empty()) check_.step = script.seconds() / static_cast<double>(history_.size());

    if (!saves) {
      check_.reason = "checkpoint.every is `never`";
    } else if (script.checkpoints().empty() && results.size() > 1) {
      check_.verdict = Fitness::not_saved;
    } else if (script.checkpoints().empty() || results_after(chosen()->first) == 0) {
      check_.reason = "the script has no checkpoint before its end";
    } else {
      check_.saved_at = chosen()->first;
      check_.steps_compared = std::min(steps, results_after(check_.saved_at));
      for (auto later = results.upper_bound(check_.saved_at);
           std::ssize(check_.iterations) < check_.steps_compared; ++later)
        check_.iterations.push_back(later->first);
      saved_results_ = std::ssize(results) - results_after(check_.saved_at);
      check_.checkpoint = size_of(checkpoint_ = chosen()->second.folder);
      start_.memo = chosen()->second.memo;
    }
  }

  /// A script may go back to an earlier iteration, so results are compared by their numbers.
  Steps run_restored_script(Rehearsal& rehearsal, const fs::path& shelf) {
    ScriptRehearsal script(rehearsal, plan_, shelf);
    const auto& results = script.results();
    while (script.step() && results.rbegin()->first < check_.iterations.back()) {
    }
    script.finish();
    if (!results.empty() && results.begin()->first == 1) has_started_again_ = true;
    Steps steps;
    for (const std::int64_t iteration : check_.iterations)
      steps.push_back(results.contains(iteration) ? results.at(iteration) : Metrics());
    return steps;
  }

  /// Keeps a copy, so that neither later steps nor a path inside the checkpoint can reach what is restored.
  bool save(Rehearsal& rehearsal) {
    const fs::path folder = scratch_.path() / "saving";
    const Seconds began = os::now();
    if (!rehearsal.save(folder)) return false;
    const Seconds seconds = os::now() - began;
    check_.saved_at = std::ssize(history_);
    check_.checkpoint = size_of(folder);
    check_.checkpoint->save = seconds;
    script::copy_state(folder, checkpoint_);
    os::remove_quietly(folder);
    return true;
  }

  Steps run_restored() {
    restoring_ = true;
    const os::Scratch place(scratch_.path());
    const fs::path copy = place.path() / "checkpoint";
    script::copy_state(checkpoint_, copy);
    start_.progress.last.iteration = check_.saved_at;
    const Seconds began = os::now();
    Rehearsal rehearsal(loop_, reaper_, plan_, start_, copy);
    if (plan_.program.script) return run_restored_script(rehearsal, place.path() / "saved");
    rehearsal.start();
    if (check_.checkpoint) check_.checkpoint->restore = os::now() - began;
    Steps steps;
    while (std::ssize(steps) < check_.steps_compared && (steps.empty() || !is_done(steps.back())))
      steps.push_back(rehearsal.step());
    return steps;
  }

  void judge_restores() {
    const Steps expected(history_.begin() + saved_results_,
                         history_.begin() + saved_results_ + check_.steps_compared);
    std::vector<Steps> restores{run_restored()};
    if (has_started_again_) {
      check_.verdict = Fitness::not_restored;
      return;
    }
    if (!compare(expected, restores).empty()) {
      while (restores.size() < kRestores) restores.push_back(run_restored());
    }
    auto& differences = check_.differences = compare(expected, restores);
    std::ranges::stable_sort(differences, {}, [&](const Difference& difference) {
      return std::pair(difference.random, difference.metric != plan_.objective.metric);
    });
    if (differences.empty()) {
      check_.verdict = Fitness::reproduced;
      if (!varies(history_))
        check_.warnings.emplace_back("no metric changed in these steps, so they prove little");
    } else if (!differences.front().random) {
      check_.verdict = Fitness::state_lost;
    } else {  // a timing, say, may vary beside an objective that does not
      const bool objective_holds =
          has_objective(expected) && differences.front().metric != plan_.objective.metric;
      check_.verdict = objective_holds ? Fitness::reproduced : Fitness::not_deterministic;
    }
  }

  bool has_objective(const Steps& steps) const {
    return std::ranges::any_of(
        steps, [&](const Metrics& result) { return result.contains(plan_.objective.metric); });
  }

  /// A trainable may report it only now and then, so its lack is a fault only in a whole trial.
  void look_for_objective() {
    for (const std::string& metric : plan_.objective.metrics()) {
      const auto has_it = [&](const Metrics& result) { return result.contains(metric); };
      const bool is_first = metric == plan_.objective.metric;
      if (std::ranges::none_of(history_, has_it) && (is_first || !experiment::is_added_metric(metric)))
        return miss((is_first ? "the objective `" : "`") + metric + '`');
    }
  }

  void miss(const std::string& metric) {
    std::vector<std::string> names;
    for (const auto& [name, value] : history_.empty() ? Metrics() : history_.back())
      names.push_back('`' + name + '`');
    std::string text =
        fmt::format("no result up to iteration {} has {}; the last has {}", history_.size(), metric,
                    names.empty() ? "no metric" : fmt::to_string(fmt::join(names, ", ")));
    if (!ended()) return check_.warnings.push_back(std::move(text));
    check_.verdict = Fitness::failed;
    check_.reason = std::move(text);
  }

  os::Loop& loop_;
  os::Reaper& reaper_;
  const Plan& plan_;
  os::Scratch scratch_{fs::temp_directory_path()};
  fs::path checkpoint_ = scratch_.path() / "checkpoint";
  msg::Start start_;
  Steps history_;
  std::int64_t saved_results_ = 0;  ///< of `history_`
  bool script_has_ended_ = false;
  bool has_started_again_ = false;
  bool restoring_ = false;
  bool infeasible_ = false;
  Check check_;
};

}  // namespace

void validate(Experiment experiment, const Options& options,
              const std::function<void(const Check&)>& on_check) {
  experiment.seed = experiment.seed.value_or(0);
  // Sobol points are far apart, so a few are likely to cover each optimiser of a choice.
  const auto searcher =
      make_searcher({SearchType::sobol, experiment.search.first}, experiment.space, *experiment.seed);
  const std::int64_t wanted = std::min(options.configs, experiment.space.size().value_or(options.configs));
  std::string job = experiment.command.empty() ? "" : experiment::job_spec(experiment);
  const core::Rules rules(std::move(experiment), ExperimentId{}, std::nullopt, std::move(job));

  os::Loop loop;
  os::Reaper reaper(loop);
  const os::Loop::Subscription signals =
      loop.on_signals({SIGINT, SIGTERM}, [](int signal) { throw Interrupted{signal}; });

  std::int64_t checked = 0;
  std::int64_t infeasible = 0;
  while (checked < wanted && infeasible < kMostInfeasible) {
    const TrialId trial{checked + infeasible};
    const std::optional<Config> config = searcher->suggest(trial);
    if (!config) break;
    searcher->on_start(trial, *config);
    Inquiry inquiry(loop, reaper, rules, trial, *config);
    const Check check = inquiry.run(options.steps);
    on_check(check);
    if (check.verdict > Fitness::reproduced) return;
    ++(inquiry.infeasible() ? infeasible : checked);
  }
  if (checked == 0) {
    on_check({.verdict = Fitness::failed,
              .reason = "every config that was tried is infeasible; put one that works in search.first"});
  }
}

}  // namespace ratchet::validate
