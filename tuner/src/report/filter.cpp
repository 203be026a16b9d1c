#include "report/filter.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/format.h>

#include "report/metrics.hpp"
#include "report/names.hpp"

namespace ratchet::report {

Filter::Filter(store::Reader& reader, const std::string& text) {
  if (text.empty()) return;
  names_ = search::names_of(reader.settings().space.parameters);
  parameters_ = names_.size();
  const std::vector<std::string> ranked = reader.objective().metrics();
  std::set<std::string> metrics(ranked.begin(), ranked.end());
  reader.for_each_result([&](TrialId /*trial*/, const Result& result) {
    for (const auto& [name, value] : metrics_of(result)) metrics.insert(name);
  });
  for (const std::string& metric : metrics) names_.push_back({metric});
  try {
    expression_.emplace(text, names_);
  } catch (const search::Expression::Mistake& mistake) {
    throw InputError(fmt::format("--where, at column {}, {}", mistake.offset + 1, printable(mistake.what())));
  }
}

bool Filter::passes(const Config& config, const Metrics& metrics) const {
  if (!expression_) return true;
  std::vector<Value> values;
  for (const std::size_t index : expression_->mentioned()) {
    const std::string& name = names_[index].name;
    const Value* parameter = index < parameters_ ? config.find(name) : nullptr;
    const std::optional<double> metric = index < parameters_ ? std::nullopt : metrics.find(name);
    if (parameter == nullptr && (!metric || std::isnan(*metric))) return false;
    values.push_back(metric ? Value(*metric) : *parameter);
  }
  return expression_->holds(values).value_or(false);
}

}  // namespace ratchet::report
