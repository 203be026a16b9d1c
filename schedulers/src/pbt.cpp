#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "perturb.hpp"
#include "schedulers.hpp"
#include "split.hpp"
#include "state/snapshot.hpp"

namespace ratchet::schedulers {
namespace {

using search::Point;
using Action = Decision::Action;
using Ranked = std::pair<double, TrialId>;

constexpr std::int64_t kDefaultPopulation = 8;
/// Bounds the cost of a decision in a huge population.
constexpr std::size_t kMostParents = 64;

struct Member {
  Point point;
  std::int64_t rung = 0;  ///< the last at which it was judged; rung r is at r intervals
  double loss = 0;        ///< there
  Action action = Action::proceed;
  TrialId parent{};  ///< of the clone that replaces it
  bool ended = false;

  static void fields(auto& self, auto& archive) {
    archive(self.point, self.rung, self.loss, self.action, self.parent, self.ended);
  }
};

struct Rung {
  Split losses;              ///< those above the cut are replaced
  std::set<Ranked> leaders;  ///< kMostParents at most

  static void fields(auto& self, auto& archive) { archive(self.losses, self.leaders); }
};

/// Population-based training. Every trial pauses at every rung, so it has a checkpoint there to be cloned
/// from, and a population can share fewer workers. Trials are compared at the same rung only. The best are
/// resumed first, so that the worst meet a full rung.
class Pbt final : public Scheduler {
 public:
  Pbt(const SchedulerOptions& options, const Space& space, std::uint64_t seed)
      : options_(options), layout_(space), seed_(seed) {}

  void on_start(TrialId trial, const Config& config) override {
    members_[trial].point = layout_.point(config);
    ++founders_;
  }

  void on_clone(TrialId trial, TrialId /*parent*/, std::int64_t iteration) override {
    // A clone that starts behind the trial it replaces is judged only past it, or cloning might never end.
    members_[trial].rung = std::max(iteration / options_.perturbation_interval, last_cloned_rung_);
    --founders_;
  }

  std::int64_t next_decision(TrialId trial, std::int64_t iteration) const override {
    const auto found = members_.find(trial);
    const Member& member = found == members_.end() ? newcomer_ : found->second;
    const std::int64_t standing = member.action == Action::proceed ? member.rung + 1 : member.rung;
    const std::int64_t rung = std::min(standing, iteration / options_.perturbation_interval + 1);
    const std::int64_t next = rung * options_.perturbation_interval;
    return next < options_.max_t.value_or(kNever) ? next : kNever;
  }

  Decision on_report(const Report& report) override {
    Member& member = members_.at(report.trial);
    const std::int64_t rung = report.iteration / options_.perturbation_interval;
    if (rung < member.rung || report.iteration >= options_.max_t.value_or(kNever)) return {};
    if (rung > member.rung && member.action == Action::proceed) judge(report, rung, member);
    if (member.action != Action::clone) return {member.action};
    search::Random random = random_for(report.trial);
    random.bits();  // chose the parent
    const Point point =
        perturb(layout_, members_.at(member.parent).point, options_.resample_probability, random);
    return {Action::clone, member.parent, layout_.config(point)};
  }

  void on_overruled(TrialId trial, Action /*answer*/) override {
    members_.at(trial).action = Action::proceed;
  }

  void on_pause(TrialId trial) override { paused_.insert(place_of(trial)); }

  std::optional<TrialId> paused_to_resume() const override {
    return founders_ < options_.population.value_or(kDefaultPopulation) ? std::nullopt : paused_to_finish();
  }

  std::optional<TrialId> paused_to_finish() const override {
    return paused_.empty() ? std::nullopt : std::optional(paused_.begin()->second.second);
  }

  void on_resume(TrialId trial) override {
    paused_.erase(place_of(trial));
    members_.at(trial).action = Action::proceed;
  }

  void on_rollback(TrialId trial, std::int64_t /*iteration*/) override {
    paused_.erase(place_of(trial));
    members_.at(trial).ended = false;
  }

  void on_end(const Outcome& outcome) override {
    paused_.erase(place_of(outcome.trial));
    members_.at(outcome.trial).ended = true;
  }

  std::string save() const override {
    return search::save_snapshot(label(), members_, rungs_, paused_, founders_, last_cloned_rung_);
  }
  void load(std::string_view snapshot) override {
    search::load_snapshot(snapshot, label(), members_, rungs_, paused_, founders_, last_cloned_rung_);
  }

 private:
  using Place = std::pair<std::int64_t, Ranked>;

  Place place_of(TrialId trial) const {
    const Member& member = members_.at(trial);
    return {member.rung, {member.loss, trial}};
  }

  search::Random random_for(TrialId trial) const {
    return {seed_, search::Stream::population, static_cast<std::int64_t>(trial)};
  }

  void judge(const Report& report, std::int64_t number, Member& member) {
    Rung& rung = rungs_[number];
    const std::size_t count = rung.losses.size() + 1;
    const std::size_t share = std::min(
        static_cast<std::size_t>(std::lround(static_cast<double>(count) * options_.quantile_fraction)),
        count / 2);
    rung.losses.add(report.loss, count - share);
    member.rung = number;
    member.loss = report.loss;
    member.action = Action::pause;
    if (report.loss > rung.losses.last_lower() || !std::isfinite(report.loss)) {
      const std::vector<TrialId> parents = parents_in(rung, std::max<std::size_t>(share, 1), report.loss);
      if (!parents.empty()) {
        member.action = Action::clone;
        member.parent = parents[random_for(report.trial).below(parents.size())];
        last_cloned_rung_ = number;
        return;
      }
    }
    rung.leaders.emplace(report.loss, report.trial);
    if (rung.leaders.size() > kMostParents) rung.leaders.erase(std::prev(rung.leaders.end()));
  }

  /// The best `count` of the rung that are better than `loss` and still training.
  std::vector<TrialId> parents_in(const Rung& rung, std::size_t count, double loss) const {
    std::vector<TrialId> parents;
    for (const auto& [other, trial] : rung.leaders) {
      if (other >= loss || parents.size() == count) break;
      const Member& member = members_.at(trial);
      if (!member.ended && member.action != Action::clone) parents.push_back(trial);
    }
    return parents;
  }

  std::string label() const {
    return search::snapshot_label("pbt", 1, layout_.fingerprint(), seed_, options_.perturbation_interval,
                                  options_.quantile_fraction, options_.resample_probability);
  }

  SchedulerOptions options_;
  search::Layout layout_;
  std::uint64_t seed_;
  Member newcomer_;
  std::map<TrialId, Member> members_;
  std::map<std::int64_t, Rung> rungs_;
  std::set<Place> paused_;
  std::int64_t founders_ = 0;  ///< trials that are not clones
  std::int64_t last_cloned_rung_ = 0;
};

}  // namespace

std::unique_ptr<Scheduler> make_pbt(const SchedulerOptions& options, const Space& space, std::uint64_t seed) {
  return std::make_unique<Pbt>(options, space, seed);
}

}  // namespace ratchet::schedulers
