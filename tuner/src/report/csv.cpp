#include <algorithm>
#include <cmath>
#include <limits>
#include <unordered_map>
#include <vector>

#include "json/writer.hpp"
#include "report/cells.hpp"
#include "report/export.hpp"
#include "report/marks.hpp"
#include "report/metrics.hpp"
#include "report/results.hpp"

namespace ratchet::report {
namespace {

/// Names, numbered in the order in which they first came.
class Columns {
 public:
  std::size_t index_of(const std::string& name) {
    const auto [entry, is_new] = indices_.try_emplace(name, names_.size());
    if (is_new) names_.push_back(name);
    return entry->second;
  }
  const std::vector<std::string>& names() const { return names_; }

 private:
  std::unordered_map<std::string, std::size_t> indices_;
  std::vector<std::string> names_;
};

std::string metric_heading(const std::string& name, const Marks& marks) {
  const bool is_taken = name.empty() || name == "trial" || name == "iteration" ||
                        std::ranges::count(marks.names(), name) > 0 || name.starts_with("config/") ||
                        name.starts_with("metrics/");
  return text_cell(is_taken ? "metrics/" + name : name);
}

}  // namespace

void results_csv(const store::Folder& /*folder*/, store::Reader& reader, std::ostream& out) {
  const Marks marks(reader);
  Columns parameters;
  Columns metrics;
  for (const Parameter& parameter : reader.settings().space.parameters) parameters.index_of(parameter.name);
  reader.for_each_trial([&](const core::TrialRecord& trial) {
    for (const auto& [name, value] : Config::from_json(trial.config)) parameters.index_of(name);
    reader.for_each_result_of(trial.id, [&](const Result& result) {
      for (const auto& [name, value] : metrics_of(result)) metrics.index_of(name);
    });
  });

  out << "trial,iteration";
  for (const std::string& name : parameters.names()) out << ',' << text_cell("config/" + name);
  for (const std::string& name : metrics.names()) out << ',' << metric_heading(name, marks);
  for (const std::string_view name : marks.names()) out << ',' << name;
  out << '\n';

  const auto config_cells = [&](const std::string& json) {
    std::vector<std::string> cells(parameters.names().size());
    for (const auto& [name, value] : Config::from_json(json))
      cells.at(parameters.index_of(name)) = value_cell(value);
    std::string text;
    for (const std::string& cell : cells) text.append(1, ',').append(cell);
    return text;
  };
  std::vector<double> values;
  const auto row = [&](std::string& text, std::int64_t trial, const std::string& config,
                       const Result& result) {
    values.assign(metrics.names().size(), std::numeric_limits<double>::quiet_NaN());
    for (const auto& [name, value] : metrics_of(result)) values.at(metrics.index_of(name)) = value;
    text.append(std::to_string(trial)).append(1, ',').append(std::to_string(result.iteration)).append(config);
    for (const double value : values) {
      text += ',';
      if (std::isfinite(value)) text += json::text_of(value);
    }
    for (const Value& mark : marks.of(TrialId{trial}, result))
      text += ',' + (mark.is_null() ? "" : mark.to_json());
    text += '\n';
  };
  export_lines(reader, out, config_cells, row);
}

}  // namespace ratchet::report
