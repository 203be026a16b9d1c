// `results --per trial`.

#include <cmath>
#include <stdexcept>

#include "json/writer.hpp"
#include "report/cells.hpp"
#include "report/names.hpp"
#include "report/pick.hpp"
#include "report/reasons.hpp"
#include "report/results.hpp"

namespace ratchet::report {
namespace {

Value id_or_null(std::optional<TrialId> id) {
  return id ? Value(static_cast<std::int64_t>(*id)) : Value(nullptr);
}

/// The members that every trial has, in the order of the columns.
Config facts_of(store::Reader& reader, const core::TrialRecord& trial, Reasons& reasons) {
  const std::optional<double> value = reader.objective().value_of(trial.progress);
  const std::string reason = reasons.of(trial);
  return {{"trial", id_or_null(trial.id)},
          {"state", std::string(name_of(trial.state))},
          {"iteration", trial.progress.iteration()},
          {"value", value ? Value(*value) : Value(nullptr)},
          {"may_be_best", value.has_value() && trial.may_be_best()},
          {"seed", static_cast<std::int64_t>(trial.seed)},
          {"revision", trial.revision},
          {"repeat_of", id_or_null(trial.repeat_of)},
          {"parent", id_or_null(trial.parent)},
          {"reason", reason.empty() ? Value(nullptr) : Value(reason)}};
}

Metrics ranked_values(store::Reader& reader, const core::TrialRecord& trial) {
  const std::optional<Result> ranked = ranked_result(reader, trial);
  return ranked ? values_of(reader.objective(), *ranked) : Metrics();
}

void append_trial(json::Writer& out, store::Reader& reader, const core::TrialRecord& trial,
                  Reasons& reasons) {
  out.begin_object();
  for (const auto& [name, value] : facts_of(reader, trial, reasons))
    member(out, name, json::Raw{value.to_json()});
  member(out, "config", json::Raw{trial.config});
  member(out, "values", ranked_values(reader, trial));
  out.end_object();
}

void finish(std::ostream& out) {
  if (!out.flush()) throw std::runtime_error("cannot write the results; is the disk full?");
}

}  // namespace

void trials_jsonl(const store::Folder& /*folder*/, store::Reader& reader, std::ostream& out) {
  Reasons reasons(reader);
  reader.for_each_trial([&](const core::TrialRecord& trial) {
    json::Writer line;
    append_trial(line, reader, trial, reasons);
    out << line.take() << '\n';
  });
  finish(out);
}

void trials_json(const store::Folder& /*folder*/, store::Reader& reader, std::ostream& out) {
  Reasons reasons(reader);
  json::Writer array;
  array.begin_array();
  reader.for_each_trial([&](const core::TrialRecord& trial) {
    append_trial(array, reader, trial, reasons);
    out << array.take();
  });
  array.end_array();
  finish(out << array.take() << '\n');
}

void trials_csv(const store::Folder& /*folder*/, store::Reader& reader, std::ostream& out) {
  Reasons reasons(reader);
  const std::vector<Parameter>& parameters = reader.settings().space.parameters;
  const std::vector<std::string> metrics =
      reader.objective().has_criteria() ? reader.objective().metrics() : std::vector<std::string>();
  std::string line;
  const auto end_line = [&] { out << std::exchange(line, {}).substr(1) << '\n'; };
  for (const auto& [name, value] : facts_of(reader, {}, reasons)) line += ',' + name;
  for (const Parameter& parameter : parameters) line += ',' + text_cell("config/" + parameter.name);
  for (const std::string& metric : metrics) line += ',' + text_cell("values/" + metric);
  end_line();
  reader.for_each_trial([&](const core::TrialRecord& trial) {
    for (const auto& [name, value] : facts_of(reader, trial, reasons))
      line += ',' + (value.is_null() ? "" : value_cell(value));
    const Config config = Config::from_json(trial.config);
    for (const Parameter& parameter : parameters)
      line += ',' + (config.contains(parameter.name) ? value_cell(config.at(parameter.name)) : "");
    const Metrics values = metrics.empty() ? Metrics() : ranked_values(reader, trial);
    for (const std::string& metric : metrics) {
      const double value = values.find(metric).value_or(kForever);
      line += ',' + (std::isfinite(value) ? json::text_of(value) : "");
    }
    end_line();
  });
  finish(out);
}

}  // namespace ratchet::report
