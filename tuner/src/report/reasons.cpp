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

Reasons::Reasons(store::Reader& reader) : reader_(reader), waiting_(reader.experiment().waiting) {}

// These go by what the scheduler was told, and in that order, so neither a rollback nor a worker's clock
// changes them. A trial arrives with its first report from the rung on, but a clone never arrives at its
// parent's rungs.
const std::map<TrialId, Reasons::Ranks>& Reasons::ranks_at(std::int64_t rung) {
  const auto [entry, is_new] = ranks_.try_emplace(rung);
  std::map<TrialId, Ranks>& ranks = entry->second;
  if (!is_new) return ranks;
  if (!reports_) reports_ = reader_.reports();
  const bool has_clones = reader_.settings().scheduler.type == SchedulerType::pbt;
  std::vector<const store::Reader::Report*> arrivals;
  std::vector<double> losses;
  for (const store::Reader::Report& report : *reports_) {
    if (report.iteration < rung || (has_clones && report.iteration > rung)) continue;
    if (!ranks.try_emplace(report.trial).second) continue;
    arrivals.push_back(&report);
    losses.push_back(report.loss);
  }
  std::ranges::sort(losses);
  std::vector<std::size_t> arrived(losses.size() + 1);  // a Fenwick tree of their number, by final place
  std::size_t count = 0;
  for (const store::Reader::Report* report : arrivals) {
    const auto better =
        static_cast<std::size_t>(std::ranges::lower_bound(losses, report->loss) - losses.begin());
    std::size_t better_so_far = 0;
    for (std::size_t node = better; node > 0; node &= node - 1) better_so_far += arrived[node];
    for (std::size_t node = better + 1; node < arrived.size(); node += node & -node) ++arrived[node];
    ranks[report->trial] = {{better_so_far + 1, ++count}, {better + 1, losses.size()}};
  }
  return ranks;
}

// A trial is stopped for good, so only those count that came before it. A paused one still competes.
std::string Reasons::rank_of(const core::TrialRecord& trial) {
  const SchedulerOptions& scheduler = reader_.settings().scheduler;
  const std::vector<std::int64_t> rungs = rungs_up_to(scheduler, trial.judged);
  const std::int64_t rung = rungs.empty() ? trial.judged : rungs.back();
  const std::map<TrialId, Ranks>& ranks = ranks_at(rung);
  const auto own = ranks.find(trial.id);
  if (own == ranks.end()) return {};
  const bool is_paused = trial.state == core::TrialState::paused;
  const Rank rank =
      is_paused || scheduler.type == SchedulerType::pbt ? own->second.now : own->second.on_arrival;
  return fmt::format(", where it {} {} of {} at rung {} by `{}`{}", is_paused ? "ranks" : "ranked",
                     rank.place, rank.rivals, rung, printable(reader_.objective().metric),
                     reader_.objective().has_criteria() ? " alone" : "");
}

std::string Reasons::decision_on(const core::TrialRecord& trial) {
  const Experiment& settings = reader_.settings();
  std::string reason = fmt::format("the scheduler {} it at iteration {}{}",
                                   trial.state == core::TrialState::paused ? "paused" : "stopped",
                                   trial.judged, rank_of(trial));
  if (const std::string rule = rule_of(settings.scheduler); !rule.empty()) {
    reason +=
        fmt::format("; `{}` {}{}", scheduler_name(settings.scheduler.type), rule,
                    reader_.objective().has_criteria()
                        ? "; it weighs every objective and limit, so a trial that leads on one may still lose"
                        : "");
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
