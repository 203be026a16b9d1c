#include "core/stocktaker.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace ratchet::core {
namespace {

double real(std::int64_t number) { return static_cast<double>(number); }

bool is_near(double one, double other) {
  return one == other || std::abs(one - other) < 0.05 * std::min(one, other);
}

}  // namespace

void Stocktaker::on_ended(Seconds overhead) {
  constexpr std::int64_t kMemory = 20;
  overhead_ += (std::max(overhead, 0.0) - overhead_) / real(std::min(++attempts_, kMemory));
}

// A script does not say whether it saves, so its first pause shows that.
bool Stocktaker::saves(bool cannot_save) {
  if (cannot_save || rules_.plan.cadence == Experiment::Checkpoint::Cadence::never) return false;
  if (has_saved_ || trials_.totals().in_state(TrialState::paused) == 0)
    return has_saved_ || !told_ || told_->saves;
  if (told_ && !told_->saves && clock_.now < review_at_) return false;
  has_saved_ = std::any_of(trials_.begin(), trials_.end(),
                           [&](const Trial& trial) { return checkpoints_.newest(trial.id()) != nullptr; });
  return has_saved_;
}

// Timing must not change a search that a seed could fix, so it counts only if time is the budget, or if
// several trials run at once and iterations are free.
void Stocktaker::weigh_time(Means& means, Seconds left) const {
  const Experiment& settings = rules_.settings;
  const std::int64_t slots = std::min(placements_.concurrency() + pool_.room(rules_.demand, 1 << 16),
                                      settings.max_concurrent.value_or(kNever));
  if (left == kForever && (settings.budget.iterations || slots < 2)) return;
  Seconds trained = 0;
  double iterations = 0;
  const Trial* furthest = nullptr;
  for (const Trial& trial : trials_) {
    trained += trial.progress().last.total_seconds;
    iterations += real(trial.iteration());
    if (!has_ended(trial.record().state) &&
        trial.iteration() > (furthest != nullptr ? furthest->iteration() : 0))
      furthest = &trial;
  }
  if (trained <= 0) return;
  const Seconds step = trained / iterations;
  constexpr Seconds kNegligible = 0.25;
  if (left < kForever || overhead_ > kNegligible) means.start_cost = std::round(10 * overhead_ / step) / 10;
  if (left == kForever) return;
  const Seconds all = journal_.elapsed() + left;
  const double affordable = all * real(std::max<std::int64_t>(slots, 1)) / step;
  const Seconds leaders_step =
      furthest != nullptr ? furthest->progress().last.total_seconds / real(furthest->iteration()) : step;
  const double span = all / std::max(step, leaders_step);
  // The iterations end first, and leave time for the last trials to run by themselves.
  if (means.iterations / affordable + real(rules_.plan.stops.iteration) / span < 0.5) return;
  means.iterations = std::min(means.iterations, affordable);
  means.span = span;
  means.time_spent =
      std::max(journal_.elapsed() / all, iterations / real(settings.budget.iterations.value_or(kNever)));
}

Seconds Stocktaker::review(bool cannot_save, Seconds money_lasts) {
  if (!scheduler_.plans()) return kForever;
  const Experiment& settings = rules_.settings;
  const Seconds left = std::max(
      0.0, std::min(money_lasts,
                    settings.budget.time ? settings.budget.time->count() - journal_.elapsed() : kForever));
  Means means = told_.value_or(Means());
  means.saves = saves(cannot_save);
  if (!told_ || clock_.now >= review_at_) {
    means = {.saves = means.saves, .by_last = rules_.plan.objective.by_last};
    if (settings.budget.iterations) means.iterations = real(*settings.budget.iterations);
    if (settings.num_samples) means.trials = real(*settings.num_samples);
    means.trials = std::min(means.trials, appetite_.most_configs());
    weigh_time(means, left);
    // The scheduler does not hear of repeats, which come on top of its plan.
    if (rules_.has_repeats()) means.iterations *= settings.repeats > 2 ? 0.5 : 0.65;
    review_at_ =
        clock_.now + std::max(left < kForever ? std::min((journal_.elapsed() + left) / 200, 60.0) : 1,
                              real(trials_.size()) * 1e-5 + 0.01);
    if (told_ && is_near(means.iterations, told_->iterations) && is_near(means.span, told_->span) &&
        std::abs(means.start_cost - told_->start_cost) <= 0.25 * told_->start_cost + 0.1 &&
        means.time_spent < told_->time_spent + 0.01 && means.saves == told_->saves)
      means = *told_;
  }
  if (means != told_) events_.means(told_.emplace(means));
  constexpr int kMostSaid = 8;
  if (times_said_ < kMostSaid && trials_.size() > 0) {
    const std::string text = scheduler_.choices();
    if (std::exchange(said_, text) != text && !text.empty()) {
      journal_.note(Note::Kind::worker, text);
      ++times_said_;
    }
  }
  return left < kForever ? review_at_ : kForever;
}

}  // namespace ratchet::core
