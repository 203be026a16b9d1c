#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <set>

#include "model/fronts.hpp"
#include "perturb.hpp"
#include "schedulers.hpp"
#include "state/snapshot.hpp"

namespace ratchet::schedulers {
namespace {

using search::Point;
using Action = Decision::Action;
/// A paused trial's rung, its loss there, and its id. The one that is furthest behind and best comes first.
using Place = std::pair<std::int64_t, std::pair<double, TrialId>>;

constexpr std::int64_t kDefaultPopulation = 8;

TrialId trial_at(const Place& place) { return place.second.second; }
double loss_at(const Place& place) { return place.second.first; }

struct Member {
  Point point;
  std::size_t population = 0;
  std::int64_t rung = 0;  ///< the last at which it was judged; rung r is at r intervals
  double loss = 0;        ///< there
  bool must_pause = false;
  bool ended = false;
  std::optional<search::Merit> merit;  ///< at that rung, if it has criteria

  static void fields(auto& self, auto& archive) {
    archive(self.point, self.population, self.rung, self.loss, self.must_pause, self.ended, self.merit);
  }
};

struct Population {
  std::int64_t founders = 0;
  std::int64_t alive = 0;
  std::int64_t clones_owed = 0;
  std::set<Place> waiting;   ///< paused, and not compared yet
  std::set<Place> released;  ///< paused, and free to go on

  bool is_gathered() const { return alive > 0 && std::ssize(waiting) == alive && clones_owed == 0; }

  /// Those that wait at the lowest rung, the best first.
  std::vector<Place> round() const {
    const auto is_ahead = [&](const Place& place) { return place.first != waiting.begin()->first; };
    return {waiting.begin(), std::ranges::find_if(waiting, is_ahead)};
  }

  void release_round() {
    for (const Place& place : round()) released.insert(waiting.extract(place));
  }

  static void fields(auto& self, auto& archive) {
    archive(self.founders, self.alive, self.clones_owed, self.waiting, self.released);
  }
};

/// Population-based training. Every trial pauses at every rung, and waits there until its whole population
/// has arrived. So the order of arrival does not matter, and a parent's newest checkpoint is the one by which
/// it was judged. Trials form populations in the order in which they start.
class Pbt final : public Scheduler {
 public:
  Pbt(const SchedulerOptions& options, const Space& space, std::uint64_t seed)
      : options_(options),
        size_(options.population.value_or(kDefaultPopulation)),
        layout_(space),
        seed_(seed) {}

  void on_start(TrialId trial, const Config& config) override {
    if (populations_.empty() || populations_.back().founders >= size_) populations_.emplace_back();
    members_[trial] = {layout_.point(config), populations_.size() - 1};
    change(trial, [](Population& population) {
      ++population.founders;
      ++population.alive;
    });
  }

  void on_clone(TrialId trial, TrialId parent, std::int64_t iteration) override {
    change(trial, [](Population& population) {
      --population.founders;
      --population.alive;
    });
    Member& clone = members_.at(trial);
    clone.population = members_.at(parent).population;
    // A clone that starts behind its parent is judged only past it, or cloning might never end.
    clone.rung = std::max(iteration / options_.perturbation_interval, members_.at(parent).rung);
    change(trial, [](Population& population) {
      ++population.alive;
      population.clones_owed = std::max<std::int64_t>(population.clones_owed - 1, 0);
    });
  }

  std::int64_t next_decision(TrialId trial, std::int64_t iteration) const override {
    const auto found = members_.find(trial);
    const Member& member = found == members_.end() ? newcomer_ : found->second;
    const std::int64_t standing = member.must_pause ? member.rung : member.rung + 1;
    const std::int64_t rung = std::min(standing, iteration / options_.perturbation_interval + 1);
    const std::int64_t next = rung * options_.perturbation_interval;
    return next < options_.max_t.value_or(kNever) ? next : kNever;
  }

  Decision on_report(const Report& report) override {
    Member& member = members_.at(report.trial);
    const std::int64_t rung = report.iteration / options_.perturbation_interval;
    if (rung < member.rung || report.iteration >= options_.max_t.value_or(kNever)) return {};
    if (rung > member.rung) member.must_pause = true;
    if (!member.must_pause) return {};
    // After a rollback this result takes the place of the first, whose weights are gone.
    member.rung = rung;
    member.loss = report.loss;
    if (!report.criteria.empty()) member.merit = search::Merit::of(report.loss, report.criteria);
    return {Action::pause};
  }

  void on_pause(TrialId trial) override {
    change(trial, [&](Population& population) { population.waiting.insert(place_of(trial)); });
  }

  std::vector<Replacement> paused_to_replace(bool no_more_trials) const override {
    for (const std::size_t index : gathered_) {
      if (!no_more_trials && populations_[index].founders < size_) continue;
      if (auto replacements = replacements_in(populations_[index]); !replacements.empty())
        return replacements;
    }
    return {};
  }

  std::optional<TrialId> paused_to_resume() const override { return next_to_go_on(false); }
  std::optional<TrialId> paused_to_finish() const override { return next_to_go_on(true); }

  void on_resume(TrialId trial) override {
    unpause(trial, true);
    members_.at(trial).must_pause = false;
  }

  void on_rollback(TrialId trial, std::int64_t /*iteration*/) override {
    unpause(trial, false);
    if (std::exchange(members_.at(trial).ended, false))
      change(trial, [](Population& population) { ++population.alive; });
  }

  void on_end(const Outcome& outcome) override {
    const bool is_stopped = outcome.ending == Ending::early_stopped;
    const bool is_replaced = unpause(outcome.trial, is_stopped) && is_stopped;
    if (std::exchange(members_.at(outcome.trial).ended, true)) return;
    change(outcome.trial, [&](Population& population) {
      --population.alive;
      population.clones_owed += is_replaced ? 1 : 0;
    });
  }

  std::string save() const override {
    return search::save_snapshot(label(), members_, populations_, gathered_, moving_);
  }

  void load(std::string_view snapshot) override {
    search::load_snapshot(snapshot, label(), members_, populations_, gathered_, moving_);
  }

 private:
  Place place_of(TrialId trial) const {
    const Member& member = members_.at(trial);
    return {member.rung, {member.loss, trial}};
  }

  /// Changes the trial's population, and keeps the lists of populations right.
  void change(TrialId trial, const std::function<void(Population&)>& apply) {
    const std::size_t index = members_.at(trial).population;
    Population& population = populations_[index];
    apply(population);
    gathered_.erase(index);
    moving_.erase(index);
    if (population.is_gathered()) gathered_.insert(index);
    if (!population.released.empty() && population.clones_owed == 0) moving_.insert(index);
  }

  /// Returns whether it was paused. If it `ends_round`, those with which it was compared may go on.
  bool unpause(TrialId trial, bool ends_round) {
    bool was_paused = false;
    change(trial, [&](Population& population) {
      if (ends_round && population.is_gathered()) population.release_round();
      was_paused = population.waiting.erase(place_of(trial)) + population.released.erase(place_of(trial)) > 0;
    });
    return was_paused;
  }

  std::optional<TrialId> next_to_go_on(bool no_more_trials) const {
    if (!moving_.empty()) return trial_at(*populations_[*moving_.begin()].released.begin());
    for (const std::size_t index : gathered_) {
      const Population& population = populations_[index];
      if ((no_more_trials || population.founders >= size_) && replacements_in(population).empty())
        return trial_at(*population.waiting.begin());
    }
    return std::nullopt;
  }

  /// With criteria, a trial's place by fronts stands for its loss.
  std::vector<Place> by_fronts(std::vector<Place> round) const {
    std::vector<search::Merit> merits;
    for (const Place& place : round) {
      const std::optional<search::Merit>& merit = members_.at(trial_at(place)).merit;
      if (!merit) return round;
      merits.push_back(*merit);
    }
    const std::vector<double> places = search::places_in_training(merits);
    for (std::size_t index = 0; index < round.size(); ++index) round[index].second.first = places[index];
    std::ranges::sort(round);
    return round;
  }

  std::vector<Replacement> replacements_in(const Population& population) const {
    const std::vector<Place> round = by_fronts(population.round());
    const std::size_t share = std::min(
        static_cast<std::size_t>(std::lround(static_cast<double>(round.size()) * options_.quantile_fraction)),
        round.size() / 2);
    auto leaders_end = round.begin() + static_cast<std::ptrdiff_t>(std::max<std::size_t>(share, 1));
    while (members_.at(trial_at(round.front())).merit && leaders_end != round.end() &&
           loss_at(*leaders_end) == search::kEndOfFront)
      ++leaders_end;
    std::vector<Replacement> replacements;
    for (std::size_t rank = 0; rank < round.size(); ++rank) {
      const double loss = loss_at(round[rank]);
      // Only a trial that is strictly better can be its parent.
      const auto parents =
          std::ranges::lower_bound(round.begin(), leaders_end, loss, {}, loss_at) - round.begin();
      if (parents == 0 || (rank + share < round.size() && std::isfinite(loss))) continue;
      const TrialId trial = trial_at(round[rank]);
      search::Random random(seed_, search::Stream::population, static_cast<std::int64_t>(trial));
      const TrialId parent = trial_at(round[random.below(static_cast<std::size_t>(parents))]);
      const Point point = perturb(layout_, members_.at(parent).point, options_.resample_probability, random);
      replacements.push_back({trial, parent, layout_.config(point)});
    }
    return replacements;
  }

  std::string label() const {
    return search::snapshot_label("pbt", 3, layout_.fingerprint(), seed_, options_.perturbation_interval,
                                  options_.quantile_fraction, options_.resample_probability);
  }

  SchedulerOptions options_;
  std::int64_t size_;
  search::Layout layout_;
  std::uint64_t seed_;
  Member newcomer_;
  std::map<TrialId, Member> members_;
  std::vector<Population> populations_;
  std::set<std::size_t> gathered_;  ///< the populations whose members all wait
  std::set<std::size_t> moving_;    ///< those that have members to resume
};

}  // namespace

std::unique_ptr<Scheduler> make_pbt(const SchedulerOptions& options, const Space& space, std::uint64_t seed) {
  return std::make_unique<Pbt>(options, space, seed);
}

}  // namespace ratchet::schedulers
