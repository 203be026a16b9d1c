#include <algorithm>
#include <cmath>

#include "gp/fit.hpp"
#include "model/acquisition.hpp"
#include "model/adviser.hpp"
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
// is given up.
constexpr double kNearlyMined = 1e-2;
constexpr double kMined = 3e-4;
constexpr double kNotWorthIt = 2e-3;
constexpr double kShareOfOthers = 0.7;
constexpr double kValleyRadius = 0.2;
constexpr std::size_t kMostValleys = 4;

/// A Gaussian process over configs and rungs, and the config with the highest expected improvement.
class BayesSearcher final : public LearningSearcher {
 public:
  BayesSearcher(const Space& space, std::uint64_t seed) : LearningSearcher("bayes", space, seed) {}

  std::optional<Advice> advise(const std::vector<std::int64_t>& rungs) const override {
    if (memory().parameters.empty() || rungs.size() < 2) return std::nullopt;
    const auto ranked = history().ranked();
    const auto observations = Observations::of(layout(), ranked, rungs.back(), kMostToPredictFrom);
    if (observations.losses.size() == 0) return std::nullopt;
    const gp::VectorXd hyperparameters = recall(memory());
    Random random = random_for(-1 - observations.losses.size());
    return Advice{first_telling_rung(gp::Kernel(hyperparameters), rungs),
                  worth_resuming(layout(), history(), observations, {layout(), observations, hyperparameters},
                                 rungs, random)};
  }

 private:
  static gp::VectorXd recall(const Memory& memory) {
    return gp::VectorXd::Map(memory.parameters.data(), std::ssize(memory.parameters));
  }

  std::optional<Point> propose(Memory& memory, Random& random) const override {
    const auto ranked = history().ranked();
    if (ranked.size() < std::min(2 + 2 * layout().varying().size(), kMostFirstTrials)) return std::nullopt;
    const auto observations =
        Observations::of(layout(), ranked, history().last_iteration(), kMostToPredictFrom);
    if (observations.losses.size() == 0) return std::nullopt;
    refit(ranked, memory);
    if (memory.parameters.empty()) return std::nullopt;
    Surrogate surrogate(layout(), observations, recall(memory));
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
        if (gain(local) > kNotWorthIt) return local.point;
      }
    }
    return best.untried();
  }

  void refit(const std::vector<const History::Entry*>& ranked, Memory& memory) const {
    std::int64_t losses = 0;
    for (const auto* entry : ranked) losses += static_cast<std::int64_t>(entry->second.losses());
    if (std::abs(losses - memory.losses) <= memory.losses / kRefitShare) return;
    const auto observations = Observations::of(layout(), ranked, history().last_iteration(), kMostToFitTo);
    if (observations.losses.size() == 0) return;
    const bool cold = memory.parameters.empty();
    const gp::VectorXd fitted = gp::fit(observations.sites, observations.losses,
                                        cold ? gp::prior_mode(observations.sites) : recall(memory));
    memory = {{fitted.begin(), fitted.end()}, losses};
  }
};

}  // namespace

std::unique_ptr<Searcher> make_bayes(const Space& space, std::uint64_t seed) {
  return std::make_unique<BayesSearcher>(space, seed);
}

}  // namespace ratchet::search
