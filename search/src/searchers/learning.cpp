#include "searchers/learning.hpp"

#include <algorithm>

#include "model/features.hpp"
#include "state/snapshot.hpp"

namespace ratchet::search {
namespace {

constexpr int kDraws = 256;
constexpr std::size_t kManyTrials = 32;
constexpr std::size_t kLargestBatch = 64;

}  // namespace

LearningSearcher::LearningSearcher(std::string_view kind, const Space& space, std::uint64_t seed)
    : layout_(space),
      seed_(seed),
      label_(snapshot_label(kind, 5, layout_.fingerprint())),
      sequence_(layout_.varying().size(), seed) {}

std::optional<Config> LearningSearcher::suggest(TrialId trial) {
  Random random = random_for(static_cast<std::int64_t>(trial));
  Random for_guide(seed_, Stream::guide, static_cast<std::int64_t>(trial));
  std::optional<Point> point = guide_.propose(layout_, history_, for_guide);
  if (!point) point = from_batch(random);
  if (!point) point = propose(memory_, random);
  if (!point) point = any_untried(trial, random);
  return point ? std::optional(layout_.config(*point)) : std::nullopt;
}

// While a batch is used up, only an eighth as many trials start as are running anyway.
std::optional<Point> LearningSearcher::from_batch(Random& random) {
  std::erase_if(batch_, [&](const Point& point) { return history().tried(point); });
  if (batch_.empty()) {
    const auto busy = static_cast<std::size_t>(
        std::ranges::count_if(history().records(), [](const auto& entry) { return entry.second.busy(); }));
    if (busy < kManyTrials) return std::nullopt;
    batch_ = propose_batch(memory_, random, std::min(busy / 8, kLargestBatch));
    std::ranges::reverse(batch_);
  }
  return batch_.empty() ? std::nullopt : std::optional(batch_.back());
}

std::optional<Point> LearningSearcher::any_untried(TrialId trial, Random& random) {
  Point point = layout_.from_units(sequence_.at(static_cast<std::int64_t>(trial) - repeats_));
  for (int draw = 0; draw < kDraws; ++draw) {
    if (!history().tried(point) && layout_.allows(point)) return point;
    point = layout_.draw(random);
  }
  // Nearly all of the space is used, so it is walked.
  point = layout_.origin();
  do {
    if (history().tried(point)) continue;
    Point drawn = point;
    for (const std::size_t index : layout_.varying()) {
      if (layout_.axis(index).continuous()) drawn[index] = kAbsent;
    }
    layout_.settle(drawn, random);
    if (layout_.allows(drawn)) return drawn;
  } while (layout_.advance(point));
  return std::nullopt;
}

void LearningSearcher::on_start(TrialId trial, const Config& config) {
  const Point point = layout_.point(config);
  // A model has no feature for a parameter with one value, so it cannot place a trial that had another.
  const auto differs = [&](std::size_t index) {
    return layout_.axis(index).fixed() && absent(point[index]) && config.contains(layout_.name(index));
  };
  Random random(seed_, Stream::outside, static_cast<std::int64_t>(trial));
  history_.start(trial, point,
                 std::ranges::any_of(layout_.order(), differs)
                     ? std::nullopt
                     : std::optional(record_of(layout_, config, random)));
}

void LearningSearcher::observe(const Observation& observation) {
  observation.own ? Searcher::observe(observation) : guide_.add(layout_, observation);
}

std::string LearningSearcher::save() const {
  return save_snapshot(label_, history_, memory_, batch_, repeats_);
}

void LearningSearcher::load(std::string_view snapshot) {
  load_snapshot(snapshot, label_, history_, memory_, batch_, repeats_);
}

}  // namespace ratchet::search
