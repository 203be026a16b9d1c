#include "tradeoffs.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <random>

#include <ratchet/repeats.hpp>

namespace ratchet::bench {
namespace {

using Losses = std::vector<double>;

constexpr std::int64_t kRuns = 60;
constexpr std::int64_t kNoisyRuns = 100;

double median(Losses values) {
  std::ranges::sort(values);
  return std::midpoint(values[(values.size() - 1) / 2], values[values.size() / 2]);
}

double mean(const Losses& values) {
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

/// Slices the volume along its last objective.
double hypervolume(std::vector<Losses> points, Losses reference) {
  std::erase_if(points, [&](const Losses& point) {
    return !std::equal(reference.begin(), reference.end(), point.begin(), std::greater{});
  });
  const std::size_t last = reference.size() - 1;
  std::ranges::sort(points, {}, [&](const Losses& point) { return point[last]; });
  if (points.empty() || last == 0) return points.empty() ? 0 : reference[0] - points[0][0];
  const double end = reference.back();
  reference.pop_back();
  std::vector<Losses> below;
  double volume = 0;
  double area = 0;
  for (const Losses& point : points) {
    const auto covers_it = [&](const Losses& other) {
      return covers(std::span(other).first(last), std::span(point).first(last));
    };
    if (std::ranges::any_of(below, covers_it)) continue;
    below.push_back(point);
    const double wider = hypervolume(below, reference);
    volume += (wider - area) * (end - point[last]);
    area = wider;
  }
  return volume;
}

double front_regret(const TradeoffProblem& problem, const std::vector<Losses>& found) {
  Losses reference = problem.reference;
  for (std::size_t objective = reference.size(); objective < found.front().size(); ++objective) {
    Losses column;
    for (const Losses& row : problem.rows) column.push_back(row[objective]);
    reference.push_back(median(column));
  }
  return 1 - hypervolume(found, reference) / hypervolume(problem.rows, reference);
}

double limit_regret(const TradeoffProblem& problem, const std::vector<Losses>& found) {
  const auto within = [&](const std::vector<Losses>& rows) {
    Losses firsts;
    for (const Losses& row : rows) {
      if (row[1] <= problem.limit) firsts.push_back(row[0]);
    }
    return firsts;
  };
  const Losses all = within(problem.rows);
  const double best = std::ranges::min(all);
  return within(found).empty()
             ? 2
             : std::min(2.0, (std::ranges::min(within(found)) - best) / (median(all) - best));
}

double noise_regret(const TradeoffProblem& problem, Searcher& searcher, std::uint64_t seed) {
  std::mt19937_64 dice(seed);
  Repeats repeats;
  std::vector<Config> configs;
  for (std::int64_t run = 0; run < kNoisyRuns; ++run) {
    const TrialId trial{run};
    const auto first = repeats.next({true, static_cast<double>(kNoisyRuns - run), kNoisyRuns});
    configs.push_back(first ? configs[static_cast<std::size_t>(*first)]
                            : searcher.suggest(trial).value_or(Config()));
    searcher.on_start(trial, configs.back());
    if (first) searcher.on_repeat(trial, *first);
    repeats.on_start(trial, first);
    const Losses runs = problem.losses(configs.back());
    const Outcome outcome{trial, Ending::completed, 1, runs[dice() % runs.size()]};
    searcher.on_end(outcome);
    repeats.on_end(outcome);
  }
  Losses means;
  for (const Losses& row : problem.rows) means.push_back(mean(row));
  const double best = std::ranges::min(means);
  const double named =
      mean(problem.losses(configs[static_cast<std::size_t>(repeats.ranking().front().first)]));
  return (named - best) / (median(means) - best);
}

}  // namespace

double regret(const TradeoffProblem& problem, Kind kind, const SearchOptions& search, std::uint64_t seed) {
  const auto searcher = make_searcher(search, problem.space, seed);
  if (kind == Kind::noise) return noise_regret(problem, *searcher, seed);
  std::vector<Losses> found;
  for (std::int64_t run = 0; run < kRuns; ++run) {
    const TrialId trial{run};
    const Config config = searcher->suggest(trial).value_or(Config());
    searcher->on_start(trial, config);
    const Losses& losses = found.emplace_back(problem.losses(config));
    const Criteria criteria = kind == Kind::front ? Criteria({losses.begin() + 1, losses.end()})
                                                  : Criteria({}, {losses[1] - problem.limit});
    searcher->on_end({trial, Ending::completed, 1, losses[0], criteria});
  }
  return kind == Kind::front ? front_regret(problem, found) : limit_regret(problem, found);
}

}  // namespace ratchet::bench
