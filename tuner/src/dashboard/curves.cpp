#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "dashboard/activity.hpp"
#include "dashboard/answers.hpp"
#include "json/writer.hpp"
#include "report/metrics.hpp"
#include "report/names.hpp"

namespace ratchet::dashboard {
namespace {

constexpr std::size_t kMostCurves = 150;
constexpr std::int64_t kLeaders = 5;
constexpr std::int64_t kBestCurves = 50;
constexpr std::size_t kRunningCurves = 50;
constexpr std::int64_t kMostPoints = 15'000;  ///< of all curves together
constexpr std::int64_t kMostPointsOfOne = 1'000;
constexpr std::size_t kMostDots = 1'000;

/// At most `most` of the items, evenly spread, with the first and the last among them.
template <class T>
std::vector<T> even_sample(std::vector<T> items, std::size_t most) {
  if (items.size() <= most) return items;
  std::vector<T> sample;
  for (std::size_t i = 0; i < most; ++i)
    sample.push_back(items[i == 0 ? 0 : i * (items.size() - 1) / (most - 1)]);
  return sample;
}

using Point = std::pair<std::int64_t, double>;  ///< an iteration and a value

/// Takes a curve's points in order, and keeps no more than about `most`.
class ThinCurve {
 public:
  ThinCurve(std::int64_t last_iteration, std::int64_t most)
      : stretch_(last_iteration <= most ? 1 : last_iteration / (most / 2) + 1) {}

  void add(Point point) {
    if (kept_.empty() || point.first / stretch_ != last_.first / stretch_) {
      kept_.insert({kept_.empty() ? point : low_, kept_.empty() ? point : high_});
      low_ = high_ = point;
    }
    if (point.second < low_.second) low_ = point;
    if (point.second > high_.second) high_ = point;
    last_ = point;
  }

  std::set<Point> finish() {
    if (!kept_.empty()) kept_.insert({low_, high_, last_});
    return std::move(kept_);
  }

 private:
  std::int64_t stretch_;
  std::set<Point> kept_;
  Point low_, high_, last_;
};

std::set<Point> curve_of(store::Reader& reader, const core::TrialRecord& trial, const std::string& metric,
                         std::int64_t most) {
  const Objective& objective = reader.objective();
  ThinCurve curve(trial.progress.iteration(), most);
  reader.for_each_result_of(trial.id, [&](const Result& result) {
    const std::optional<double> value = metric == objective.metric
                                            ? objective.value_of(Score::of(result.loss))
                                            : report::metrics_of(result).find(metric);
    if (value && std::isfinite(*value)) curve.add({result.iteration, *value});
  });
  return curve.finish();
}

/// The moments at which the best score so far improved. They may be offered in any order.
class Records {
 public:
  struct Record {
    Score score;
    TrialId trial{};
  };

  bool would_take(double time, const Score& score) const {
    const auto later = by_time_.upper_bound(time);
    return score.eligible() && (later == by_time_.begin() || score.beats(std::prev(later)->second.score));
  }

  void offer(double time, Record record) {
    if (!would_take(time, record.score)) return;
    auto later = std::next(by_time_.insert_or_assign(time, record).first);
    while (later != by_time_.end() && !later->second.score.beats(record.score)) later = by_time_.erase(later);
  }

  std::vector<std::pair<double, Record>> all() const { return {by_time_.begin(), by_time_.end()}; }

 private:
  std::map<double, Record> by_time_;
};

}  // namespace

std::vector<TrialId> shown_trials(store::Reader& reader) {
  std::set<TrialId> shown;
  for (const core::TrialRecord& trial : reader.best_trials(kBestCurves)) shown.insert(trial.id);
  std::vector<TrialId> running;
  std::vector<TrialId> rest;
  reader.for_each_trial([&](const core::TrialRecord& trial) {
    if (shown.contains(trial.id)) return;
    const bool is_running = trial.state == core::TrialState::running && running.size() < kRunningCurves;
    (is_running ? running : rest).push_back(trial.id);
  });
  shown.insert(running.begin(), running.end());
  for (const TrialId id : even_sample(std::move(rest), kMostCurves - shown.size())) shown.insert(id);
  return {shown.begin(), shown.end()};
}

std::string curves_json(store::Reader& reader, const std::vector<TrialId>& trials,
                        const std::string& metric) {
  const std::int64_t most =
      std::min(kMostPointsOfOne, kMostPoints / std::max<std::int64_t>(std::ssize(trials), 1));
  json::Writer out;
  out.begin_object();
  array_member(out, "leaders", reader.best_trials(kLeaders),
               [&](const core::TrialRecord& trial) { out.value(number_of(trial.id)); });
  objects_member(out, "curves", trials, [&](TrialId id) {
    const core::TrialRecord trial = reader.trial(id).value_or(core::TrialRecord{id});
    member(out, "trial", number_of(id));
    member(out, "state", report::name_of(trial.state));
    array_member(out, "points", curve_of(reader, trial, metric, most),
                 [&](const Point& point) { row(out, point.first, point.second); });
  });
  out.end_object();
  return out.take();
}

std::string progress_json(store::Reader& reader) {
  const Objective& objective = reader.objective();
  const Axis axis(all_stints(reader));
  const std::vector<core::TrialRecord> ranked = reader.best_trials(reader.trial_count());

  // With the best first, most trials cannot have held the record, and their results are never read.
  Records records;
  for (const core::TrialRecord& trial : ranked) {
    const Progress& progress = trial.progress;
    if (objective.by_last) {
      records.offer(progress.last.timestamp, {core::standing_of(trial, objective), trial.id});
      continue;
    }
    const std::vector<core::AttemptRecord> attempts = reader.attempts(trial.id);
    if (attempts.empty() || !records.would_take(attempts.front().started_at, objective.score_of(progress)))
      continue;
    reader.for_each_result_of(trial.id, [&](const Result& result) {
      if (result.loss && result.iteration > trial.inherited)
        records.offer(result.timestamp, {Score::of(result), trial.id});
    });
  }

  json::Writer out;
  out.begin_object();
  member(out, "length", axis.length());
  array_member(out, "records", even_sample(records.all(), kMostDots), [&](const auto& record) {
    row(out, axis.at(record.first), objective.value_of(record.second.score), number_of(record.second.trial));
  });
  array_member(out, "dots", even_sample(ranked, kMostDots), [&](const core::TrialRecord& trial) {
    row(out, axis.at(trial.progress.last.timestamp), objective.value_of(trial.progress), number_of(trial.id));
  });
  out.end_object();
  return out.take();
}

}  // namespace ratchet::dashboard
