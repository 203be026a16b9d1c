#include "report/marks.hpp"

#include "report/picker.hpp"

namespace ratchet::report {
namespace {

constexpr std::string_view kOnFront = "on_front";
constexpr std::string_view kWithinLimits = "within_limits";
constexpr std::string_view kRepeatOf = "repeat_of";

}  // namespace

Marks::Marks(store::Reader& reader) {
  if (!reader.objective().further.empty()) {
    names_.push_back(kOnFront);
    for (const Pick& pick : Picker(reader).front()) front_.emplace(pick.trial, pick.iteration);
  }
  if (!reader.objective().limits.empty()) names_.push_back(kWithinLimits);
  if (reader.settings().repeats == 1) return;
  names_.push_back(kRepeatOf);
  reader.for_each_trial([&](const core::TrialRecord& trial) {
    if (trial.repeat_of) firsts_[trial.id] = *trial.repeat_of;
  });
}

std::vector<Value> Marks::of(TrialId trial, const Result& result) const {
  std::vector<Value> values;
  for (const std::string_view name : names_) {
    if (name == kOnFront) values.emplace_back(front_.contains({trial, result.iteration}));
    if (name == kWithinLimits) values.emplace_back(result.loss && result.criteria.violation() == 0);
    if (name == kRepeatOf && firsts_.contains(trial))
      values.emplace_back(static_cast<std::int64_t>(firsts_.at(trial)));
    if (name == kRepeatOf && !firsts_.contains(trial)) values.emplace_back(nullptr);
  }
  return values;
}

bool Marks::is_on_front(TrialId trial) const {
  const auto next = front_.lower_bound({trial, 0});
  return next != front_.end() && next->first == trial;
}

}  // namespace ratchet::report
