#include <algorithm>
#include <set>

#include "searchers/searchers.hpp"
#include "space/partial.hpp"
#include "state/snapshot.hpp"

namespace ratchet::search {
namespace {

/// How often to draw the missing values again, when they made a config that is already taken.
constexpr int kRedraws = 32;

/// Suggests each entry of `first` once, with the values that it leaves out drawn from the seed.
///
/// A trial uses up the entry whose turn it is if it has the values that the entry gives, whatever its others
/// are. So a restart does not depend on drawing the same missing values as the run that made the trial.
class FirstSearcher final : public Searcher {
 public:
  FirstSearcher(const std::vector<Config>& first, const Space& space, std::uint64_t seed,
                std::unique_ptr<Searcher> rest)
      : layout_(space), seed_(seed), rest_(std::move(rest)) {
    std::vector<std::uint64_t> hashes;
    for (const Config& config : first) {
      waiting_.push_back(std::ssize(entries_));
      hashes.push_back(hash_of(entries_.emplace_back(layout_.point(config))));
    }
    label_ = snapshot_label("first", 2, layout_.fingerprint(), seed, hashes);
  }

  std::optional<Config> suggest(TrialId trial) override {
    const std::size_t turn = turn_of(trial);
    if (turn >= waiting_.size()) return rest_->suggest(trial);
    return layout_.config(upcoming(turn + 1).back());
  }

  void on_start(TrialId trial, const Config& config) override {
    if (!waiting_.empty()) {
      const Point point = layout_.point(config);
      const std::size_t used = entry_used_by(point, turn_of(trial));
      if (used < waiting_.size()) waiting_.erase(waiting_.begin() + static_cast<std::ptrdiff_t>(used));
      tried_.insert(hash_of(point));
    }
    started_ = std::max(started_, static_cast<std::int64_t>(trial) + 1);
    rest_->on_start(trial, config);
  }

  void observe(const Observation& observation) override {
    observation.own ? Searcher::observe(observation) : rest_->observe(observation);
  }

  void on_repeat(TrialId trial, TrialId first) override { rest_->on_repeat(trial, first); }
  void on_report(const Report& report) override { rest_->on_report(report); }
  void on_rollback(TrialId trial, std::int64_t iteration) override { rest_->on_rollback(trial, iteration); }
  void on_end(const Outcome& outcome) override { rest_->on_end(outcome); }
  void on_pause(TrialId trial) override { rest_->on_pause(trial); }
  void on_resume(TrialId trial) override { rest_->on_resume(trial); }
  std::optional<Advice> advise(const std::vector<std::int64_t>& rungs) const override {
    return rest_->advise(rungs);
  }
  bool learns() const override { return rest_->learns(); }

  std::string save() const override {
    return save_snapshot(label_, started_, waiting_, tried_, rest_->save());
  }
  void load(std::string_view snapshot) override {
    std::string inner;
    load_snapshot(snapshot, label_, started_, waiting_, tried_, inner);
    rest_->load(inner);
  }

 private:
  /// The place in `waiting_` that falls to the trial, if the trials before it take those before.
  std::size_t turn_of(TrialId trial) const {
    return static_cast<std::size_t>(std::max<std::int64_t>(static_cast<std::int64_t>(trial) - started_, 0));
  }

  const Point& waiting_entry(std::size_t place) const {
    return entries_.at(static_cast<std::size_t>(waiting_[place]));
  }

  /// The first `count` waiting entries, completed so that they differ from each other and from what was
  /// tried.
  std::vector<Point> upcoming(std::size_t count) const {
    std::vector<Point> points;
    std::set<std::uint64_t> planned;
    const auto is_taken = [&](std::uint64_t hash) { return tried_.contains(hash) || planned.contains(hash); };
    for (std::size_t place = 0; place < count; ++place) {
      Random random(seed_, Stream::first, waiting_[place]);
      Point point = complete(layout_, waiting_entry(place), random);
      for (int i = 0; i < kRedraws && (is_taken(hash_of(point)) || !layout_.allows(point)); ++i)
        point = complete(layout_, waiting_entry(place), random);
      planned.insert(hash_of(point));
      points.push_back(std::move(point));
    }
    return points;
  }

  /// The place in `waiting_` of the entry that a trial with this point uses up; past the end if there is
  /// none.
  std::size_t entry_used_by(const Point& point, std::size_t turn) const {
    if (turn < waiting_.size() && layout_.whole(point) && extends(point, waiting_entry(turn))) return turn;
    const std::vector<Point> points = upcoming(waiting_.size());
    return static_cast<std::size_t>(std::ranges::find(points, hash_of(point), hash_of) - points.begin());
  }

  Layout layout_;
  std::uint64_t seed_;
  std::unique_ptr<Searcher> rest_;
  std::vector<Point> entries_;  ///< partial
  std::string label_;
  std::int64_t started_ = 0;
  std::vector<std::int64_t> waiting_;  ///< indexes into `entries_`
  std::set<std::uint64_t> tried_;      ///< hashes of the points that started while entries were waiting
};

}  // namespace

std::unique_ptr<Searcher> with_first(const std::vector<Config>& first, const Space& space, std::uint64_t seed,
                                     std::unique_ptr<Searcher> rest) {
  return std::make_unique<FirstSearcher>(first, space, seed, std::move(rest));
}

}  // namespace ratchet::search
