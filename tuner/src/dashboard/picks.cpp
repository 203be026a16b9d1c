// The answers that list what `best` can pick: the front, and the configs that were repeated.

#include "core/outcomes.hpp"
#include "dashboard/answers.hpp"
#include "dashboard/even_sample.hpp"
#include "report/names.hpp"

namespace ratchet::dashboard {

void append_members(json::Writer& out, store::Reader& reader, const report::Pick& pick) {
  const core::TrialRecord trial = reader.trial(pick.trial).value_or(core::TrialRecord());
  members(out, "trial", number_of(pick.trial), "iteration", pick.iteration, "value", pick.value);
  members(out, "values", pick.values, "runs", pick.runs, "standard_error", pick.standard_error);
  const Config config = reader.settings().space.with_earlier_values(Config::from_json(pick.config));
  members(out, "config", report::short_config(config.to_json()), "has_model", pick.checkpoint.has_value());
  member(out, "diverged_at", reader.diverged_at(trial));
}

std::string front_json(store::Reader& reader) {
  constexpr std::size_t kMostMembers = 1'000;
  const std::vector<report::Pick> front =
      reader.objective().has_criteria() ? report::Picker(reader).front() : std::vector<report::Pick>();
  json::Writer out;
  out.begin_object();
  member(out, "count", front.size());
  objects_member(out, "members", even_sample(front, kMostMembers),
                 [&](const report::Pick& pick) { append_members(out, reader, pick); });
  out.end_object();
  return out.take();
}

std::string repeats_json(store::Reader& reader) {
  constexpr std::size_t kMostConfigs = 200;
  const Objective& objective = reader.objective();
  std::vector<Evidence> configs = reader.evidence();
  json::Writer out;
  out.begin_object();
  member(out, "count", configs.size());
  configs.resize(std::min(configs.size(), kMostConfigs));
  objects_member(out, "configs", configs, [&](const Evidence& config) {
    const auto record = [&](TrialId id) { return reader.trial(id).value_or(core::TrialRecord()); };
    const Config values =
        reader.settings().space.with_earlier_values(Config::from_json(record(config.first).config));
    members(out, "first", number_of(config.first), "config", report::short_config(values.to_json()));
    members(out, "mean", objective.value_of(Score{config.loss}), "standard_error", config.standard_error);
    members(out, "in_doubt", config.is_in_doubt, "within_limits", config.criteria.eligible());
    array_member(out, "runs", config.runs, [&](TrialId id) {
      const Outcome outcome = core::outcome_of(record(id), Ending::completed, objective);
      row(out, number_of(id), objective.value_of(Score::of(outcome.loss)), has_diverged(record(id).progress));
    });
  });
  out.end_object();
  return out.take();
}

}  // namespace ratchet::dashboard
