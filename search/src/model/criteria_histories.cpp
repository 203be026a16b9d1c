#include "model/criteria_histories.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>

namespace ratchet::search {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

}  // namespace

std::vector<double> CriteriaHistories::values_of(double loss, const Criteria& criteria) {
  std::vector<double> values = criteria.losses(loss);
  const std::size_t objectives = values.size();
  values.insert(values.end(), criteria.excesses().begin(), criteria.excesses().end());
  if (size() == 1 && !criteria.empty()) {
    objectives_ = objectives;
    histories_.resize(values.size(), histories_.front().without_losses());
  }
  if (!criteria.empty() && (values.size() != size() || objectives != objectives_))
    throw std::invalid_argument("a result has other criteria than those before it");
  values.resize(size(), kInfinity);
  return values;
}

void CriteriaHistories::start(TrialId trial, const Point& point, const std::optional<Record>& record) {
  for (History& history : histories_) history.start(trial, point, record);
}

void CriteriaHistories::set_state(TrialId trial, Record::State state) {
  for (History& history : histories_) history.set_state(trial, state);
}

void CriteriaHistories::roll_back(TrialId trial, std::int64_t iteration) {
  for (History& history : histories_) history.roll_back(trial, iteration);
}

// A trial may measure some criteria only at its end, so one that is missing before that says nothing.
void CriteriaHistories::report(const Report& report) {
  const std::vector<double> latest = values_of(report.loss, report.criteria);
  const std::vector<double> best = values_of(report.best_loss, report.best_criteria);
  for (std::size_t index = 0; index < size(); ++index) {
    if (index == 0 || std::isfinite(best[index]))
      histories_[index].report({report.trial, report.iteration, latest[index], best[index]});
  }
}

// The first loss alone bears the blame for a trial that has failed or diverged.
void CriteriaHistories::end(const Outcome& outcome) {
  const std::vector<double> values = values_of(outcome.loss, outcome.criteria);
  const bool is_complete = outcome.ending == Ending::completed && std::isfinite(outcome.loss);
  for (std::size_t index = 0; index < size(); ++index) {
    const bool tells = index == 0 || is_complete ||
                       (outcome.ending == Ending::early_stopped && std::isfinite(values[index]));
    histories_[index].end(
        {outcome.trial, tells ? outcome.ending : Ending::cancelled, outcome.iteration, values[index]});
  }
}

Merit CriteriaHistories::merit_of(const History::Entry& entry) const {
  Merit merit;
  for (std::size_t index = 0; index < size(); ++index) {
    const Record& record = histories_[index].records().at(entry.first);
    const double value = record.has_loss() ? record.loss() : kInfinity;
    if (index < objectives_) {
      merit.losses.push_back(value);
    } else {
      merit.violation += std::max(value, 0.0);
    }
  }
  return merit;
}

std::vector<const History::Entry*> CriteriaHistories::ranked() const {
  std::vector<const History::Entry*> entries = histories_.front().ranked();
  if (size() == 1) return entries;
  for (auto begin = entries.begin(); begin != entries.end();) {
    const auto end = std::find_if(begin, entries.end(), [&](const History::Entry* entry) {
      return entry->second.reach() != (*begin)->second.reach();
    });
    std::vector<Merit> merits;
    for (auto entry = begin; entry != end; ++entry) merits.push_back(merit_of(**entry));
    std::vector<std::pair<double, const History::Entry*>> placed;
    for (const double place : places_within_limits(merits))
      placed.emplace_back(place, begin[std::ssize(placed)]);
    std::ranges::stable_sort(placed, {}, [](const auto& one) { return one.first; });
    for (const auto& [place, entry] : placed) *begin++ = entry;
  }
  return entries;
}

}  // namespace ratchet::search
