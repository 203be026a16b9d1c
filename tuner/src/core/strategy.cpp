#include "core/strategy.hpp"

#include <algorithm>
#include <exception>
#include <string>
#include <utility>

namespace ratchet::core {
namespace {

using Kind = Event::Kind;

constexpr std::size_t kLargestBatch = 10'000;
/// A restarted head repeats the suggestions since the searcher's snapshot; this bounds the time that takes.
constexpr Seconds kMostUnsavedThought = 1;

// A snapshot's size grows with the events, so spacing them out in proportion keeps the cost of each event
// flat.
bool snapshot_due(std::int64_t order, std::int64_t saved) {
  return order - saved > std::max<std::int64_t>(200, saved / 2);
}

}  // namespace

Strategy::Strategy(Commons& head, Journal& journal, const Parts& parts, const Stored& stored)
    : head_(head),
      journal_(journal),
      model_(std::make_shared<Model>(parts.searcher)),
      learns_(model_->learns()) {
  restore_scheduler(parts, stored);
  if (learns_) rungs_ = scheduler_->rungs();
  if (parts.searcher_changed) {
    next_.repeat_suggestions = false;
    next_.snapshot = true;
    journal_.writes().searcher = Snapshot{};
  } else if (!stored.searcher.bytes.empty()) {
    next_.resume_from = stored.searcher;
    searcher_saved_ = stored.searcher.order;
  }
  order_ = std::max(stored.searcher.order, stored.scheduler.order);
  for (const Event& event : stored.events) {
    const TrialRecord* trial =
        event.kind == Kind::advice ? nullptr : &stored.trials.at(static_cast<std::size_t>(event.trial));
    if (event.order > scheduler_saved_) apply(event, trial);
    remember(event, trial);
    order_ = std::max(order_, event.order);
  }
}

void Strategy::restore_scheduler(const Parts& parts, const Stored& stored) {
  scheduler_ = parts.scheduler();
  if (parts.scheduler_changed) journal_.writes().scheduler = Snapshot{};
  if (parts.scheduler_changed || stored.scheduler.bytes.empty()) return;
  try {
    scheduler_->load(stored.scheduler.bytes);
    scheduler_saved_ = stored.scheduler.order;
  } catch (const std::exception&) {  // of another release, say; the events hold all that it knew
    scheduler_ = parts.scheduler();
  }
}

Decision Strategy::report(const Report& report) {
  return record({0, Kind::report, report.trial, report.iteration, report.loss, report.best_loss});
}

void Strategy::rollback(TrialId trial, std::int64_t iteration) {
  record({0, Kind::rollback, trial, iteration});
}

void Strategy::end(const Outcome& outcome) {
  record({0, Kind::end, outcome.trial, outcome.iteration, outcome.loss, 0, outcome.ending});
}

void Strategy::pause(TrialId trial) { record({0, Kind::pause, trial}); }

void Strategy::resume(TrialId trial) { record({0, Kind::resume, trial}); }

void Strategy::cloned(const TrialRecord& clone, TrialId replaced) {
  record({0, Kind::adopt, clone.id}, &clone);
  record({0, Kind::start, clone.id}, &clone);
  record({.kind = Kind::clone,
          .trial = clone.id,
          .iteration = clone.inherited,
          .bytes = std::to_string(static_cast<std::int64_t>(replaced))},
         &clone);
}

Decision Strategy::record(Event event, const TrialRecord* trial) {
  event.order = ++order_;
  Decision decision = apply(event, trial);
  remember(event, trial);
  journal_.writes().events.push_back(std::move(event));
  if (snapshot_due(order_, scheduler_saved_)) {
    scheduler_saved_ = order_;
    journal_.writes().scheduler = {order_, scheduler_->save()};
  }
  return decision;
}

Decision Strategy::apply(const Event& event, const TrialRecord* trial) {
  switch (event.kind) {
    case Kind::report:
      return scheduler_->on_report(report_of(event));
    case Kind::start:
      scheduler_->on_start(event.trial, Config::from_json(trial->config));
      break;
    case Kind::rollback:
      scheduler_->on_rollback(event.trial, event.iteration);
      break;
    case Kind::end:
      scheduler_->on_end(outcome_of(event));
      break;
    case Kind::pause:
      scheduler_->on_pause(event.trial);
      break;
    case Kind::resume:
      scheduler_->on_resume(event.trial);
      break;
    case Kind::advice:
      scheduler_->on_advice(Advice::from_string(event.bytes));
      break;
    case Kind::clone:
      scheduler_->on_clone(event.trial, trial->parent.value_or(event.trial), event.iteration);
      break;
    case Kind::suggest:
    case Kind::adopt:
      break;
  }
  return {};
}

void Strategy::remember(const Event& event, const TrialRecord* trial) {
  if (event.kind == Kind::clone) replaced_.insert(TrialId{std::stoll(event.bytes)});
  if (event.kind == Kind::clone || event.kind == Kind::start || event.kind == Kind::advice) return;
  next_.events.push_back(event);
  if (event.kind == Kind::suggest || event.kind == Kind::adopt) next_.events.back().bytes = trial->config;
  if (event.kind != Kind::report && event.kind != Kind::end) return;
  informed_ = true;
  advice_owed_ = !rungs_.empty();
}

void Strategy::ask(TrialId first, std::int64_t count) {
  if (open_ || (count == 0 && !advice_owed_ && next_.events.size() < kLargestBatch)) return;
  Question question = std::exchange(next_, {});
  question.first = first;
  question.count = count;
  if (std::exchange(advice_owed_, false)) question.rungs = rungs_;
  question.snapshot =
      question.snapshot || unsaved_thought_ > kMostUnsavedThought || snapshot_due(order_, searcher_saved_);
  if (question.snapshot) {
    searcher_saved_ = order_;
    unsaved_thought_ = 0;
  }
  // The searcher makes these suggestions before it hears of anything that happens meanwhile, and so must a
  // restarted one. Their places in the order of events are therefore set aside now.
  open_ = {first, count, order_};
  order_ += count;
  thinking_since_ = head_.clock.now;
  head_.io.think(journal_.id(),
                 [model = model_, asked = std::move(question)] { return model->answer(asked); });
}

void Strategy::on_answer(const Answer& answer) {
  const OpenQuestion question = std::exchange(open_, std::nullopt).value_or(OpenQuestion{});
  if (learns_ && question.count > 0) unsaved_thought_ += head_.clock.now - thinking_since_;
  exhausted_ = exhausted_ || std::ssize(answer.configs) < question.count;
  for (std::int64_t i = 0; i < std::ssize(answer.configs); ++i) {
    const TrialRecord trial{.id = TrialId{static_cast<std::int64_t>(question.first) + i},
                            .config = answer.configs[static_cast<std::size_t>(i)].to_json()};
    journal_.writes().events.push_back({question.order + i + 1, Kind::suggest, trial.id});
    record({0, Kind::start, trial.id}, &trial);
  }
  if (answer.advice) record({.kind = Kind::advice, .bytes = answer.advice->to_string()});
  if (!answer.snapshot.empty())
    journal_.writes().searcher = {question.order + question.count, answer.snapshot};
}

}  // namespace ratchet::core
