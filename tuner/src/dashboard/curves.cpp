#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "dashboard/answers.hpp"
#include "dashboard/even_sample.hpp"
#include "dashboard/time_axis.hpp"
#include "json/writer.hpp"
#include "report/metrics.hpp"
#include "report/picker.hpp"

namespace ratchet::dashboard {
namespace {

constexpr std::size_t kMostCurves = 150;
constexpr std::int64_t kBestCurves = 50;
constexpr std::size_t kRunningCurves = 50;
constexpr std::size_t kFewestPointsOfOne = 4;
constexpr std::size_t kMostPointsOfOne = 1'000;
constexpr std::size_t kMostDots = 1'000;

struct Point {
  std::int64_t iteration = 0;
  double value = 0;
  Seconds seconds = 0;  ///< of training, up to this result
};
using Curve = std::vector<Point>;

/// Keeps one point on either side of the window, so that the line runs to its edges.
void crop(Curve& curve, const CurveQuery& query) {
  const auto x_of = [&](const Point& point) {
    return query.is_by_time ? point.seconds : static_cast<double>(point.iteration);
  };
  const auto beyond = std::ranges::upper_bound(curve, query.window.to, {}, x_of);
  if (beyond != curve.end()) curve.erase(beyond + 1, curve.end());
  const auto inside = std::ranges::lower_bound(curve, query.window.from, {}, x_of);
  if (inside != curve.begin()) curve.erase(curve.begin(), inside - 1);
}

/// Keeps the ends, and the lowest and the highest point of each stretch.
Curve thinned(Curve curve, std::size_t most) {
  if (curve.size() <= most) return curve;
  const std::size_t stretches = most / 2 - 1;
  const auto start_of = [&](std::size_t stretch) {
    return curve.begin() + stretch * curve.size() / stretches;
  };
  std::set<Curve::iterator> kept{curve.begin(), curve.end() - 1};
  for (std::size_t stretch = 0; stretch < stretches; ++stretch) {
    const auto [low, high] =
        std::ranges::minmax_element(start_of(stretch), start_of(stretch + 1), {}, &Point::value);
    kept.insert({low, high});
  }
  Curve thin;
  for (const auto point : kept) thin.push_back(*point);
  return thin;
}

/// One for each metric.
std::vector<Curve> curves_of(store::Reader& reader, TrialId trial, const std::vector<std::string>& names) {
  const Objective& objective = reader.objective();
  const bool needs_metrics = names != std::vector{objective.metric};
  std::vector<Curve> curves(names.size());
  reader.for_each_result_of(trial, [&](const Result& result) {
    const Metrics metrics = needs_metrics ? report::metrics_of(result) : Metrics();
    for (std::size_t i = 0; i < names.size(); ++i) {
      const std::optional<double> value =
          names[i] == objective.metric ? objective.value_of(Score::of(result.loss)) : metrics.find(names[i]);
      if (value && std::isfinite(*value))
        curves[i].push_back({result.iteration, *value, result.total_seconds});
    }
  });
  return curves;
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
  for (const report::Pick& pick : report::Picker(reader).leaders(report::Picker::Among::saved, kLeaders))
    shown.insert(pick.trial);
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

std::string curves_json(store::Reader& reader, const CurveQuery& query) {
  constexpr double kPerSecond = 1e6;  // more digits would only lengthen the answer
  const std::size_t most = std::clamp(query.most_points / std::max<std::size_t>(query.trials.size(), 1),
                                      kFewestPointsOfOne, kMostPointsOfOne);
  json::Writer out;
  out.begin_object();
  objects_member(out, "curves", query.trials, [&](TrialId id) {
    const core::TrialRecord trial = reader.trial(id).value_or(core::TrialRecord{id});
    members(out, "trial", number_of(id), "state", shown_state(trial), "diverged_at",
            reader.diverged_at(trial));
    array_member(out, "series", curves_of(reader, id, query.metrics), [&](Curve curve) {
      crop(curve, query);
      out.begin_array();
      for (const Point& point : thinned(std::move(curve), most))
        row(out, point.iteration, point.value, std::round(point.seconds * kPerSecond) / kPerSecond);
      out.end_array();
    });
  });
  out.end_object();
  return out.take();
}

std::string progress_json(const store::Folder& folder, store::Reader& reader) {
  const Objective& objective = reader.objective();
  const TimeAxis axis(report::Stints(folder, reader).all());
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
    row(out, axis.at(trial.progress.last.timestamp), objective.value_of(trial.progress), number_of(trial.id),
        has_diverged(trial.progress));
  });
  out.end_object();
  return out.take();
}

}  // namespace ratchet::dashboard
