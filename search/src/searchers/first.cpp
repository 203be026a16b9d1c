#include <algorithm>

#include "searchers/searchers.hpp"
#include "space/partial.hpp"
#include "state/snapshot.hpp"

namespace ratchet::search {
namespace {

/// How often to draw the missing values again, when they made a config that is already in the list.
constexpr int kRedraws = 32;

class FirstSearcher final : public Searcher {
 public:
  FirstSearcher(const std::vector<Config>& first, const Space& space, std::uint64_t seed,
                std::unique_ptr<Searcher> rest)
      : layout_(space), rest_(std::move(rest)) {
    std::vector<std::uint64_t> hashes;
    for (const Config& config : first) {
      Random random(seed, Stream::first, std::ssize(waiting_));
      Point point = complete(layout_, layout_.point(config), random);
      for (int i = 0; i < kRedraws && std::ranges::count(hashes, hash_of(point)) > 0; ++i) {
        point = complete(layout_, layout_.point(config), random);
      }
      hashes.push_back(hash_of(point));
      waiting_.push_back(std::move(point));
    }
    label_ = snapshot_label("first", 1, layout_.fingerprint(), hashes);
  }

  std::optional<Config> suggest(TrialId trial) override {
    const std::int64_t place = std::max<std::int64_t>(static_cast<std::int64_t>(trial) - started_, 0);
    if (place >= std::ssize(waiting_)) return rest_->suggest(trial);
    return layout_.config(waiting_[static_cast<std::size_t>(place)]);
  }

  void on_start(TrialId trial, const Config& config) override {
    started_ = std::max(started_, static_cast<std::int64_t>(trial) + 1);
    const auto found = std::ranges::find(waiting_, hash_of(layout_.point(config)), hash_of);
    if (found != waiting_.end()) waiting_.erase(found);
    rest_->on_start(trial, config);
  }

  void on_report(const Report& report) override { rest_->on_report(report); }
  void on_rollback(TrialId trial, std::int64_t iteration) override { rest_->on_rollback(trial, iteration); }
  void on_end(const Outcome& outcome) override { rest_->on_end(outcome); }
  void on_pause(TrialId trial) override { rest_->on_pause(trial); }
  void on_resume(TrialId trial) override { rest_->on_resume(trial); }
  std::optional<Advice> advise(const std::vector<std::int64_t>& rungs) const override {
    return rest_->advise(rungs);
  }
  bool learns() const override { return rest_->learns(); }

  std::string save() const override { return save_snapshot(label_, started_, waiting_, rest_->save()); }
  void load(std::string_view snapshot) override {
    std::string inner;
    load_snapshot(snapshot, label_, started_, waiting_, inner);
    rest_->load(inner);
  }

 private:
  Layout layout_;
  std::unique_ptr<Searcher> rest_;
  std::string label_;
  std::int64_t started_ = 0;
  std::vector<Point> waiting_;
};

}  // namespace

std::unique_ptr<Searcher> with_first(const std::vector<Config>& first, const Space& space, std::uint64_t seed,
                                     std::unique_ptr<Searcher> rest) {
  return std::make_unique<FirstSearcher>(first, space, seed, std::move(rest));
}

}  // namespace ratchet::search
