#include "searchers/searchers.hpp"
#include "searchers/stateless.hpp"
#include "space/layout.hpp"

namespace ratchet::search {
namespace {

class RandomSearcher final : public StatelessSearcher {
 public:
  RandomSearcher(const Space& space, std::uint64_t seed) : layout_(space), seed_(seed) {}

  std::optional<Config> suggest(TrialId trial) override {
    Random random(seed_, Stream::random, static_cast<std::int64_t>(trial));
    return layout_.config(layout_.draw(random));
  }

 private:
  Layout layout_;
  std::uint64_t seed_;
};

}  // namespace

std::unique_ptr<Searcher> make_random(const Space& space, std::uint64_t seed) {
  return std::make_unique<RandomSearcher>(space, seed);
}

}  // namespace ratchet::search
