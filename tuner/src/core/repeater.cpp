#include "core/repeater.hpp"

#include <algorithm>
#include <utility>

#include "core/outcomes.hpp"

namespace ratchet::core {

Repeater::Repeater(const Rules& rules, bool stops_trials, const Journal& journal, const TrialTable& trials,
                   const Placements& placements, const IterationBudget& budget)
    : rules_(rules),
      journal_(journal),
      trials_(trials),
      placements_(placements),
      budget_(budget),
      repeats_(repeats_for(rules.settings, !stops_trials)) {}

void Repeater::follow(const TrialRecord& trial) {
  if (!rules_.has_repeats()) return;
  tell(repeats_, trial, rules_.plan.objective);
  has_changed_ = true;
  keeping_.erase(trial.id);
  if (has_ended(trial.state) && trial.state != TrialState::cancelled && !trial.forgotten)
    keeping_.insert(trial.id);
  const auto before = completed_.extract(trial.id);
  Cost cost = before.empty() ? Cost() : before.mapped();
  total_ = {total_.iterations - cost.iterations, total_.seconds - cost.seconds};
  if (trial.state != TrialState::completed) return;
  cost = completed_[trial.id] = {static_cast<double>(trial.progress.iteration()),
                                 trial.progress.last.total_seconds};
  total_ = {total_.iterations + cost.iterations, total_.seconds + cost.seconds};
}

// What is left goes first to the trials that are under way. A time budget is as many runs as the pace so far
// would give.
Repeats::Room Repeater::room(bool has_new_configs) const {
  const Experiment::Budget& budget = rules_.settings.budget;
  if (completed_.empty() || (!budget.iterations && !budget.time)) return {has_new_configs};
  const auto count = static_cast<double>(completed_.size());
  const double run = std::max(total_.iterations / count, 1.0);
  const auto spent = static_cast<double>(budget_.spent());
  double promised = static_cast<double>(trials_.in_line()) * run;
  for (const TrialId id : placements_.trials())
    promised += std::max(run - static_cast<double>(trials_.at(id).iteration()), 0.0);
  double limit = budget.iterations ? static_cast<double>(*budget.iterations) : Repeats::kUnlimited;
  if (budget.time) {
    if (budget.time->count() - journal_.elapsed() < total_.seconds / count)
      return {has_new_configs, 0, spent / run};
    limit = std::min(limit, (spent + promised) * budget.time->count() / std::max(journal_.elapsed(), 1e-3));
  }
  return {has_new_configs, (limit - spent - promised) / run, limit / run};
}

std::optional<TrialId> Repeater::next(bool has_new_configs) const {
  return rules_.has_repeats() ? repeats_.next(room(has_new_configs)) : std::nullopt;
}

// Under `auto` every further run moves the means and the beliefs, so no place is settled before the end.
std::vector<TrialId> Repeater::take_outranked(bool has_finished) {
  const std::optional<std::int64_t>& most = rules_.settings.checkpoint.keep_trials;
  if (!most || !(std::exchange(has_changed_, false) || has_finished)) return {};
  if (rules_.settings.repeats == Experiment::kAutoRepeats && !has_finished) return {};
  std::set<TrialId> kept;
  std::int64_t settled = 0;
  for (const Evidence& evidence : ranking()) {
    if (evidence.is_open || evidence.on_front || settled < *most)
      kept.insert(evidence.runs.begin(), evidence.runs.end());
    if (!evidence.is_open && (has_finished || !evidence.is_in_doubt)) ++settled;
  }
  if (settled < *most) return {};
  std::vector<TrialId> outranked;
  std::ranges::set_difference(keeping_, kept, std::back_inserter(outranked));
  for (const TrialId id : outranked) keeping_.erase(id);
  return outranked;
}

}  // namespace ratchet::core
