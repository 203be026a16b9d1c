#include "model/adviser.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "model/acquisition.hpp"
#include "model/gittins.hpp"

namespace ratchet::search {
namespace {

constexpr std::int64_t kNewTrial = -2;
constexpr int kMostPriceCuts = 8;
constexpr int kDraws = 32;
constexpr int kMostAssumed = 32;
/// What training as much again is expected to gain, as a share of the losses' spread.
constexpr double kWorthOfDoubling = 0.5;
/// The least correlation with the final loss at which a rung may stop trials.
constexpr double kTelling = 0.3;

using Rungs = std::vector<std::int64_t>;

/// A trial that could be trained further.
struct Option {
  Advice::Prospect prospect;
  gp::Outlook outlook;
  std::vector<double> iterations;  ///< that each stage takes
  double index = 0;

  void price(double per_iteration) {
    std::vector<Stage> stages;
    for (std::size_t i = 0; i < iterations.size(); ++i) {
      stages.push_back({per_iteration * iterations[i], outlook.surprises[i]});
    }
    index = outlook.mean + gittins_margin(stages);
  }
};

Option option_for(const gp::Process& process, const gp::VectorXd& features, Advice::Prospect prospect,
                  const Rungs& rungs) {
  Option option{prospect};
  std::vector<double> lags;
  std::int64_t from = prospect.iteration;
  for (const std::int64_t rung : rungs) {
    if (rung <= from) continue;
    const double lag = lag_of(rung, rungs.back());
    if (lags.empty() || lags.back() != lag) {
      lags.push_back(lag);
      option.iterations.push_back(0);
    }
    option.iterations.back() += static_cast<double>(rung - from);
    from = rung;
  }
  option.outlook = process.outlook(features, static_cast<std::int64_t>(prospect.trial), lags);
  return option;
}

Option option_for(const Layout& layout, const gp::Process& process, const History::Entry& entry,
                  const Rungs& rungs) {
  const auto& [trial, record] = entry;
  const gp::VectorXd features = features_of(layout, record);
  const Sample& last = record.samples.back();
  Option option = option_for(process, features, {trial, last.iteration}, rungs);
  // A trial that has only got worse since its previous rung is overfitting, and will not gain as others do.
  if (record.samples.size() >= 2 && last.loss == record.samples[record.samples.size() - 2].loss &&
      record.latest_loss > last.loss) {
    const std::array lags{lag_of(last.iteration, rungs.back())};
    option.outlook.mean = process.outlook(features, static_cast<std::int64_t>(trial), lags).mean;
  }
  return option;
}

/// The unfinished trials with the lowest expected loss, a few from each rung.
std::vector<Option> shortlist(const Layout& layout, const Observations& observations,
                              const gp::Process& process, const Rungs& rungs, std::size_t per_rung) {
  std::map<std::int64_t, std::multimap<double, const History::Entry*>> waiting;
  for (const History::Entry* entry : observations.trials) {
    const Record& record = entry->second;
    const bool may_wait = record.state == Record::State::paused || record.state == Record::State::judged;
    if (!may_wait || !std::isfinite(record.latest_loss) || record.samples.empty()) continue;
    const auto next = std::ranges::upper_bound(rungs, record.samples.back().iteration);
    if (next == rungs.end()) continue;
    waiting[*next].emplace(
        process.mean_of(features_of(layout, record), static_cast<std::int64_t>(entry->first)), entry);
  }
  std::vector<Option> options;
  for (const auto& [rung, entries] : waiting) {
    std::size_t left = per_rung;
    for (const auto& [mean, entry] : entries) {
      if (left-- == 0) break;
      options.push_back(option_for(layout, process, *entry, rungs));
    }
  }
  return options;
}

/// The best loss seen, or expected of a trial that is training.
double loss_in_hand(const Layout& layout, const Observations& observations, const Surrogate& surrogate) {
  double loss = surrogate.lowest();
  for (const auto* entry : observations.trials) {
    if (entry->second.state != Record::State::running) continue;
    const gp::VectorXd features = features_of(layout, entry->second);
    loss = std::min(loss, surrogate.process().mean_of(features, static_cast<std::int64_t>(entry->first)));
  }
  return loss;
}

double iterations_spent(const History& history) {
  double total = 0;
  for (const auto& [trial, record] : history.records()) total += static_cast<double>(record.iteration);
  return total;
}

}  // namespace

std::vector<Advice::Prospect> worth_resuming(const Layout& layout, const History& history,
                                             const Observations& observations, Surrogate surrogate,
                                             const Rungs& rungs, Random& random) {
  const auto busy =
      std::ranges::count_if(history.records(), [](const auto& entry) { return entry.second.busy(); });
  std::vector<Option> options =
      shortlist(layout, observations, surrogate.process(), rungs, std::min<std::size_t>(4 + busy, 32));
  if (options.empty()) return {};
  const double in_hand = loss_in_hand(layout, observations, surrogate);
  const gp::Process before = surrogate.process();
  surrogate.assume_busy(layout, history, kMostAssumed);
  const auto fresh =
      Acquisition(layout, history, surrogate, random).best_for_early_stopping(kDraws, 0).untried();
  if (fresh)
    options.push_back(option_for(before, features_of(layout, *fresh), {TrialId{kNewTrial}, 0}, rungs));
  // The budget is unknown, so an iteration's price falls with the number spent. At a price that makes no
  // option beat what is in hand it would be best to stop; since the search goes on, the price must be lower.
  double price = kWorthOfDoubling * surrogate.spread() /
                 (iterations_spent(history) + 2 * static_cast<double>(rungs.back()));
  for (int cut = 0; cut < kMostPriceCuts; ++cut, price /= 3) {
    for (Option& option : options) option.price(price);
    std::ranges::stable_sort(options, {}, &Option::index);
    if (!fresh || options.front().index < in_hand) break;
  }
  std::vector<Advice::Prospect> prospects;
  for (const Option& option : options) {
    // If no untried config turns up, the alternative is to stop.
    if (fresh ? option.prospect.trial == TrialId{kNewTrial} : option.index >= in_hand) break;
    prospects.push_back(option.prospect);
  }
  return prospects;
}

std::int64_t first_telling_rung(const gp::Kernel& kernel, const Rungs& rungs) {
  const auto covariance = [&](double lag, double other) {
    return kernel.signal(lag, other).value + kernel.noise(lag, other).value;
  };
  // The last rung before the end always judges: without it, ASHA would stop nothing.
  for (std::size_t rung = 0; rung + 2 < rungs.size(); ++rung) {
    const double lag = lag_of(rungs[rung], rungs.back());
    if (covariance(lag, 0) >= kTelling * std::sqrt(covariance(lag, lag) * covariance(0, 0)))
      return rungs[rung];
  }
  return rungs[rungs.size() - 2];
}

}  // namespace ratchet::search
