#pragma once

#include <array>
#include <string_view>
#include <vector>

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

inline constexpr auto kSearchTypes = std::to_array<Word<SearchType>>({
    {"bayes", SearchType::bayes},
    {"bayesian", SearchType::bayes},
    {"sobol", SearchType::sobol},
    {"random", SearchType::random},
    {"grid", SearchType::grid},
});

inline constexpr auto kSchedulerTypes = std::to_array<Word<SchedulerType>>({
    {"fifo", SchedulerType::fifo},
    {"asha", SchedulerType::asha},
});

/// The keys that a scheduler takes beside `type`.
inline std::vector<std::string_view> options_of(SchedulerType type) {
  if (type == SchedulerType::asha) return {"grace_period", "reduction_factor", "max_t", "brackets"};
  return {};
}

}  // namespace ratchet::experiment
