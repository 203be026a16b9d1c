#pragma once

#include <array>
#include <string_view>

#include <ratchet/experiment.hpp>

#include "experiment/document/field.hpp"

// The words of an experiment file, for reading it and for writing it.
namespace ratchet::experiment {

using document::Word;

inline constexpr std::string_view kIteration = "training_iteration";
inline constexpr std::string_view kTotalTime = "time_total_s";

inline constexpr auto kModes = std::to_array<Word<Experiment::Mode>>({
    {"min", Experiment::Mode::min},
    {"minimize", Experiment::Mode::min},
    {"minimise", Experiment::Mode::min},
    {"minimum", Experiment::Mode::min},
    {"max", Experiment::Mode::max},
    {"maximize", Experiment::Mode::max},
    {"maximise", Experiment::Mode::max},
    {"maximum", Experiment::Mode::max},
});

inline constexpr auto kScores = std::to_array<Word<Experiment::Score>>({
    {"best", Experiment::Score::best},
    {"last", Experiment::Score::last},
});

inline constexpr auto kOnTimeouts = std::to_array<Word<Experiment::OnTimeout>>({
    {"fail", Experiment::OnTimeout::fail},
    {"reject", Experiment::OnTimeout::reject},
});

inline constexpr auto kPriorities = std::to_array<Word<Experiment::Priority>>({
    {"normal", Experiment::Priority::normal},
    {"low", Experiment::Priority::low},
});

inline constexpr auto kSearchTypes = std::to_array<Word<SearchType>>({
    {"bayes", SearchType::bayes},
    {"bayesian", SearchType::bayes},
    {"tpe", SearchType::tpe},
    {"sobol", SearchType::sobol},
    {"random", SearchType::random},
    {"grid", SearchType::grid},
});

inline constexpr auto kSchedulerTypes = std::to_array<Word<SchedulerType>>({
    {"fifo", SchedulerType::fifo},
    {"asha", SchedulerType::asha},
    {"median", SchedulerType::median},
    {"pbt", SchedulerType::pbt},
});

inline constexpr auto kAshaVariants = std::to_array<Word<AshaVariant>>({
    {"stop", AshaVariant::stop},
    {"promote", AshaVariant::promote},
});

/// Calls `visit(key, member, applies)` for each key of `scheduler` but `type`. `applies` is false if the type
/// that `options` has takes no such key.
template <class Options, class Visit>
void visit_scheduler_options(Options& options, Visit visit) {
  const bool asha = options.type == SchedulerType::asha;
  const bool median = options.type == SchedulerType::median;
  const bool pbt = options.type == SchedulerType::pbt;
  visit("grace_period", options.grace_period, asha || median);
  visit("reduction_factor", options.reduction_factor, asha);
  visit("max_t", options.max_t, asha);
  visit("brackets", options.brackets, asha);
  visit("variant", options.variant, asha);
  visit("advice", options.advice, asha);
  visit("min_samples_required", options.min_samples_required, median);
  visit("perturbation_interval", options.perturbation_interval, pbt);
  visit("quantile_fraction", options.quantile_fraction, pbt);
  visit("resample_probability", options.resample_probability, pbt);
  visit("population", options.population, pbt);
}

}  // namespace ratchet::experiment
