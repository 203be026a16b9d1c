#include "model/contenders.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <tuple>

#include "gp/improvement.hpp"
#include "model/fronts.hpp"

namespace ratchet::search {
namespace {

/// So many repeats show whether there is noise at all.
constexpr std::size_t kProbes = 3;
constexpr std::size_t kMostRuns = 20;
/// The deviation of two or three runs is too low by about this factor, on average.
constexpr double kUnbiasing = 1.15;
/// The typical noise weighs as much as so many runs of a config's own.
constexpr double kPooledRuns = 3;
/// The configs' means are taken to have at least so many times the variance of the noise.
constexpr double kLeastSpread = 1.5;
/// A few good runs say little if one in five goes wrong, so this share of a config's doubt counts against it.
constexpr double kCaution = 0.35;
/// Few runs are left to remove a rival's doubt, so only this share of it counts when one is chosen.
constexpr double kRemovable = 0.5;
/// A run of the leader tests it against every rival at once, so its gain counts so many times.
constexpr double kLeaderWeight = 3;
/// A new config is expected to gain so many times the spread of the leaders, over the number of configs.
constexpr double kGainOfNew = 0.6;
constexpr std::size_t kLeaders = 7;
/// No run is made for less than this share of the config's doubt.
constexpr double kLeastGain = 0.002;

double count_of(const std::vector<double>& values) { return static_cast<double>(values.size()); }

/// Equal values have exactly that mean.
double mean_of(const std::vector<double>& values) {
  if (std::ranges::min(values) == std::ranges::max(values)) return values.front();
  return std::reduce(values.begin(), values.end()) / count_of(values);
}

double squares_of(const std::vector<double>& values) {
  const double mean = mean_of(values);
  double sum = 0;
  for (const double value : values) sum += (value - mean) * (value - mean);
  return sum;
}

Criteria mean_criteria(const std::vector<const Outcome*>& runs) {
  const auto means = [&](std::span<const double> (Criteria::*list)() const) {
    std::vector<double> result;
    for (std::size_t index = 0; index < (runs.front()->criteria.*list)().size(); ++index) {
      std::vector<double> values;
      for (const Outcome* run : runs) {
        if (const auto own = (run->criteria.*list)(); index < own.size()) values.push_back(own[index]);
      }
      result.push_back(mean_of(values));
    }
    return result;
  };
  return Criteria(means(&Criteria::further_losses), means(&Criteria::excesses));
}

bool is_eligible(const Contender& contender) { return contender.evidence.criteria.eligible(); }
bool may_win(const Contender& contender) { return is_eligible(contender) && !contender.evidence.is_in_doubt; }

/// The variance between the runs of a typical repeated config. One with wild runs must not speak for all.
double typical_noise(const std::vector<Contender>& contenders) {
  double deviations = 0;
  double freedom = 0;
  for (const Contender& contender : contenders) {
    const double own = count_of(contender.losses) - 1;
    deviations += std::sqrt(squares_of(contender.losses) * own);
    freedom += own;
  }
  return freedom > 0 ? std::pow(kUnbiasing * deviations / freedom, 2) : 0;
}

/// Empirical Bayes: the configs' true means spread around the middle of the first runs, and runs spread
/// around those. The worst three in ten are left out, since they may be off by any amount.
void set_beliefs(std::vector<Contender>& contenders) {
  std::vector<double> firsts;
  for (const Contender& contender : contenders) {
    if (is_eligible(contender)) firsts.push_back(contender.losses.front());
  }
  if (firsts.empty()) firsts.push_back(0);
  std::ranges::sort(firsts);
  firsts.resize(std::max<std::size_t>(firsts.size() * 7 / 10, std::min<std::size_t>(firsts.size(), 5)));
  const double middle = firsts[firsts.size() / 2];
  const double noise = typical_noise(contenders);
  if (noise == 0) return;
  const double spread = std::max(squares_of(firsts) / count_of(firsts) - noise, kLeastSpread * noise);
  for (Contender& contender : contenders) {
    const double runs = count_of(contender.losses);
    const double own = (squares_of(contender.losses) + kPooledRuns * noise) / (runs - 1 + kPooledRuns);
    contender.belief = std::lerp(middle, contender.evidence.loss, spread / (spread + own / runs)) +
                       kCaution / std::sqrt(1 / spread + runs / own);
    contender.doubt = 1 / std::sqrt(1 / spread + (runs + static_cast<double>(contender.pending)) / own);
  }
}

void mark_front(std::vector<Contender>& contenders) {
  const bool any_sound = std::ranges::any_of(contenders, may_win);
  std::vector<Contender*> rivals;
  std::vector<std::vector<double>> points;
  for (Contender& contender : contenders) {
    if (!(any_sound ? may_win(contender) : is_eligible(contender))) continue;
    rivals.push_back(&contender);
    points.push_back(contender.evidence.criteria.losses(contender.belief));
  }
  const std::vector<std::size_t> numbers = front_numbers(points);
  for (std::size_t index = 0; index < rivals.size(); ++index)
    rivals[index]->evidence.on_front = numbers[index] == 0;
}

const Contender* least_run(const std::vector<const Contender*>& contenders) {
  return contenders.empty() ? nullptr : std::ranges::min(contenders, {}, &Contender::started);
}

double gain_of_new_config(const std::vector<const Contender*>& rivals) {
  const std::size_t count = std::min(rivals.size(), kLeaders);
  double leads = 0;
  for (std::size_t place = 0; place < count; ++place)
    leads += rivals[count - 1]->belief - rivals[place]->belief;
  return kGainOfNew * leads / static_cast<double>(count * rivals.size());
}

/// The one that is expected to prove the choice most wrong: a rival by being better than the leader seems,
/// or the leader by being worse than the runner-up seems.
Telling most_doubtful(const std::vector<const Contender*>& rivals, double repeats) {
  if (rivals.size() == 1) return {};
  const auto gain = [&](const Contender* rival, double share_of_doubt) {
    if (rival->doubt == 0 || rival->started >= kMostRuns) return -std::numeric_limits<double>::infinity();
    const double gap = std::abs(rival->belief - rivals[rival == rivals.front() ? 1 : 0]->belief);
    return gp::log_improvement(gap, share_of_doubt * rival->doubt, 0).value;
  };
  // Few repeats may show far less noise than there is.
  const auto is_open = [&](const Contender* rival) {
    return gain(rival, 1 + 9 / repeats) > std::log(kLeastGain * rival->doubt);
  };
  if (std::ranges::none_of(rivals, is_open)) return {};
  const double of_new = std::log(gain_of_new_config(rivals));
  const auto beats_new = [&](const Contender* rival) { return gain(rival, 1 + 1 / repeats) >= of_new; };
  const Contender* chosen = std::ranges::max(rivals, {}, [&](const Contender* rival) {
    return gain(rival, kRemovable) + (rival == rivals.front() ? std::log(kLeaderWeight) : 0);
  });
  return {chosen->evidence.first, std::ranges::any_of(rivals, beats_new)};
}

}  // namespace

std::optional<Contender> contender_of(const std::map<TrialId, std::optional<Outcome>>& runs) {
  Contender contender{.evidence = {runs.begin()->first}, .started = runs.size()};
  std::vector<const Outcome*> completed;
  for (const auto& [trial, outcome] : runs) {
    if (!outcome) {
      ++contender.pending;
    } else if (outcome->ending == Ending::completed && std::isfinite(outcome->loss)) {
      completed.push_back(&*outcome);
      contender.evidence.runs.push_back(trial);
      contender.losses.push_back(outcome->loss);
      contender.varies = contender.varies || outcome->criteria.losses(outcome->loss) !=
                                                 completed.front()->criteria.losses(completed.front()->loss);
    } else if (outcome->ending == Ending::completed || outcome->ending == Ending::infeasible) {
      contender.evidence.is_in_doubt = true;
    }
  }
  if (completed.empty()) return std::nullopt;
  Evidence& evidence = contender.evidence;
  evidence.loss = mean_of(contender.losses);
  evidence.criteria = mean_criteria(completed);
  evidence.is_open = contender.pending > 0;
  if (const double count = count_of(contender.losses); count > 1)
    evidence.standard_error = std::sqrt(squares_of(contender.losses) / (count - 1) / count);
  return contender;
}

void weigh(std::vector<Contender>& contenders, bool allows_for_luck) {
  for (Contender& contender : contenders) contender.belief = contender.evidence.loss;
  if (allows_for_luck) set_beliefs(contenders);
  mark_front(contenders);
  std::ranges::sort(contenders, {}, [](const Contender& one) {
    return std::tuple(!is_eligible(one), one.evidence.criteria.violation(), one.evidence.is_in_doubt,
                      one.belief, !one.evidence.on_front, -std::ssize(one.losses), one.evidence.first);
  });
}

Telling most_telling(const std::vector<Contender>& weighed) {
  std::vector<const Contender*> rivals;
  std::size_t repeats = 0;
  for (const Contender& contender : weighed) {
    if (may_win(contender)) rivals.push_back(&contender);
    repeats += contender.started - 1;
  }
  if (rivals.empty()) return {};
  const Contender* chosen = nullptr;
  if (repeats < kProbes) {
    rivals.resize(std::min(rivals.size(), kProbes));
    chosen = least_run(rivals);
  } else if (rivals.front()->evidence.criteria.further_losses().empty()) {
    return most_doubtful(rivals, static_cast<double>(repeats));
  } else if (std::ranges::any_of(weighed, &Contender::varies)) {
    std::erase_if(rivals, [](const Contender* rival) {
      return !rival->evidence.on_front || rival->started >= kMostRuns;
    });
    chosen = least_run(rivals);
  }
  return chosen != nullptr ? Telling{chosen->evidence.first} : Telling{};
}

}  // namespace ratchet::search
