#include <cmath>
#include <map>
#include <set>

#include "contest.hpp"
#include "ladder.hpp"
#include "schedulers.hpp"
#include "split.hpp"
#include "state/snapshot.hpp"

namespace ratchet::schedulers {
namespace {

/// Advice lapses after this many reports, and two more for each running trial. Its source may be gone.
constexpr std::int64_t kAdviceLife = 16;

struct Entry {
  Standing standing;
  double loss = 0;  ///< at the standing's rung; with criteria, its place there

  static void fields(auto& self, auto& archive) { archive(self.standing, self.loss); }
};

struct Rung {
  Split earned;  ///< the best 1/reduction_factor are below the cut
  Split elite;   ///< and here the best 1/reduction_factor of those
  double best = std::numeric_limits<double>::infinity();
  std::set<std::pair<double, TrialId>> paused;
  // Only for results with criteria. Their places then stand for losses in the members above.
  Contest contest;

  void add(double loss, double reduction_factor) {
    const auto share = static_cast<double>(earned.size() + 1) / reduction_factor;
    earned.add(loss, static_cast<std::size_t>(share));
    elite.add(loss, static_cast<std::size_t>(share / reduction_factor));
    best = std::min(best, loss);
  }

  bool is_end_of_front(double loss) const { return contest.size() > 0 && loss == search::kEndOfFront; }

  /// Trials that have learnt nothing often share one value. So a tie across the cut makes no elite, and
  /// otherwise gets only the places that are left. The reduction factor is over 1, so a cut has an upper
  /// side.
  bool promotes(double loss, bool elite_only, std::size_t waiting) const {
    if (!std::isfinite(loss)) return false;
    if (is_end_of_front(loss) && earned.lower_size() > 0) return true;
    if (loss < (elite_only ? elite : earned).first_upper()) return true;
    const std::size_t gone = earned.size() - waiting;
    return !elite_only && gone < earned.lower_size() && loss <= earned.last_lower();
  }

  /// The best trial here, unless it or one as good has gone on.
  std::optional<TrialId> waiting_leader() const {
    if (!paused.empty() && is_end_of_front(paused.begin()->first)) return paused.begin()->second;
    const auto leaders = std::ranges::count(paused, best, &std::pair<double, TrialId>::first);
    if (!std::isfinite(best) || leaders < earned.count(best)) return std::nullopt;
    return paused.begin()->second;
  }

  static void fields(auto& self, auto& archive) {
    archive(self.earned, self.elite, self.best, self.paused, self.contest);
  }
};

/// A trial waits at a rung until it is among the best 1/reduction_factor there. While a model advises, its
/// choice takes the place of that rule, except that a rung's elite go on whatever the model thinks.
class PromotingAsha final : public Scheduler {
 public:
  PromotingAsha(const SchedulerOptions& options, std::uint64_t seed)
      : ladder_(options, seed), reduction_factor_(options.reduction_factor) {}

  void on_start(TrialId trial, const Config& /*config*/) override { running_.insert(trial); }

  std::int64_t next_decision(TrialId trial, std::int64_t iteration) const override {
    return ladder_.next_decision_among(entries_, trial, iteration);
  }

  Decision on_report(const Report& report) override {
    const auto rung = ladder_.rung_of(report);
    if (!rung) return {};
    Entry& entry = entries_[report.trial];
    if (*rung > entry.standing.rung) entry = judge(report, *rung);
    const bool passed = entry.standing.passed || *rung < entry.standing.rung;
    return {passed ? Decision::Action::proceed : Decision::Action::pause};
  }

  void on_pause(TrialId trial) override {
    running_.erase(trial);
    const auto found = entries_.find(trial);
    if (found == entries_.end() || found->second.standing.passed) return;
    rungs_[key(trial, found->second)].paused.emplace(found->second.loss, trial);
  }

  std::optional<TrialId> paused_to_resume() const override {
    if (!advised()) return promotable(false);
    for (const auto& [trial, iteration] : advised_) {
      const auto found = entries_.find(trial);
      if (found == entries_.end() || ladder_.rung_of({trial, iteration}) != found->second.standing.rung)
        continue;
      if (rungs_.at(key(trial, found->second)).paused.contains({found->second.loss, trial})) return trial;
    }
    return promotable(true);
  }

  bool resumes_all() const override { return false; }

  std::optional<TrialId> paused_to_finish() const override {
    if (const auto trial = promotable(false)) return trial;
    if (!running_.empty()) return std::nullopt;
    // A rung with too few trials to promote one will get no more, and its leader deserves to finish.
    for (const auto& [where, rung] : rungs_) {
      if (const auto trial = rung.waiting_leader()) return trial;
    }
    return std::nullopt;
  }

  void on_resume(TrialId trial) override {
    wake(trial);
    if (const auto found = entries_.find(trial); found != entries_.end())
      found->second.standing.passed = true;
  }

  void on_rollback(TrialId trial, std::int64_t /*iteration*/) override { wake(trial); }

  void on_end(const Outcome& outcome) override {
    wake(outcome.trial);
    running_.erase(outcome.trial);
    for (auto& [where, rung] : rungs_) {
      if (rung.contest.on_end(outcome)) rank_again(rung, where.first);
    }
  }

  std::vector<std::int64_t> rungs() const override { return ladder_.for_advice(); }

  void on_advice(const Advice& advice) override {
    if (!ladder_.takes_advice()) return;
    advice_life_ = kAdviceLife + 2 * std::ssize(running_);
    advised_.clear();
    for (const auto& prospect : advice.resume) advised_.emplace_back(prospect.trial, prospect.iteration);
  }

  std::string save() const override {
    return search::save_snapshot(ladder_.label("promote"), entries_, rungs_, running_, advised_,
                                 advice_life_);
  }
  void load(std::string_view snapshot) override {
    search::load_snapshot(snapshot, ladder_.label("promote"), entries_, rungs_, running_, advised_,
                          advice_life_);
  }

 private:
  using Key = std::pair<std::int32_t, std::int32_t>;  ///< rung and bracket

  Key key(TrialId trial, const Entry& entry) const { return {entry.standing.rung, ladder_.bracket(trial)}; }
  bool advised() const { return advice_life_ > 0; }

  Entry judge(const Report& report, std::int32_t number) {
    Rung& rung = rungs_[{number, ladder_.bracket(report.trial)}];
    double loss = report.loss;
    if (report.criteria.empty()) {
      rung.add(loss, reduction_factor_);
    } else {
      rung.contest.add(report.trial, loss, report.criteria);
      loss = rank_again(rung, number);
    }
    if (advised()) --advice_life_;
    // A trial that would be resumed at once is spared the pause.
    const bool passed = rung.promotes(loss, advised(), rung.paused.size() + 1);
    return {{number, passed, report.iteration}, loss};
  }

  /// News of one result may move all the others. Returns the place of the newest.
  double rank_again(Rung& rung, std::int32_t number) {
    const std::vector<double> places = rung.contest.places();
    Rung ranked{.contest = std::move(rung.contest)};
    for (std::size_t index = 0; index < places.size(); ++index) {
      const TrialId trial = ranked.contest.trials()[index];
      ranked.add(places[index], reduction_factor_);
      Entry& entry = entries_.at(trial);
      if (entry.standing.rung != number) continue;
      if (rung.paused.contains({entry.loss, trial})) ranked.paused.emplace(places[index], trial);
      entry.loss = places[index];
    }
    rung = std::move(ranked);
    return places.back();
  }

  std::optional<TrialId> promotable(bool elite_only) const {
    for (auto place = rungs_.rbegin(); place != rungs_.rend(); ++place) {
      const Rung& rung = place->second;
      if (!rung.paused.empty() && rung.promotes(rung.paused.begin()->first, elite_only, rung.paused.size()))
        return rung.paused.begin()->second;
    }
    return std::nullopt;
  }

  void wake(TrialId trial) {
    running_.insert(trial);
    if (const auto found = entries_.find(trial); found != entries_.end()) {
      rungs_[key(trial, found->second)].paused.erase({found->second.loss, trial});
    }
  }

  Ladder ladder_;
  double reduction_factor_;
  std::map<TrialId, Entry> entries_;
  std::map<Key, Rung> rungs_;
  std::set<TrialId> running_;
  std::vector<std::pair<TrialId, std::int64_t>> advised_;
  std::int64_t advice_life_ = 0;
};

}  // namespace

std::unique_ptr<Scheduler> make_promoting_asha(const SchedulerOptions& options, std::uint64_t seed) {
  return std::make_unique<PromotingAsha>(options, seed);
}

}  // namespace ratchet::schedulers
