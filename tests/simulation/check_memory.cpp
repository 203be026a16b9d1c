#include <map>

#include "core/rules.hpp"
#include "experiment/objective.hpp"
#include "simulation/check.hpp"

namespace ratchet::simulation {
namespace {

using core::Event;
using core::TrialState;
using core::Verdict;
using Kind = Event::Kind;

/// Keeps a scheduler that never dies, tells it the committed events, and expects its decisions in the store.
/// The searcher is compared in the same way, at the end.
class Memory final : public Check {
 public:
  using Check::Check;

  void on_head_started(bool retry_failed) override {
    may_retry_ = may_retry_ || retry_failed;
    if (scheduler_ && options_ == seen.settings.scheduler) return;
    options_ = seen.settings.scheduler;
    scheduler_ =
        make_scheduler(options_, experiment::space_of(seen.settings), seen.settings.seed.value_or(0));
    for (const Event& event : store.events) tell_scheduler(event);
  }

  void before_commit(const core::Writes& writes) override {
    for (const auto& [id, trial] : writes.trials) {
      if (number(id) >= std::ssize(store.trials)) continue;
      const core::TrialRecord& old = store.trial(id);
      require(trial.config == old.config && trial.seed == old.seed,
              "The head may die too: trial {} has become another", number(id));
      const bool extended = last_iteration(seen.settings) > last_iteration(seen.scenario.settings) &&
                            old.progress.iteration() < last_iteration(seen.settings);
      const bool may_forgive = seen.scenario.machines.size() > 1 || seen.scenario.trainable.flakiness > 0 ||
                               seen.scenario.fault_count > 0;
      const bool may_reopen = (old.state == TrialState::failed && (may_retry_ || may_forgive)) ||
                              (old.state == TrialState::completed && extended);
      require(!core::has_ended(old.state) || may_reopen ||
                  (trial.state == old.state && trial.progress == old.progress),
              "The head may die too: trial {} had ended", number(id));
    }
  }

  void after_commit(const core::Writes& writes) override {
    std::map<TrialId, std::pair<std::int64_t, Verdict>> decided;
    for (const Event& event : writes.events) {
      const Verdict verdict = tell_scheduler(event);
      if (event.kind == Kind::report) decided[event.trial] = {event.iteration, verdict};
      if (event.kind == Kind::rollback || event.kind == Kind::resume || event.kind == Kind::replace)
        decided.erase(event.trial);
    }
    for (const auto& [id, decision] : decided) {
      require(decision == std::pair(store.trial(id).judged, store.trial(id).verdict),
              "The head may die too: a scheduler that remembers decides otherwise for trial {} at {}",
              number(id), decision.first);
    }
  }

  void on_finished() override {
    const auto searcher = make_searcher(seen.settings.search, experiment::space_of(seen.settings),
                                        seen.settings.seed.value_or(0));
    std::map<TrialId, Told> told;
    for (const Event& event : store.load().events) tell_searcher(*searcher, event, told[event.trial]);
    for (const core::TrialRecord& trial : store.trials) {
      const Told& of = told[trial.id];
      require(of.starts == 1 && of.ended == core::has_ended(trial.state) &&
                  of.iteration <= trial.progress.iteration(),
              "The head may die too: the searcher has a wrong idea of trial {}", number(trial.id));
    }
  }

 private:
  struct Told {
    int starts = 0;
    std::int64_t iteration = 0;
    bool ended = false;
  };

  Config config_of(TrialId trial) const { return Config::from_json(store.trial(trial).config); }

  Verdict tell_scheduler(const Event& event) {
    const TrialId trial = event.trial;
    if (event.has_trial() && store.trial(trial).repeat_of) return Verdict::none;
    if (event.kind == Kind::start) scheduler_->on_start(trial, config_of(trial));
    if (event.kind == Kind::rollback) scheduler_->on_rollback(trial, event.iteration);
    if (event.kind == Kind::end) scheduler_->on_end(core::as_outcome(event));
    if (event.kind == Kind::pause) scheduler_->on_pause(trial);
    if (event.kind == Kind::resume) scheduler_->on_resume(trial);
    if (event.kind == Kind::advice) scheduler_->on_advice(Advice::from_string(event.bytes));
    if (event.kind == Kind::means) scheduler_->on_means(Means::from_string(event.bytes));
    if (event.kind == Kind::clone)
      scheduler_->on_clone(trial, store.trial(trial).parent.value_or(trial), event.iteration);
    if (event.kind != Kind::report) return Verdict::none;
    const Decision::Action action = scheduler_->on_report(core::as_report(event)).action;
    if (action == Decision::Action::proceed) return Verdict::none;
    return action == Decision::Action::pause ? Verdict::pause : Verdict::stop;
  }

  void tell_searcher(Searcher& searcher, const Event& event, Told& told) const {
    const TrialId trial = event.trial;
    if (event.kind == Kind::suggest) {
      require(searcher.suggest(trial) == config_of(trial),
              "The head may die too: a searcher that remembers suggests another trial {}", number(trial));
    }
    if (event.kind == Kind::suggest || event.kind == Kind::adopt) {
      searcher.on_start(trial, config_of(trial));
      if (event.parent) searcher.on_repeat(trial, *event.parent);
      ++told.starts;
    } else if (event.kind == Kind::report) {
      require(event.iteration > told.iteration && !told.ended,
              "One history: the searcher hears twice of trial {} at {}", number(trial), event.iteration);
      searcher.on_report(core::as_report(event));
      told.iteration = event.iteration;
    } else if (event.kind == Kind::rollback) {
      searcher.on_rollback(trial, event.iteration);
      told = {told.starts, std::min(told.iteration, event.iteration), false};
    } else if (event.kind == Kind::end) {
      require(!std::exchange(told.ended, true), "One history: trial {} ends twice", number(trial));
      searcher.on_end(core::as_outcome(event));
    }
    if (event.kind == Kind::pause) searcher.on_pause(trial);
    if (event.kind == Kind::resume) searcher.on_resume(trial);
  }

  SchedulerOptions options_;
  std::unique_ptr<Scheduler> scheduler_;
  bool may_retry_ = false;
};

}  // namespace

std::unique_ptr<Check> check_memory(const Evidence& evidence) { return std::make_unique<Memory>(evidence); }

}  // namespace ratchet::simulation
