#include "report/filter.hpp"

#include <algorithm>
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
  std::vector<std::optional<Value>> values;
  for (const std::size_t index : expression_->mentioned()) {
    std::optional<Value>& value = values.emplace_back();
    if (index >= parameters_) {
      if (const std::optional<double> metric = metrics.find(names_[index].name)) value.emplace(*metric);
    } else if (const Value* parameter = config.find(names_[index].name)) {
      value = *parameter;
    }
  }
  return expression_->holds(values).value_or(false);
}

}  // namespace ratchet::report
