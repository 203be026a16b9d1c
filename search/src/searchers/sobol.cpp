#include "searchers/searchers.hpp"
#include "searchers/stateless.hpp"
#include "space/layout.hpp"
#include "space/sobol_sequence.hpp"

namespace ratchet::search {
namespace {

class SobolSearcher final : public StatelessSearcher {
 public:
  SobolSearcher(const Space& space, std::uint64_t seed)
      : layout_(space), sequence_(layout_.varying().size(), seed) {}

  std::optional<Config> suggest(TrialId trial) override {
    return layout_.config(layout_.from_units(sequence_.at(static_cast<std::int64_t>(trial))));
  }

 private:
  Layout layout_;
  SobolSequence sequence_;
};

}  // namespace

std::unique_ptr<Searcher> make_sobol(const Space& space, std::uint64_t seed) {
  return std::make_unique<SobolSearcher>(space, seed);
}

}  // namespace ratchet::search
