#include "core/stagnation.hpp"

namespace ratchet::core {

Stagnation::Stagnation(std::optional<std::int64_t> patience, const Stored& stored)
    : patience_(patience), first_since_change_{stored.experiment.first_since_change} {
  for (const TrialRecord& trial : stored.trials) {
    if (trial.outdated || trial.forgotten) uncounted_.insert(trial.id);
  }
  for (const Event& event : stored.events) hear(event);
}

void Stagnation::hear(const Event& event) {
  using Kind = Event::Kind;
  if (!patience_) return;
  if (event.kind == Kind::adopt && event.parent) uncounted_.insert(event.trial);
  // A crash says nothing about what there is to gain.
  const bool rests =
      (event.kind == Kind::pause && event.iteration > 0) ||
      (event.kind == Kind::end && event.ending != Ending::failed && event.ending != Ending::cancelled);
  if (!rests || uncounted_.contains(event.trial)) return;

  const bool has_value = event.ending != Ending::infeasible && event.loss < kForever;
  const bool is_eligible = has_value && event.criteria.eligible();
  Losses point = event.criteria.losses(event.loss);
  point.push_back(event.criteria.violation());
  if ((is_eligible || (has_value && !has_eligible_)) && front_.offer(std::move(point))) {
    fruitless_.clear();
  } else if (event.trial >= first_since_change_) {
    fruitless_.insert(event.trial);
  }
  has_eligible_ = has_eligible_ || is_eligible;
}

}  // namespace ratchet::core
