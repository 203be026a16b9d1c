#include "report/reasons.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "logic/stops.hpp"
#include "report/names.hpp"

namespace ratchet::report {
namespace {

std::string rule_of(const SchedulerOptions& scheduler) {
  switch (scheduler.type) {
    case SchedulerType::asha:
      return fmt::format(
          "lets a trial go on {} it is in the best 1/{:g} of those{} that {}",
          scheduler.variant == AshaVariant::stop ? "if" : "once", scheduler.reduction_factor,
          scheduler.brackets > 1 ? " of its bracket" : "",
          scheduler.variant == AshaVariant::stop ? "reached the rung before it" : "have reached the rung");
    case SchedulerType::median:
      return "stops a trial whose best value is worse than the median of earlier trials at that iteration";
    case SchedulerType::pbt:
      return fmt::format("compares its trials every {}, and replaces the worst {:g}% by clones of the best",
                         counted(scheduler.perturbation_interval, "iteration"),
                         100 * scheduler.quantile_fraction);
    case SchedulerType::automatic:
      return "lets as many of a rung's trials go on as its plan can pay for, and ranks them by their best "
             "value and their trend";
    case SchedulerType::fifo:
      break;
  }
  return {};
}

}  // namespace

std::string_view scheduler_name(SchedulerType type) {
  switch (type) {
    case SchedulerType::asha:
      return "asha";
    case SchedulerType::median:
      return "median";
    case SchedulerType::pbt:
      return "pbt";
    case SchedulerType::automatic:
      return "auto";
    case SchedulerType::fifo:
      break;
  }
  return "fifo";
}

std::vector<std::int64_t> rungs_up_to(const SchedulerOptions& scheduler, std::int64_t last) {
  std::vector<std::int64_t> rungs;
  if (scheduler.type != SchedulerType::asha) return rungs;
  if (scheduler.max_t) last = std::min(last, *scheduler.max_t - 1);
  for (auto exact = static_cast<double>(scheduler.grace_period);
       std::round(exact) <= static_cast<double>(last); exact *= scheduler.reduction_factor) {
    if (rungs.empty() || std::llround(exact) > rungs.back()) rungs.push_back(std::llround(exact));
  }
  return rungs;
}

Reasons::Reasons(store::Reader& reader) : reader_(reader), waiting_(reader.experiment().waiting) {
  reader.for_each_trial([&](const core::TrialRecord& trial) {
    if (trial.judged > 0 && !trial.outdated && !trial.repeat_of) judged_[trial.id] = trial.judged;
  });
}

const std::vector<Reasons::Arrival>& Reasons::arrivals_at(std::int64_t rung) {
  const auto [arrivals, is_new] = arrivals_.try_emplace(rung);
  if (!is_new) return arrivals->second;
  for (const auto& [id, judged] : judged_) {
    for (std::int64_t iteration = rung; iteration <= judged; ++iteration) {
      const Result result = reader_.result(id, iteration).value_or(Result());
      if (!result.loss) continue;
      arrivals->second.push_back({id, *result.loss, result.timestamp});
      break;
    }
  }
  return arrivals->second;
}

// A trial is stopped for good, so only those count that came before it. A paused one still competes.
std::string Reasons::rank_of(const core::TrialRecord& trial) {
  const SchedulerOptions& scheduler = reader_.settings().scheduler;
  const std::vector<std::int64_t> rungs = rungs_up_to(scheduler, trial.judged);
  const std::int64_t rung = rungs.empty() ? trial.judged : rungs.back();
  const std::vector<Arrival>& arrivals = arrivals_at(rung);
  const auto own = std::ranges::find(arrivals, trial.id, &Arrival::trial);
  if (own == arrivals.end()) return {};
  const bool is_paused = trial.state == core::TrialState::paused;
  const bool counts_all = is_paused || scheduler.type == SchedulerType::pbt;
  std::int64_t rivals = 0;
  std::int64_t better = 0;
  for (const Arrival& other : arrivals) {
    if (!counts_all && other.at > own->at) continue;
    ++rivals;
    better += other.loss < own->loss ? 1 : 0;
  }
  return fmt::format(", where it {} {} of {} at rung {} by `{}`", is_paused ? "ranks" : "ranked", better + 1,
                     rivals, rung, printable(reader_.objective().metric));
}

std::string Reasons::decision_on(const core::TrialRecord& trial) {
  const Experiment& settings = reader_.settings();
  std::string reason = fmt::format("the scheduler {} it at iteration {}{}",
                                   trial.state == core::TrialState::paused ? "paused" : "stopped",
                                   trial.judged, rank_of(trial));
  if (const std::string rule = rule_of(settings.scheduler); !rule.empty()) {
    reason += fmt::format("; `{}` {}{}", scheduler_name(settings.scheduler.type), rule,
                          reader_.objective().has_criteria() ? ", judging by every objective and limit" : "");
  }
  return reason;
}

std::string Reasons::of(const core::TrialRecord& trial) {
  using State = core::TrialState;
  if (trial.outdated) return "its results are of older code, and only guide the search";
  if (trial.forgotten) return "`ratchet trial forget` keeps it out of `best` and the model";
  if (trial.wish != core::Wish::none && (trial.state == State::early_stopped || trial.state == State::paused))
    return fmt::format("{} by the user at iteration {}, with `ratchet trial {}`",
                       trial.wish == core::Wish::stop ? "stopped" : "paused", trial.progress.iteration(),
                       name_of(trial.wish));
  if (trial.extended_to > 0 && core::has_ended(trial.state) && trial.state != State::cancelled &&
      !trial.infeasible)
    return fmt::format("`ratchet trial extend` had it train to iteration {}", trial.extended_to);
  if (trial.state == State::completed &&
      logic::is_out_of_patience({.patience = reader_.settings().patience.iterations}, trial.progress))
    return fmt::format("its patience was spent, with no gain since iteration {}", trial.progress.gained_at);
  if (trial.state == State::early_stopped) return decision_on(trial);
  if (trial.state == State::paused && trial.verdict == core::Verdict::pause) return decision_on(trial);
  if (trial.state == State::paused) return "the run was interrupted or had spent its budget";
  if (trial.state == State::cancelled) return "the run was cancelled";
  if (trial.state == State::pending) return waiting_.empty() ? "it waits for a slot" : waiting_;
  return trial.infeasible ? "its config is infeasible" : "";
}

}  // namespace ratchet::report
