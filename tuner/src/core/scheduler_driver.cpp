#include "core/scheduler_driver.hpp"

#include <stdexcept>

#include <fmt/format.h>

#include "core/searcher_host.hpp"

namespace ratchet::core {
namespace {

using Kind = Event::Kind;

Event::Action stored_form(Decision::Action action) {
  if (action == Decision::Action::proceed) return Event::Action::proceed;
  if (action == Decision::Action::pause) return Event::Action::pause;
  return action == Decision::Action::clone ? Event::Action::clone : Event::Action::stop;
}

}  // namespace

SchedulerDriver::SchedulerDriver(const Factory& factory, const Space& space, bool may_have_changed,
                                 const Stored& stored, Journal& journal)
    : journal_(journal),
      scheduler_(factory()),
      space_(space),
      rules_(space),
      trials_(std::ssize(stored.trials)) {
  if (may_have_changed) {
    journal_.writes().scheduler = Snapshot{};
  } else if (!stored.scheduler.bytes.empty() && load(factory, stored.scheduler)) {
    saved_order_ = stored.scheduler.order;
  }
  for (const TrialRecord& trial : stored.trials) {
    if (trial.outdated || trial.repeat_of) unseen_.insert(trial.id);
    if (trial.forgotten) forgotten_.insert(trial.id);
  }
  for (const Event& event : stored.events) {
    if (is_unseen(event)) continue;
    track_clones(event);
    if (event.order <= saved_order_) continue;
    if (event.kind == Kind::report) {
      repeat_report(event);
    } else {
      call(event, event.has_trial() ? &stored.trials.at(static_cast<std::size_t>(event.trial)) : nullptr);
    }
  }
}

bool SchedulerDriver::load(const Factory& factory, const Snapshot& snapshot) {
  try {
    scheduler_->load(snapshot.bytes);
    return true;
  } catch (const std::exception&) {  // It may be another release's. The events hold all that it knew.
    scheduler_ = factory();
    return false;
  }
}

// A forgotten trial ranks last, so that no other is stopped for it or cloned from it.
Report SchedulerDriver::told(const Event& report) const {
  Report told = as_report(report);
  if (forgotten_.contains(report.trial)) told.loss = told.best_loss = kForever;
  return told;
}

void SchedulerDriver::repeat_report(const Event& report) {
  const Decision::Action answer = scheduler_->on_report(told(report)).action;
  if (report.action == Event::Action::proceed && answer != Decision::Action::proceed)
    scheduler_->on_overruled(report.trial, answer);
  dissents_.erase(report.trial);
  if (report.action == Event::Action::pause && answer != Decision::Action::pause)
    dissents_[report.trial] = answer;
}

void SchedulerDriver::judge(Event& report, bool may_clone) {
  const Decision decision = scheduler_->on_report(told(report));
  dissents_.erase(report.trial);
  report.action = stored_form(decision.action);
  if (report.action == Event::Action::clone && (!may_clone || replaced_.contains(report.trial)))
    report.action = Event::Action::stop;
  if (report.action == Event::Action::clone) {
    report.parent = decision.parent;
    report.bytes = decision.config.to_json();
  }
  check_clone(report);
  track_clones(report);
  save_if_due(report.order);
}

void SchedulerDriver::tell(const Event& event, const TrialRecord* trial) {
  if (event.kind == Kind::adopt && event.parent) unseen_.insert(event.trial);
  if (is_unseen(event)) return;
  if (event.kind == Kind::start) trials_ = static_cast<std::int64_t>(event.trial) + 1;
  check_clone(event);
  call(event, trial);
  track_clones(event);
  save_if_due(event.order);
}

void SchedulerDriver::call(const Event& event, const TrialRecord* trial) {
  switch (event.kind) {
    case Kind::start:
      return scheduler_->on_start(event.trial, space_.with_earlier_values(Config::from_json(trial->config)));
    case Kind::rollback:
      return scheduler_->on_rollback(event.trial, event.iteration);
    case Kind::end:
      dissents_.erase(event.trial);
      return scheduler_->on_end(as_outcome(event));
    case Kind::pause:
      if (!dissents_.contains(event.trial)) scheduler_->on_pause(event.trial);
      return;
    case Kind::resume:
      if (const auto dissent = dissents_.extract(event.trial); dissent.empty()) {
        scheduler_->on_resume(event.trial);
      } else if (dissent.mapped() != Decision::Action::proceed) {
        scheduler_->on_overruled(event.trial, dissent.mapped());
      }
      return;
    case Kind::advice:
      return scheduler_->on_advice(Advice::from_string(event.bytes));
    case Kind::means:
      return scheduler_->on_means(Means::from_string(event.bytes));
    case Kind::clone:
      return scheduler_->on_clone(event.trial, trial->parent.value_or(event.trial), event.iteration);
    case Kind::report:
    case Kind::suggest:
    case Kind::adopt:
    case Kind::replace:
      return;
  }
}

// Once it is stored, an order stands, so one that can never be carried out would bar the folder for good.
void SchedulerDriver::check_clone(const Event& event) const {
  const auto parent = static_cast<std::int64_t>(event.parent.value_or(event.trial));
  if (event.action != Event::Action::clone) return;
  if (const auto broken = rules_.broken_by(Config::from_json(event.bytes))) {
    throw std::runtime_error(
        fmt::format("the scheduler gives a clone the config {}, which breaks the rule `{}`; have it check "
                    "with ratchet::ConfigRules",
                    event.bytes, *broken));
  }
  if (parent >= 0 && parent < trials_) return;
  throw std::runtime_error(
      fmt::format("the scheduler replaces trial {} by a clone of trial {}, which does not exist",
                  static_cast<std::int64_t>(event.trial), parent));
}

void SchedulerDriver::track_clones(const Event& event) {
  if (event.action == Event::Action::clone && event.parent) {
    replaced_.insert(event.trial);
    clone_orders_.push_back({event.trial, *event.parent, event.bytes});
  } else if (event.kind == Kind::clone) {
    const TrialId replaced{std::stoll(event.bytes)};
    replaced_.insert(replaced);
    std::erase_if(clone_orders_, [&](const CloneOrder& order) { return order.replaced == replaced; });
  }
}

// A snapshot does not hold the dissents, so none is taken until they are settled.
void SchedulerDriver::save_if_due(std::int64_t order) {
  if (!dissents_.empty() || !is_snapshot_due(order, saved_order_)) return;
  saved_order_ = order;
  journal_.writes().scheduler = {order, scheduler_->save()};
}

}  // namespace ratchet::core
