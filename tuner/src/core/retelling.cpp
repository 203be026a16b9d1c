#include "core/retelling.hpp"

#include <algorithm>
#include <set>
#include <span>

#include "experiment/objective.hpp"

namespace ratchet::core {
namespace {

using Kind = Event::Kind;

Report report_of(TrialId trial, const Progress& progress) {
  auto [best_loss, best_criteria] = told_of(Score::best_of(progress), progress);
  return {trial,     progress.iteration(),   progress.last_loss.value_or(kForever),
          best_loss, progress.last_criteria, std::move(best_criteria)};
}

void take_losses(Event& event, Report report) {
  event.loss = report.loss;
  event.best_loss = report.best_loss;
  event.criteria = std::move(report.criteria);
  event.best_criteria = std::move(report.best_criteria);
}

class Reteller {
 public:
  Reteller(const Experiment& settings, bool has_new_limits, const HistoryReader& read_history, Stored& stored,
           Writes& writes)
      : objective_(experiment::objective_of(settings)),
        has_new_limits_(has_new_limits),
        read_history_(read_history),
        stored_(stored),
        writes_(writes),
        judge_(make_scheduler(settings.own_scheduler ? SchedulerOptions() : settings.scheduler,
                              experiment::space_of(settings), settings.seed.value_or(0))) {}

  void run() {
    std::vector<std::vector<std::size_t>> events_of(stored_.trials.size());
    for (std::size_t index = 0; index < stored_.events.size(); ++index) {
      const Event& event = stored_.events[index];
      if (event.has_trial()) events_of.at(static_cast<std::size_t>(event.trial)).push_back(index);
    }
    for (TrialRecord& trial : stored_.trials) retell(trial, events_of[static_cast<std::size_t>(trial.id)]);
    std::vector<Event> events;
    for (std::size_t index = 0; index < stored_.events.size(); ++index) {
      if (const auto missed = missed_before_.find(index); missed != missed_before_.end())
        std::ranges::move(missed->second, std::back_inserter(events));
      events.push_back(std::move(stored_.events[index]));
    }
    for (std::int64_t order = 0; Event & event : events) event.order = ++order;
    stored_.events.assign(events.begin(), events.end());
    writes_.events = std::move(events);
    writes_.replaces_events = true;
    if (has_new_limits_) writes_.reassessment = objective_;
  }

 private:
  /// A trial's summary as of each iteration that matters.
  struct Past {
    std::map<std::int64_t, Progress> summaries;
    std::set<std::int64_t> decision_points;

    /// An event may lie past the history, which was rolled back since. The newest result stands for it.
    const Progress& at(std::int64_t iteration) const {
      return std::prev(summaries.upper_bound(iteration))->second;
    }
  };

  void retell(TrialRecord& trial, const std::vector<std::size_t>& events) {
    const auto first_from = [&](std::int64_t id) {
      return std::ranges::lower_bound(stored_.checkpoints, CheckpointName{TrialId{id}}, {},
                                      &CheckpointRecord::name);
    };
    const auto id = static_cast<std::int64_t>(trial.id);
    const std::span checkpoints(first_from(id), first_from(id + 1));
    std::set<std::int64_t> wanted;
    for (const std::size_t index : events) wanted.insert(stored_.events[index].iteration);
    for (const CheckpointRecord& checkpoint : checkpoints) wanted.insert(checkpoint.name.iteration);
    const Past past = read_past(trial, wanted);
    add_missed_reports(trial, events, past);
    if (!has_new_limits_) return;
    trial.progress = past.at(trial.progress.iteration());
    writes_.trials[trial.id] = trial;
    for (CheckpointRecord& checkpoint : checkpoints) {
      checkpoint.progress = past.at(checkpoint.name.iteration);
      writes_.checkpoints[checkpoint.name] = checkpoint;
    }
    for (const std::size_t index : events) reassess(stored_.events[index], past);
  }

  Past read_past(const TrialRecord& trial, const std::set<std::int64_t>& wanted) {
    Past past;
    Progress progress;
    past.summaries[0] = progress;
    judge_->on_start(trial.id, Config::from_json(trial.config));
    std::int64_t due = judge_->next_decision(trial.id, 0);
    read_history_(trial.id, [&](Result result) {
      if (has_new_limits_) objective_.reassess(result);
      advance(progress, result);
      const bool is_judged = result.loss && result.iteration >= due;
      if (is_judged || wanted.contains(result.iteration)) past.summaries[result.iteration] = progress;
      if (!is_judged) return;
      past.decision_points.insert(result.iteration);
      // Only the places of its decisions count, and those do not depend on the losses.
      const Decision::Action answer = judge_->on_report({trial.id, result.iteration}).action;
      if (answer != Decision::Action::proceed) judge_->on_overruled(trial.id, answer);
      due = judge_->next_decision(trial.id, result.iteration);
    });
    past.summaries[progress.iteration()] = progress;
    return past;
  }

  void add_missed_reports(const TrialRecord& trial, const std::vector<std::size_t>& events,
                          const Past& past) {
    if (trial.repeat_of) return;
    std::int64_t told = 0;
    for (const std::size_t index : events) {
      const Event& event = stored_.events[index];
      if (event.kind == Kind::rollback) told = std::min(told, event.iteration);
      if (event.kind == Kind::clone) told = event.iteration;
      if (event.kind != Kind::report && event.kind != Kind::end) continue;
      const std::int64_t last = event.kind == Kind::end ? event.iteration : event.iteration - 1;
      for (auto point = past.decision_points.upper_bound(told);
           point != past.decision_points.end() && *point <= last; ++point) {
        Event missed{
            .kind = Kind::report, .trial = trial.id, .iteration = *point, .action = Event::Action::proceed};
        take_losses(missed, report_of(trial.id, past.at(*point)));
        missed_before_[index].push_back(std::move(missed));
      }
      told = event.iteration;
    }
  }

  void reassess(Event& event, const Past& past) const {
    const Progress& progress = past.at(event.iteration);
    if (event.kind == Kind::report) take_losses(event, report_of(event.trial, progress));
    if (event.kind == Kind::end || event.kind == Kind::pause)
      std::tie(event.loss, event.criteria) = told_of(objective_.score_of(progress), progress);
  }

  Objective objective_;
  bool has_new_limits_;
  const HistoryReader& read_history_;
  Stored& stored_;
  Writes& writes_;
  std::unique_ptr<Scheduler> judge_;
  std::map<std::size_t, std::vector<Event>> missed_before_;  ///< by the index of a stored event
};

}  // namespace

void retell(const Experiment& settings, bool has_new_limits, const HistoryReader& read_history,
            Stored& stored, Writes& writes) {
  Reteller(settings, has_new_limits, read_history, stored, writes).run();
  if (!has_new_limits) return;
  // Their workers judge results by the old limits. A head drops an attempt that names no program.
  for (AttemptRecord& attempt : stored.attempts) {
    if (attempt.end) continue;
    attempt.program.clear();
    writes.attempts[{attempt.trial, attempt.number}] = attempt;
  }
}

}  // namespace ratchet::core
