#include "searchers/learning.hpp"

#include "state/snapshot.hpp"

namespace ratchet::search {
namespace {

constexpr int kDraws = 256;

}  // namespace

LearningSearcher::LearningSearcher(std::string_view kind, const Space& space, std::uint64_t seed)
    : layout_(space),
      seed_(seed),
      label_(snapshot_label(kind, 2, layout_.fingerprint())),
      sequence_(layout_.varying().size(), seed) {}

std::optional<Config> LearningSearcher::suggest(TrialId trial) {
  Random random = random_for(static_cast<std::int64_t>(trial));
  std::optional<Point> point = propose(memory_, random);
  if (!point) point = any_untried(trial, random);
  return point ? std::optional(layout_.config(*point)) : std::nullopt;
}

std::optional<Point> LearningSearcher::any_untried(TrialId trial, Random& random) {
  Point point = layout_.from_units(sequence_.at(static_cast<std::int64_t>(trial)));
  for (int draw = 0; draw < kDraws; ++draw) {
    if (!history_.tried(point)) return point;
    point = layout_.draw(random);
  }
  // Nearly all of the space is used. This walk ends within one step more than there are trials.
  point = layout_.origin();
  while (history_.tried(point)) {
    if (!layout_.advance(point)) return std::nullopt;
  }
  for (const std::size_t index : layout_.varying()) {
    if (layout_.axis(index).continuous()) point[index] = kAbsent;
  }
  layout_.settle(point, random);
  return point;
}

void LearningSearcher::on_start(TrialId trial, const Config& config) {
  const Point point = layout_.point(config);
  history_.start(trial, point, layout_.whole(point));
}

std::string LearningSearcher::save() const { return save_snapshot(label_, history_, memory_); }

void LearningSearcher::load(std::string_view snapshot) { load_snapshot(snapshot, label_, history_, memory_); }

}  // namespace ratchet::search
