#include <algorithm>

#include "gp/fit.hpp"
#include "model/acquisition.hpp"
#include "model/adviser.hpp"
#include "searchers/learning.hpp"
#include "searchers/searchers.hpp"

namespace ratchet::search {
namespace {

// The cost of a suggestion is cubic in these.
constexpr std::size_t kMostToPredictFrom = 640;
constexpr std::size_t kMostToFitTo = 256;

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
    if (ranked.size() < std::min<std::size_t>(4 + layout().varying().size(), 24)) return std::nullopt;
    const auto observations =
        Observations::of(layout(), ranked, history().last_iteration(), kMostToPredictFrom);
    if (observations.losses.size() == 0) return std::nullopt;
    refit(ranked, memory);
    if (memory.parameters.empty()) return std::nullopt;
    Surrogate surrogate(layout(), observations, recall(memory));
    surrogate.assume_busy(layout(), history());
    return most_promising(layout(), history(), surrogate, {256, 2}, random);
  }

  /// Hyperparameters move slowly, so they are fitted again only when the data have grown by some share.
  void refit(const std::vector<const History::Entry*>& ranked, Memory& memory) const {
    std::int64_t losses = 0;
    for (const auto* entry : ranked)
      losses += std::ssize(entry->second.samples) + (entry->second.final_loss ? 1 : 0);
    if (std::abs(losses - memory.losses) <= memory.losses / 16) return;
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
