#include "core/event_log.hpp"

#include <algorithm>

namespace ratchet::core {
namespace {

using Kind = Event::Kind;

Event event_of(Kind kind, const Outcome& outcome) {
  return {.kind = kind,
          .trial = outcome.trial,
          .iteration = outcome.iteration,
          .loss = outcome.loss,
          .ending = outcome.ending,
          .criteria = outcome.criteria};
}

}  // namespace

EventLog::EventLog(const Stored& stored, Journal& journal, SchedulerDriver& scheduler,
                   SearcherDriver& searcher, Stagnation& stagnation)
    : journal_(journal),
      scheduler_(scheduler),
      searcher_(searcher),
      stagnation_(stagnation),
      order_(std::max({stored.searcher.order, stored.scheduler.order,
                       stored.events.empty() ? 0 : stored.events.back().order})) {}

Verdict EventLog::report(const Report& report, bool may_clone) {
  Event event{++order_, Kind::report, report.trial, report.iteration, report.loss, report.best_loss};
  event.criteria = report.criteria;
  event.best_criteria = report.best_criteria;
  scheduler_.judge(event, may_clone);
  searcher_.tell(event, {});
  journal_.writes().events.push_back(event);
  if (event.action == Event::Action::proceed) return Verdict::none;
  return event.action == Event::Action::pause ? Verdict::pause : Verdict::stop;
}

void EventLog::rollback(TrialId trial, std::int64_t iteration) {
  record({0, Kind::rollback, trial, iteration});
}

void EventLog::end(const Outcome& outcome) { record(event_of(Kind::end, outcome)); }

void EventLog::pause(const Outcome& reached) { record(event_of(Kind::pause, reached)); }

void EventLog::resume(TrialId trial) { record({0, Kind::resume, trial}); }

void EventLog::means(const Means& means) { record({.kind = Kind::means, .bytes = means.to_string()}); }

void EventLog::replace(const Replacement& replacement) {
  record({.kind = Kind::replace,
          .trial = replacement.trial,
          .bytes = replacement.config.to_json(),
          .action = Event::Action::clone,
          .parent = replacement.parent});
}

void EventLog::adopt(const TrialRecord& trial) {
  record({0, Kind::adopt, trial.id}, &trial);
  record({0, Kind::start, trial.id}, &trial);
}

void EventLog::clone(const TrialRecord& clone, TrialId replaced) {
  adopt(clone);
  record({.kind = Kind::clone,
          .trial = clone.id,
          .iteration = clone.inherited,
          .bytes = std::to_string(static_cast<std::int64_t>(replaced))},
         &clone);
}

void EventLog::repeat(const TrialRecord& repeat) {
  record({.kind = Kind::adopt, .trial = repeat.id, .parent = repeat.repeat_of}, &repeat);
}

void EventLog::record(Event event, const TrialRecord* trial) {
  event.order = ++order_;
  scheduler_.tell(event, trial);
  stagnation_.hear(event);
  searcher_.tell(event, trial != nullptr ? trial->config : std::string());
  journal_.writes().events.push_back(std::move(event));
}

// The searcher makes these suggestions before it hears of anything that happens meanwhile, and so must a
// restarted one. Their places in the order are therefore set aside now.
void EventLog::ask(TrialId first, std::int64_t count, std::int64_t advice_spacing) {
  searcher_.ask(first, count, order_, advice_spacing);
  order_ += count;
}

void EventLog::on_answer(const Answer& answer) {
  auto id = static_cast<std::int64_t>(searcher_.on_answer(answer));
  for (const Config& config : answer.configs) {
    const TrialRecord trial{.id = TrialId{id++}, .config = config.to_json()};
    record({0, Kind::start, trial.id}, &trial);
  }
  if (answer.advice) record({.kind = Kind::advice, .bytes = answer.advice->to_string()});
}

}  // namespace ratchet::core
