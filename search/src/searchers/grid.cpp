#include <algorithm>
#include <set>

#include "searchers/searchers.hpp"
#include "space/layout.hpp"
#include "state/snapshot.hpp"

namespace ratchet::search {
namespace {

/// Walks the space in order, past the points that were tried. It remembers only those tried out of turn.
class GridSearcher final : public Searcher {
 public:
  explicit GridSearcher(const Space& space) : layout_(space), next_(layout_.origin()) {}

  std::optional<Config> suggest(TrialId trial) override {
    if (finished_) return std::nullopt;
    Point point = next_;
    std::int64_t unstarted_before = static_cast<std::int64_t>(trial) - started_;
    while (layout_.skip_forbidden(point)) {
      if (!ahead_.contains(hash_of(point)) && unstarted_before-- <= 0) return layout_.config(point);
      if (!layout_.advance(point)) break;
    }
    return std::nullopt;
  }

  void on_start(TrialId trial, const Config& config) override {
    started_ = std::max(started_, static_cast<std::int64_t>(trial) + 1);
    ahead_.insert(hash_of(layout_.point(config)));
    finished_ = finished_ || !layout_.skip_forbidden(next_);
    while (!finished_ && ahead_.erase(hash_of(next_)) > 0)
      finished_ = !layout_.advance(next_) || !layout_.skip_forbidden(next_);
  }

  bool learns() const override { return false; }

  std::string save() const override { return save_snapshot(label(), started_, finished_, next_, ahead_); }
  void load(std::string_view snapshot) override {
    load_snapshot(snapshot, label(), started_, finished_, next_, ahead_);
  }

 private:
  std::string label() const { return snapshot_label("grid", 1, layout_.fingerprint()); }

  Layout layout_;
  std::int64_t started_ = 0;
  bool finished_ = false;
  Point next_;
  std::set<std::uint64_t> ahead_;
};

}  // namespace

std::unique_ptr<Searcher> make_grid(const Space& space) { return std::make_unique<GridSearcher>(space); }

}  // namespace ratchet::search
