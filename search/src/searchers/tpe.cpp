#include <algorithm>
#include <limits>

#include "model/parzen.hpp"
#include "searchers/learning.hpp"
#include "searchers/searchers.hpp"

namespace ratchet::search {
namespace {

constexpr std::size_t kFirstTrials = 10;
constexpr std::size_t kMostGood = 25;
constexpr int kCandidates = 24;
constexpr int kMostDraws = 20'000;

/// The tree-structured Parzen estimator: of some draws near the best trials, the one that is most like them
/// and least like the others.
class TpeSearcher final : public LearningSearcher {
 public:
  TpeSearcher(const Space& space, std::uint64_t seed) : LearningSearcher("tpe", space, seed) {}

 private:
  std::optional<Point> propose(Memory& /*memory*/, Random& random) const override {
    const auto ranked = histories().ranked();
    if (ranked.size() < kFirstTrials) return std::nullopt;
    const std::size_t most_good = std::min((ranked.size() + 6) / 7, kMostGood);
    std::vector<const Point*> good;
    std::vector<const Point*> bad;
    for (const auto* entry : ranked) {
      (good.size() < most_good && std::isfinite(entry->second.loss()) ? good : bad)
          .push_back(&entry->second.point);
    }
    // A trial without a loss yet counts as bad, so that the next is sent elsewhere.
    for (const auto& [trial, record] : history().records()) {
      if (record.busy() && !record.has_loss()) bad.push_back(&record.point);
    }
    const Parzen like_good(layout(), good, Parzen::Weights::by_rank, ranked.size());
    const Parzen like_bad(layout(), bad, Parzen::Weights::equal, ranked.size());
    std::optional<Point> best;
    double highest = -std::numeric_limits<double>::infinity();
    for (int allowed = 0, draws = 0; allowed < kCandidates && draws < kMostDraws; ++draws) {
      Point point = like_good.draw(random);
      if (!layout().allows(point)) continue;
      ++allowed;
      if (history().tried(point)) continue;
      const double score = like_good.log_density(point) - like_bad.log_density(point);
      if (score <= highest) continue;
      highest = score;
      best = std::move(point);
    }
    return best;
  }
};

}  // namespace

std::unique_ptr<Searcher> make_tpe(const Space& space, std::uint64_t seed) {
  return std::make_unique<TpeSearcher>(space, seed);
}

}  // namespace ratchet::search
