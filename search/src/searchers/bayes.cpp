#include <algorithm>
#include <cmath>

#include "gp/fit.hpp"
#include "model/acquisition.hpp"
#include "model/adviser.hpp"
#include "model/tradeoff.hpp"
#include "model/valleys.hpp"
#include "searchers/learning.hpp"
#include "searchers/searchers.hpp"

namespace ratchet::search {
namespace {

// The cost of a suggestion is cubic in these.
constexpr std::size_t kMostToPredictFrom = 640;
constexpr std::size_t kMostToFitTo = 256;
/// Hyperparameters move slowly, so they are fitted again only when the losses have grown by one in this many.
constexpr std::int64_t kRefitShare = 12;

constexpr std::size_t kMostFirstTrials = 24;
constexpr int kDraws = 128;
constexpr int kClimbs = 2;

// Expected improvements, as shares of the losses' spread. Below the first, the best valley is nearly mined
// out and other valleys get most of the trials; below the second they get all. Below the third, one of those
// is given up: polishing several equally deep valleys would leave too few trials for the best one.
// The third is for all dimensions together, since a descent takes more steps in more of them.
constexpr double kNearlyMined = 3e-2;
constexpr double kMined = 3e-4;
constexpr double kNotWorthIt = 0.14;
constexpr double kShareOfOthers = 0.7;
constexpr double kValleyRadius = 0.2;
constexpr std::size_t kMostValleys = 4;

/// A Gaussian process over configs and rungs, and the config with the highest expected improvement.
class BayesSearcher final : public LearningSearcher {
 public:
  BayesSearcher(const Space& space, std::uint64_t seed) : LearningSearcher("bayes", space, seed) {}

  std::optional<Advice> advise(const std::vector<std::int64_t>& rungs) const override {
    const auto fit = memory().find(key_of(0, Modelling::precise));
    if (histories().size() > 1 || fit == memory().end() || fit->second.parameters.empty() || rungs.size() < 2)
      return std::nullopt;
    const auto ranked = history().ranked();
    const auto observations = Observations::of(layout(), ranked, rungs.back(), kMostToPredictFrom);
    if (observations.losses.size() == 0) return std::nullopt;
    const gp::VectorXd hyperparameters = recall(fit->second);
    Random random = random_for(-1 - observations.losses.size());
    return Advice{first_telling_rung(gp::Kernel(hyperparameters), rungs),
                  worth_resuming(layout(), history(), observations, {layout(), observations, hyperparameters},
                                 rungs, random)};
  }

 private:
  using Entries = std::vector<const History::Entry*>;

  static Memory::key_type key_of(std::size_t criterion, Modelling how) {
    return {criterion, static_cast<std::uint8_t>(how)};
  }

  static gp::VectorXd recall(const Fit& fit) {
    return gp::VectorXd::Map(fit.parameters.data(), std::ssize(fit.parameters));
  }

  /// None while there are too few results for a model.
  std::optional<Modelling> modelling_for(const Entries& ranked) const {
    // With early stopping, the precise model expects noise already.
    const auto is_final = [](const History::Entry* entry) { return entry->second.samples.empty(); };
    const bool is_rough =
        histories().size() > 1 || (history().is_noisy() && std::ranges::all_of(ranked, is_final));
    const std::size_t varying = layout().varying().size();
    if (ranked.size() <
        std::min(is_rough ? std::max<std::size_t>(2 + varying / 2, 4) : 2 + 2 * varying, kMostFirstTrials))
      return std::nullopt;
    if (!is_rough && history().is_slow_to_start(4 + 4 * varying)) return std::nullopt;
    return is_rough ? Modelling::rough : Modelling::precise;
  }

  // A smaller model and a shorter search, since many guesses make up for rough ones.
  std::vector<Point> propose_batch(Memory& memory, Random& random, std::size_t count) const override {
    constexpr std::size_t kMostToClimb = 8;
    const auto ranked = histories().ranked();
    if (modelling_for(ranked) != Modelling::precise) return {};
    Fit& fit = memory[key_of(0, Modelling::precise)];
    const std::optional<Observations> known = learn(ranked, fit, Modelling::precise, kMostToFitTo);
    if (!known) return {};
    Surrogate surrogate(layout(), *known, recall(fit));
    surrogate.assume_busy(layout(), history(), static_cast<int>(count));
    std::vector<Point> points;
    for (std::size_t tries = 0; tries < count; ++tries) {
      Acquisition acquisition(layout(), history(), surrogate, random);
      const auto point =
          acquisition.best_for_early_stopping(kDraws / 4, tries < kMostToClimb ? 1 : 0).untried();
      if (point) surrogate.assume(layout(), points.emplace_back(*point));
    }
    return points;
  }

  std::optional<Point> propose(Memory& memory, Random& random) const override {
    const auto ranked = histories().ranked();
    const std::optional<Modelling> how = modelling_for(ranked);
    if (how != Modelling::precise) return how ? propose_tradeoff(ranked, memory, random) : std::nullopt;
    Fit& fit = memory[key_of(0, Modelling::precise)];
    const std::optional<Observations> known = learn(ranked, fit, Modelling::precise);
    if (!known) return std::nullopt;
    const Observations& observations = *known;
    Surrogate surrogate(layout(), observations, recall(fit));
    surrogate.assume_busy(layout(), history());
    Acquisition acquisition(layout(), history(), surrogate, random);
    if (!observations.all_final) return acquisition.best_for_early_stopping(kDraws / 2, 1).untried();
    Scored best = acquisition.best_near_leaders(kDraws, kClimbs);
    best = better(std::move(best), acquisition.best_anywhere(kDraws, kClimbs));

    // Expected improvement alone would polish the first valley for ever: no single trial elsewhere is likely
    // to beat it, though a descent there might.
    const auto gain = [&](const Scored& scored) { return std::exp(scored.score) / surrogate.spread(); };
    if (gain(best) < (random.uniform() < kShareOfOthers ? kNearlyMined : kMined)) {
      const std::vector<Rated> floors = valleys(layout(), surrogate, kMostValleys);
      for (std::size_t valley = 1; valley < floors.size(); ++valley) {
        acquisition.confine_to(floors[valley], kValleyRadius);
        const Scored local = acquisition.best_near_leaders(kDraws / 2, 1);
        if (gain(local) * static_cast<double>(layout().varying().size()) > kNotWorthIt) return local.point;
      }
    }
    return best.untried();
  }

  std::optional<Point> propose_tradeoff(const Entries& ranked, Memory& memory, Random& random) const {
    CriterionModels models(histories().size());
    for (std::size_t index = 0; index < models.size(); ++index) {
      const History& history = histories()[index];
      Entries own;
      for (const History::Entry* entry : ranked) {
        const History::Entry& same = *history.records().find(entry->first);
        if (same.second.has_loss()) own.push_back(&same);
      }
      // Ranks suit a skewed and noisy criterion, but would bend one that the values themselves show to be
      // exact.
      for (const Modelling how : {Modelling::rough, Modelling::rough_by_ranks}) {
        Fit& fit = memory[key_of(index, how)];
        const std::optional<Observations> observations = learn(own, fit, how);
        if (!observations || (how == Modelling::rough && !gp::Kernel(recall(fit)).is_exact())) continue;
        models[index].emplace(layout(), history, *observations, recall(fit));
        break;
      }
    }
    if (std::ranges::none_of(models, &std::optional<CriterionModel>::has_value)) return std::nullopt;
    return best_tradeoff(layout(), histories(), models, random);
  }

  /// Brings the fit up to date, and returns what to predict from; none if there is nothing to model.
  std::optional<Observations> learn(const Entries& ranked, Fit& fit, Modelling how,
                                    std::size_t most = kMostToPredictFrom) const {
    const std::int64_t last = history().last_iteration();
    Observations all = Observations::of(layout(), ranked, last, most, how);
    if (all.losses.size() == 0) return std::nullopt;
    std::int64_t losses = 0;
    for (const auto* entry : ranked) losses += static_cast<std::int64_t>(entry->second.losses());
    if (std::abs(losses - fit.losses) <= fit.losses / kRefitShare) return all;
    if (const auto some = Observations::of(layout(), ranked, last, kMostToFitTo, how);
        some.losses.size() > 0) {
      const gp::VectorXd fitted =
          gp::fit(some.sites, some.losses, fit.parameters.empty() ? gp::prior_mode(some.sites) : recall(fit));
      fit = {{fitted.begin(), fitted.end()}, losses};
    }
    return fit.parameters.empty() ? std::nullopt : std::optional(std::move(all));
  }
};

}  // namespace

std::unique_ptr<Searcher> make_bayes(const Space& space, std::uint64_t seed) {
  return std::make_unique<BayesSearcher>(space, seed);
}

}  // namespace ratchet::search
