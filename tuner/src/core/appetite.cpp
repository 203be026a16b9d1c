#include "core/appetite.hpp"

#include <algorithm>
#include <limits>

namespace ratchet::core {
namespace {

constexpr std::int64_t kMostWanted = 1 << 20;
constexpr std::int64_t kUnlimited = std::numeric_limits<std::int64_t>::max();

std::int64_t configs_in(const Experiment& settings) {
  const bool repeats = settings.own_searcher || settings.search.type == SearchType::random ||
                       settings.search.type == SearchType::sobol;
  const std::int64_t size = repeats ? 0 : settings.space.size().value_or(0);
  if (size <= 1) return kUnlimited;  // With nothing to vary, the one config is repeated.
  return size + std::clamp<std::int64_t>(kMostWanted - size, 0, std::ssize(settings.search.first));
}

}  // namespace

Appetite::Appetite(const Rules& rules, const TrialTable& trials, const Placements& placements,
                   const IterationBudget& budget, const SchedulerDriver& scheduler,
                   const SearcherDriver& searcher, const FailurePatterns& patterns, const Repeater& repeater,
                   const Stagnation& stagnation, std::int64_t first_since_change)
    : rules_(rules),
      trials_(trials),
      placements_(placements),
      budget_(budget),
      scheduler_(scheduler),
      searcher_(searcher),
      patterns_(patterns),
      repeater_(repeater),
      stagnation_(stagnation),
      most_configs_(configs_in(rules.settings)),
      first_since_change_(first_since_change) {}

std::int64_t Appetite::samples_left() const {
  if (searcher_.is_exhausted() || stagnation_.is_out_of_patience()) return 0;
  return std::max<std::int64_t>(rules_.settings.num_samples.value_or(kUnlimited) - trials_.samples(), 0);
}

// The trials of an earlier space may all lie outside this one.
std::int64_t Appetite::configs_left() const {
  return std::max<std::int64_t>(
      most_configs_ - std::max<std::int64_t>(trials_.samples() - first_since_change_, 0), 0);
}

double Appetite::most_configs() const {
  return most_configs_ == kUnlimited ? kForever : static_cast<double>(most_configs_ + first_since_change_);
}

std::optional<TrialId> Appetite::next_repeat() const {
  return is_hopeless() ? std::nullopt : repeater_.next(samples_left() > 0 && configs_left() > 0);
}

std::int64_t Appetite::allowed(std::int64_t limit) const {
  if (const auto& most = rules_.settings.max_concurrent)
    limit = std::min(limit, *most - placements_.concurrency());
  return limit > 0 && has_budget() ? limit : 0;
}

std::int64_t Appetite::wanted() const {
  const Scheduler& scheduler = scheduler_.scheduler();
  std::int64_t count =
      is_hopeless() ? 0 : std::min({samples_left(), configs_left(), kMostWanted, scheduler.trials_wanted()});
  count += trials_.in_line() + (next_repeat() ? std::max<std::int64_t>(rules_.settings.repeats - 1, 1) : 0);
  if (scheduler.paused_to_resume() || (count == 0 && scheduler.paused_to_finish())) ++count;
  return allowed(count);
}

bool Appetite::has_placed_all_planned() const {
  const Scheduler& scheduler = scheduler_.scheduler();
  return samples_left() == 0 && !searcher_.is_asking() && scheduler_.clone_orders().empty() &&
         scheduler.paused_to_replace(true).empty() && trials_.totals().in_state(TrialState::pending) == 0 &&
         !scheduler.paused_to_resume() && !next_repeat();
}

std::optional<TrialId> Appetite::late_leader() const {
  const Scheduler& scheduler = scheduler_.scheduler();
  return !scheduler.resumes_all() && has_placed_all_planned() ? scheduler.paused_to_finish() : std::nullopt;
}

bool Appetite::is_drained() const {
  return has_placed_all_planned() && !scheduler_.scheduler().paused_to_finish();
}

}  // namespace ratchet::core
