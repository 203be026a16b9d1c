#include "model/history.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <tuple>
#include <utility>

namespace ratchet::search {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
/// The least ratio of the iterations of two samples that are both kept for good.
constexpr double kSpacing = 1.9;

void drop_after(Record& record, std::int64_t iteration) {
  std::erase_if(record.samples, [&](const Sample& sample) { return sample.iteration > iteration; });
}

void add(Record& record, Sample sample) {
  drop_after(record, sample.iteration - 1);
  auto& samples = record.samples;
  if (samples.size() >= 2 && static_cast<double>(samples.back().iteration) <
                                 kSpacing * static_cast<double>(samples[samples.size() - 2].iteration)) {
    samples.pop_back();
  }
  samples.push_back(sample);
}

}  // namespace

double Record::reach() const {
  if (!std::isfinite(loss())) return 0;
  return final_loss ? kInfinity : static_cast<double>(samples.back().iteration);
}

History History::without_losses() const {
  History copy = *this;
  for (auto& [trial, record] : copy.records_) {
    record.samples.clear();
    record.final_loss.reset();
  }
  return copy;
}

Record* History::find(TrialId trial) {
  const auto found = records_.find(trial);
  return found == records_.end() ? nullptr : &found->second;
}

void History::start(TrialId trial, const Point& point, std::optional<Record> record) {
  tried_.insert(hash_of(point));
  if (record) records_[trial] = std::move(*record);
}

void History::report(const Report& report) {
  Record* record = find(report.trial);
  if (record == nullptr) return;
  add(*record, {std::max<std::int64_t>(report.iteration, 1), report.best_loss});
  record->state = Record::State::judged;
  record->latest_loss = report.loss;
  record->iteration = report.iteration;
}

void History::set_state(TrialId trial, Record::State state) {
  Record* record = find(trial);
  if (record != nullptr && record->state != Record::State::ended) record->state = state;
}

void History::roll_back(TrialId trial, std::int64_t iteration) {
  Record* record = find(trial);
  if (record == nullptr) return;
  drop_after(*record, iteration);
  record->iteration = std::min(record->iteration, iteration);
  record->final_loss.reset();
  record->state = Record::State::running;
}

void History::end(const Outcome& outcome) {
  Record* record = find(outcome.trial);
  if (record == nullptr) return;
  record->state = Record::State::ended;
  if (outcome.ending == Ending::failed || outcome.ending == Ending::infeasible) {
    record->final_loss = kInfinity;
    return;
  }
  if (outcome.ending == Ending::cancelled) return;
  record->iteration = outcome.iteration;
  if (outcome.ending == Ending::completed) {
    record->final_loss = outcome.loss;
  } else if (record->samples.empty() || record->samples.back().iteration < outcome.iteration) {
    add(*record, {std::max<std::int64_t>(outcome.iteration, 1), outcome.loss});
  }
}

bool History::is_noisy() const {
  if (tried_.size() >= records_.size()) return false;
  std::map<std::uint64_t, double> losses;
  return std::ranges::any_of(records_, [&](const Entry& entry) {
    const std::optional<double>& loss = entry.second.final_loss;
    return loss && std::isfinite(*loss) && entry.second.outside.empty() &&
           losses.try_emplace(hash_of(entry.second.point), *loss).first->second != *loss;
  });
}

bool History::is_judged_at_once() const {
  const auto first =
      std::ranges::find_if(records_, [](const Entry& entry) { return !entry.second.samples.empty(); });
  return first != records_.end() && first->second.samples.front().iteration == 1;
}

bool History::is_slow_to_start(std::size_t enough) const {
  if (!is_judged_at_once()) return false;
  constexpr std::size_t kFewestFollowed = 4;
  constexpr std::size_t kMostToWaitFor = 48;
  std::vector<const std::vector<Sample>*> curves;
  double lowest = kInfinity;
  std::size_t far = 0;
  for (const auto& [trial, record] : records_) {
    if (record.samples.empty() || !std::isfinite(record.loss())) continue;
    if ((record.final_loss || record.samples.size() >= 4) && ++far == enough) return false;
    curves.push_back(&record.samples);
    lowest = std::min(lowest, record.loss());
  }
  const auto first_loss = [](const std::vector<Sample>* curve) { return curve->front().loss; };
  std::ranges::stable_sort(curves, {}, first_loss);
  // If the first values are chance, the best of them are luck that the next rung will not repeat.
  const auto lucky = std::span(curves).first(std::min(curves.size(), curves.size() / 3 + 1));
  const auto is_followed = [](const std::vector<Sample>* curve) { return curve->size() >= 2; };
  const auto has_stalled = [&](const std::vector<Sample>* curve) {
    return is_followed(curve) && (*curve)[1].loss >= first_loss(curve);
  };
  if (std::cmp_less(std::ranges::count_if(curves, is_followed), kFewestFollowed))
    return curves.size() < kMostToWaitFor;
  if (2 * std::ranges::count_if(lucky, has_stalled) <= std::ranges::count_if(lucky, is_followed))
    return false;
  // Trials may also stall because their first result is their final one.
  const double best_first = first_loss(curves.front());
  return far == 0 || best_first - lowest > first_loss(curves[curves.size() / 2]) - best_first;
}

std::int64_t History::last_iteration() const {
  std::int64_t last = 1;
  for (const auto& [trial, record] : records_) last = std::max(last, record.iteration);
  return last;
}

std::vector<const History::Entry*> History::ranked() const {
  std::vector<std::pair<std::tuple<double, double, TrialId>, const Entry*>> keyed;
  for (const Entry& entry : records_) {
    const Record& record = entry.second;
    if (!record.has_loss()) continue;
    keyed.push_back({{-record.reach(), record.loss(), entry.first}, &entry});
  }
  std::ranges::sort(keyed);
  std::vector<const Entry*> entries;
  entries.reserve(keyed.size());
  for (const auto& [key, entry] : keyed) entries.push_back(entry);
  return entries;
}

}  // namespace ratchet::search
