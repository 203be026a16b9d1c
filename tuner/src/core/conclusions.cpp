#include "core/conclusions.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

namespace ratchet::core {
namespace {

constexpr std::size_t kLeaders = 3;
constexpr std::size_t kFewestConfigs = 5;
/// Of a range's length, on its own scale.
constexpr double kNearEdge = 0.1;

struct Range {
  double low = 0;
  double high = 0;
  double step = 0;
  bool log = false;

  double place_of(double value) const {
    return log ? std::log(value / low) / std::log(high / low) : (value - low) / (high - low);
  }

  /// Ten times as far on a logarithmic scale, and otherwise by the range's length; but not past zero, and by
  /// whole steps.
  double wider(bool upwards) const {
    const double length =
        log ? (upwards ? 9 * high : 0.9 * low)
            : (upwards || low < 0 ? high - low : std::min(high - low, low - std::min(step, low)));
    const double gain = step > 0 ? step * std::floor(length / step + 1e-9) : length;
    return upwards ? high + gain : low - gain;
  }
};

std::optional<Range> range_of(const Parameter& parameter) {
  if (const auto* real = std::get_if<Float>(&parameter.domain))
    return Range{real->low, real->high, real->step.value_or(0), real->log};
  const auto* whole = std::get_if<Int>(&parameter.domain);
  if (whole == nullptr) return std::nullopt;
  return Range{static_cast<double>(whole->low), static_cast<double>(whole->high),
               static_cast<double>(whole->step), whole->log};
}

/// The best config is at the edge, and the next ones are among the third of the trials that are nearest to
/// it. `places` are those of all configs, the best first, with the edge at 1.
bool is_crowded(std::vector<double> places) {
  if (places.size() < kFewestConfigs || places.front() < 1 - kNearEdge || places.front() > 1) return false;
  const double furthest = *std::min_element(places.begin(), places.begin() + kLeaders);
  std::ranges::sort(places, std::greater{});
  return furthest >= std::min(places[std::max(places.size() / 3, kLeaders - 1)], 1 - kNearEdge) &&
         places.back() < 1 - kNearEdge;
}

}  // namespace

std::string why_no_answer(const ExperimentView& experiment) {
  const Objective& objective = experiment.rules().plan.objective;
  if (experiment.totals().successes() == 0) return "no trial succeeded";
  const std::vector<Evidence> configs = experiment.evidence();
  if (objective.metric.empty() ||
      (!experiment.ranking(1).empty() && (configs.empty() || configs.front().criteria.eligible())))
    return {};
  bool has_value = false;
  for (std::int64_t id = 0; id < experiment.trial_count(); ++id) {
    const TrialRecord& trial = experiment.trial(TrialId{id});
    if (trial.forgotten && Score::best_of(trial.progress).eligible())
      return "only forgotten trials could be best; `ratchet trial forget --undo` takes one back";
    has_value = has_value || trial.progress.best_loss.value_or(kForever) < kForever;
  }
  if (!objective.has_criteria() || !has_value)
    return fmt::format("no trial has a finite `{}`", objective.metric);
  return fmt::format("no result {}; `ratchet best` shows the nearest",
                     objective.limits.empty() ? "has every objective" : "is within the limits");
}

std::vector<std::string> crowded_edges(const ExperimentView& experiment) {
  constexpr std::size_t kMostConfigs = 300;
  std::vector<TrialId> chosen = experiment.ranking(kMostConfigs);
  // Among more trials, the leaders and an even sample of the others stand for all.
  if (chosen.size() == kMostConfigs) {
    std::erase_if(chosen, [&](TrialId id) { return experiment.trial(id).repeat_of.has_value(); });
    const std::int64_t stride = 1 + experiment.trial_count() / static_cast<std::int64_t>(kMostConfigs);
    chosen.resize(std::min(chosen.size(), kLeaders));
    for (std::int64_t number = 0; number < experiment.trial_count(); number += stride) {
      const TrialId id{number};
      if (experiment.score_of(id).eligible() && std::ranges::count(chosen, id) == 0) chosen.push_back(id);
    }
  }
  const auto is_beaten = [&](TrialId id) {
    return experiment.score_of(chosen.front()).beats(experiment.score_of(id));
  };
  if (std::ranges::none_of(chosen, is_beaten)) return {};
  std::vector<Config> configs;
  for (const TrialId id : chosen) {
    const TrialRecord& trial = experiment.trial(id);
    if (!trial.repeat_of) configs.push_back(Config::from_json(experiment.rules().config_of(trial)));
  }
  if (configs.empty()) return {};
  std::vector<std::string> hints;
  for (const Parameter& parameter : experiment.rules().settings.space.parameters) {
    const std::optional<Range> range = range_of(parameter);
    if (!range || range->low == range->high || !configs.front().contains(parameter.name)) continue;
    for (const bool upwards : {false, true}) {
      std::vector<double> places;
      for (const Config& config : configs) {
        const Value* value = config.find(parameter.name);
        if (value == nullptr || (value->as<double>() == nullptr && value->as<std::int64_t>() == nullptr))
          continue;
        const double place =
            range->place_of(std::max(config.get<double>(parameter.name), range->log ? 1e-300 : -kForever));
        places.push_back(upwards ? place : 1 - place);
      }
      const double edge = upwards ? range->high : range->low;
      if (!is_crowded(std::move(places)) || range->wider(upwards) == edge) continue;
      hints.push_back(fmt::format(
          "the best configs crowd the {0} edge of {1}, {2:.12g}; if it can go further, run again with --set "
          "space.{1}.{0}={3:.12g} and more trials",
          upwards ? "high" : "low", parameter.name, edge, range->wider(upwards)));
    }
  }
  return hints;
}

}  // namespace ratchet::core
