#include "searchers/searchers.hpp"
#include "space/layout.hpp"
#include "state/snapshot.hpp"

namespace ratchet::search {
namespace {

class RandomSearcher final : public Searcher {
 public:
  RandomSearcher(const Space& space, std::uint64_t seed) : layout_(space), seed_(seed) {}

  std::optional<Config> suggest(TrialId trial) override {
    Random random(seed_, Stream::random, static_cast<std::int64_t>(trial));
    return layout_.config(layout_.draw(random));
  }

  bool learns() const override { return false; }
  /// It has no state, but with an empty snapshot a restart would repeat all of its calls.
  std::string save() const override { return snapshot_label("stateless", 1); }
  void load(std::string_view snapshot) override { load_snapshot(snapshot, save()); }

 private:
  Layout layout_;
  std::uint64_t seed_;
};

}  // namespace

std::unique_ptr<Searcher> make_random(const Space& space, std::uint64_t seed) {
  return std::make_unique<RandomSearcher>(space, seed);
}

}  // namespace ratchet::search
