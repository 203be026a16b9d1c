#include "searchers/searchers.hpp"
#include "space/layout.hpp"
#include "space/sobol_sequence.hpp"
#include "state/snapshot.hpp"

namespace ratchet::search {
namespace {

class SobolSearcher final : public Searcher {
 public:
  SobolSearcher(const Space& space, std::uint64_t seed)
      : layout_(space), seed_(seed), sequence_(layout_.varying().size(), seed) {}

  std::optional<Config> suggest(TrialId trial) override {
    const std::int64_t index = static_cast<std::int64_t>(trial) - repeats_;
    const Point point = layout_.from_units(sequence_.at(index));
    Random random(seed_, Stream::random, index);
    return layout_.config(layout_.allows(point) ? point : layout_.draw(random));
  }

  /// A repeat takes no point, since every second or fourth point alone would not be evenly spread.
  void on_repeat(TrialId /*trial*/, TrialId /*first*/) override { ++repeats_; }

  bool learns() const override { return false; }
  std::string save() const override { return save_snapshot(snapshot_label("sobol", 1), repeats_); }
  void load(std::string_view snapshot) override {
    load_snapshot(snapshot, snapshot_label("sobol", 1), repeats_);
  }

 private:
  Layout layout_;
  std::uint64_t seed_;
  SobolSequence sequence_;
  std::int64_t repeats_ = 0;
};

}  // namespace

std::unique_ptr<Searcher> make_sobol(const Space& space, std::uint64_t seed) {
  return std::make_unique<SobolSearcher>(space, seed);
}

}  // namespace ratchet::search
