#include "report/pick.hpp"

#include <fmt/format.h>

#include "report/metrics.hpp"
#include "report/names.hpp"

namespace ratchet::report {
namespace {

double value_from(const Objective& objective, double loss) { return objective.maximise ? -loss : loss; }

}  // namespace

Metrics values_of(const Objective& objective, const Result& result) {
  const Metrics all = metrics_of(result);
  Metrics values;
  for (const std::string& name : objective.metrics()) {
    if (const std::optional<double> value = all.find(name)) values[name] = *value;
  }
  return values;
}

Pick pick_of(const Objective& objective, const core::TrialRecord& trial, const Result& result) {
  Pick pick{trial.id,
            trial.state,
            trial.revision,
            trial.config,
            result.iteration,
            value_from(objective, result.loss.value_or(kForever)),
            values_of(objective, result),
            Score::of(result)};
  pick.values[objective.metric] = pick.own_value = pick.value;
  pick.score.is_cut_short = objective.by_last && trial.state != core::TrialState::completed;
  return pick;
}

std::optional<Result> ranked_result(store::Reader& reader, const core::TrialRecord& trial) {
  if (!trial.progress.last_loss) return std::nullopt;
  return reader.result(trial.id, reader.objective().by_last ? reader.last_scored_iteration(trial.id)
                                                            : trial.progress.best_iteration);
}

core::TrialRecord origin_of(store::Reader& reader, core::TrialRecord trial, std::int64_t iteration) {
  while (trial.parent && iteration <= trial.inherited)
    trial = reader.trial(*trial.parent).value_or(core::TrialRecord());
  return trial;
}

void take_means(store::Reader& reader, const Evidence& evidence, Pick& pick) {
  pick.runs = std::ssize(evidence.runs);
  pick.standard_error = evidence.standard_error;
  pick.is_in_doubt = evidence.is_in_doubt;
  Metrics means;
  Metrics counts;
  for (const TrialId id : evidence.runs) {
    const std::optional<Result> result =
        ranked_result(reader, reader.trial(id).value_or(core::TrialRecord()));
    for (const auto& [name, value] : result ? values_of(reader.objective(), *result) : Metrics()) {
      double& mean = means[name];
      mean += (value - mean) / ++counts[name];
    }
  }
  pick.values = std::move(means);
  pick.values[reader.objective().metric] = pick.value = value_from(reader.objective(), evidence.loss);
}

std::string describe(const Metrics& values) {
  std::string text;
  for (const auto& [name, value] : values)
    text += fmt::format("{}{} {:.6g}", text.empty() ? "" : ", ", printable(name), value);
  return text;
}

}  // namespace ratchet::report
