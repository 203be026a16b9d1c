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

/// Whether Ratchet adds this metric to every result, so that limits and further objectives can use it.
inline bool is_added_metric(std::string_view name) {
  return name == kIteration || name == kTotalTime || name == "time_this_iter_s";
}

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

inline constexpr auto kOnChanges = std::to_array<Word<Experiment::OnChange>>({
    {"refuse", Experiment::OnChange::refuse},
    {"keep", Experiment::OnChange::keep},
    {"relearn", Experiment::OnChange::relearn},
});

inline constexpr auto kNotifyEvents = std::to_array<Word<Experiment::Notify::Event>>({
    {"finished", Experiment::Notify::Event::finished},
    {"failed", Experiment::Notify::Event::failed},
    {"stalled", Experiment::Notify::Event::stalled},
});

inline constexpr auto kSaveOrders = std::to_array<Word<setting::Saved>>({
    {"auto", setting::Saved::automatic},
    {"before", setting::Saved::before},
    {"after", setting::Saved::after},
    {"best", setting::Saved::best},
});

inline constexpr auto kWorkdirs = std::to_array<Word<setting::Workdir>>({
    {"auto", setting::Workdir::automatic},
    {"shared", setting::Workdir::shared},
    {"private", setting::Workdir::own},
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
    {"auto", SchedulerType::automatic},
    {"fifo", SchedulerType::fifo},
    {"asha", SchedulerType::asha},
    {"median", SchedulerType::median},
    {"pbt", SchedulerType::pbt},
});

inline constexpr auto kAshaVariants = std::to_array<Word<AshaVariant>>({
    {"stop", AshaVariant::stop},
    {"promote", AshaVariant::promote},
});

}  // namespace ratchet::experiment
