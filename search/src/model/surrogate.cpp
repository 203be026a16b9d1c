#include "model/surrogate.hpp"

#include <algorithm>
#include <cmath>

#include "gp/warp.hpp"

namespace ratchet::search {
namespace {

using Entries = std::vector<const History::Entry*>;

Entries choose(Entries entries, std::size_t most) {
  std::size_t total = 0;
  auto next = entries.begin();
  const auto take_up_to = [&](std::size_t limit) {
    while (next != entries.end() && total < limit) total += (*next++)->second.losses();
  };
  take_up_to(most * 3 / 8);
  // The newest trials are the model's own last guesses, which it must see not to make them again.
  std::ranges::sort(next, entries.end(), std::greater{}, &History::Entry::first);
  take_up_to(most / 2);
  std::ranges::sort(next, entries.end(), {}, [](const History::Entry* entry) {
    return mix(static_cast<std::uint64_t>(entry->first));
  });
  take_up_to(most);
  entries.erase(next, entries.end());
  return entries;
}

/// Lags and losses. A failed trial counts as failed from its start.
std::vector<std::pair<double, double>> curve_of(const Record& record, std::int64_t last) {
  const bool failed = record.final_loss && !std::isfinite(*record.final_loss);
  std::vector<std::pair<double, double>> curve;
  const auto add = [&](double lag, double loss) {
    if (!curve.empty() && curve.back().first == lag) curve.pop_back();
    curve.emplace_back(lag, failed ? record.loss() : loss);
  };
  for (const Sample& sample : record.samples) add(lag_of(sample.iteration, last), sample.loss);
  if (record.final_loss) add(0, *record.final_loss);
  return curve;
}

}  // namespace

double lag_of(std::int64_t iteration, std::int64_t last) {
  constexpr double kGrain = 8;
  const double lag = std::log(static_cast<double>(last) / static_cast<double>(iteration));
  return std::max(0.0, std::round(lag * kGrain) / kGrain);
}

Observations Observations::of(const Layout& layout, const Entries& ranked, std::int64_t last,
                              std::size_t most, Modelling how) {
  Observations result{choose(ranked, most)};
  gp::Sites& sites = result.sites;
  sites.is_rough = how != Modelling::precise;
  std::vector<double> losses;
  std::vector<gp::VectorXd> rows;
  for (const History::Entry* entry : result.trials) {
    const gp::VectorXd features = features_of(layout, entry->second);
    const std::vector<Sample>& samples = entry->second.samples;
    sites.is_judged_at_once = sites.is_judged_at_once || (!samples.empty() && samples.front().iteration == 1);
    for (const auto& [lag, loss] : curve_of(entry->second, last)) {
      sites.levels.push_back(std::ranges::find(sites.lags, lag) - sites.lags.begin());
      if (sites.levels.back() == std::ssize(sites.lags)) sites.lags.push_back(lag);
      sites.trials.push_back(static_cast<std::int64_t>(entry->first));
      losses.push_back(loss);
      rows.push_back(features);
    }
  }
  sites.features.resize(std::ssize(rows), std::ssize(layout.varying()));
  for (gp::Index row = 0; row < sites.size(); ++row) sites.features.row(row) = rows[row];
  result.all_final =
      std::ranges::all_of(result.trials, [](const auto* entry) { return entry->second.samples.empty(); });
  result.losses = gp::standardise(
      result.all_final && how != Modelling::rough_by_ranks ? losses : gp::normal_scores(losses));
  result.reported = std::move(losses);
  return result;
}

Surrogate::Surrogate(const Layout& layout, const Observations& observations,
                     const gp::VectorXd& hyperparameters)
    : Surrogate(layout, observations, hyperparameters,
                gp::warp(observations.losses, hyperparameters[gp::kWarp]).values) {}

Surrogate::Surrogate(const Layout& layout, const Observations& observations,
                     const gp::VectorXd& hyperparameters, const gp::VectorXd& values)
    : process_(gp::Kernel(hyperparameters), observations.sites, values),
      lengths_(hyperparameters.tail(observations.sites.features.cols()).array().exp()),
      lowest_(values.minCoeff()),
      spread_(std::sqrt((values.array() - values.mean()).square().mean())) {
  for (const History::Entry* entry : observations.trials) {
    ranking_.push_back({process_.mean(features_of(layout, entry->second.point)), &entry->second.point});
  }
  std::ranges::stable_sort(ranking_, {}, &Rated::loss);
}

void Surrogate::assume_busy(const Layout& layout, const History& history, int most) {
  int left = most;
  const auto& records = history.records();
  for (auto entry = records.rbegin(); entry != records.rend() && left > 0; ++entry) {
    if (!entry->second.busy()) continue;
    const gp::VectorXd features = features_of(layout, entry->second.point);
    if (!entry->second.has_loss()) ranking_.push_back({process_.mean(features), &entry->second.point});
    process_.assume(features);
    --left;
  }
  std::ranges::stable_sort(ranking_, {}, &Rated::loss);
}

}  // namespace ratchet::search
