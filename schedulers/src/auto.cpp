#include <algorithm>
#include <cmath>
#include <map>

#include "auto_rung.hpp"
#include "ladder.hpp"
#include "quotas.hpp"
#include "schedulers.hpp"
#include "state/snapshot.hpp"

namespace ratchet::schedulers {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
/// Rungs are at 1, 3, 7, 19, 49 and so on, whatever the length of a trial.
constexpr double kSpacing = 2.65;
/// A rung is of use only if a trial is this many times as long.
constexpr double kLeastLag = 1.5;

double real(std::int64_t number) { return static_cast<double>(number); }

Ladder ladder_for(std::optional<std::int64_t> max_t) {
  if (max_t) max_t = static_cast<std::int64_t>(real(*max_t) / kLeastLag) + 1;
  return {{.reduction_factor = kSpacing, .max_t = max_t, .advice = false}, 0};
}

/// Of trials of this length, with nothing known of them yet.
Course course_of(const Ladder& ladder, double length) {
  constexpr double kMostLag = 40;
  Course course;
  double from = 0;
  for (std::int32_t rung = 0; real(ladder.iteration_of(rung)) * kLeastLag <= length; ++rung) {
    const double to = real(ladder.iteration_of(rung));
    if (to * kMostLag <= length) course.judged_from = course.stages.size();
    course.stages.push_back({to - std::exchange(from, to)});
  }
  course.stages.push_back({length - from});
  return course;
}

struct Entry {
  enum class State : std::uint8_t { running, paused, stopped, finished, lost };

  Standing standing;
  State state = State::running;
  bool is_told_to_stop = false;
  std::int64_t iteration = 0;
  double loss = kInfinity;  ///< these three are at the standing's rung, or at its end
  double best = kInfinity;
  double score = 0;

  std::size_t rung() const { return static_cast<std::size_t>(standing.rung); }
  std::size_t stage() const { return static_cast<std::size_t>(standing.rung + (standing.passed ? 1 : 0)); }

  static void fields(auto& self, auto& archive) {
    archive(self.standing, self.state, self.is_told_to_stop, self.iteration, self.loss, self.best,
            self.score);
  }
};
using State = Entry::State;

/// Successive halving that is planned to end with the budget. docs/search.md has the method.
class Auto final : public Scheduler {
 public:
  explicit Auto(std::optional<std::int64_t> max_t) : max_t_(max_t), ladder_(ladder_for(max_t)) {}

  bool plans() const override { return true; }
  bool resumes_all() const override { return false; }
  void on_means(const Means& means) override { means_ = means; }

  void on_start(TrialId trial, const Config& /*config*/) override { count(trial, entries_[trial], 1); }

  std::int64_t next_decision(TrialId trial, std::int64_t iteration) const override {
    return ladder_.next_decision_among(entries_, trial, iteration);
  }

  Decision on_report(const Report& report) override {
    const auto rung = ladder_.rung_of(report);
    const auto found = entries_.find(report.trial);
    if (!rung || found == entries_.end()) return {};
    const Entry& entry = found->second;
    if (*rung > entry.standing.rung) judge(report, *rung);
    if (entry.standing.passed || *rung < entry.standing.rung) return {};
    return {entry.is_told_to_stop ? Decision::Action::stop : Decision::Action::pause};
  }

  void on_overruled(TrialId trial, Decision::Action /*answer*/) override { on_resume(trial); }

  void on_pause(TrialId trial) override {
    edit(trial, [](Entry& entry) { entry.state = entry.standing.passed ? entry.state : State::paused; });
  }

  void on_resume(TrialId trial) override {
    edit(trial, [&](Entry& entry) {
      entry.state = State::running;
      pass(entry);
    });
  }

  void on_rollback(TrialId trial, std::int64_t iteration) override {
    edit(trial, [&](Entry& entry) {
      if (entry.state != State::running) entry.iteration = std::min(entry.iteration, iteration);
      entry.state = State::running;
    });
  }

  void on_end(const Outcome& outcome) override {
    const bool is_complete = outcome.ending == Ending::completed;
    if (is_complete) {
      ++completed_;
      longest_completed_ = std::max(longest_completed_, outcome.iteration);
    }
    edit(outcome.trial, [&](Entry& entry) {
      entry.iteration = std::max(entry.iteration, outcome.iteration);
      if (is_complete) entry.best = entry.loss = outcome.loss;
      entry.state = is_complete && std::isfinite(outcome.loss) && outcome.criteria.eligible()
                        ? State::finished
                    : entry.is_told_to_stop && !entry.standing.passed ? State::stopped
                                                                      : State::lost;
    });
    for (std::size_t index = 0; index < rungs_.size(); ++index) {
      rungs_[index].third.on_end(outcome);
      if (rungs_[index].contest.on_end(outcome)) rank_again(index);
    }
  }

  std::optional<TrialId> paused_to_resume() const override { return next_due(plan(means_.trials)); }

  std::optional<TrialId> paused_to_finish() const override {
    if (const auto trial = next_due(plan(real(rung(0).entered)))) return trial;
    if (running_ > 0) return std::nullopt;
    return finished_ == 0 ? furthest_paused() : unfinished_leader();
  }

  std::int64_t trials_wanted() const override {
    const Plan now = plan(means_.trials);
    if (now.is_open || is_timed() || std::isinf(now.course.budget)) return kNever;
    const double wanted = means_.saves ? now.quotas.front() - real(rung(0).entered)
                                       : spare(now) / now.course.stages.front().cost;
    return std::max<std::int64_t>(static_cast<std::int64_t>(std::min(wanted, allowance())),
                                  running_ == 0 ? 1 : 0);
  }

  double iterations_planned() const override {
    const Plan now = plan(means_.trials);
    return is_timed() || !means_.saves ? 0 : now.course.cost_of(now.quotas);
  }

  std::string choices() const override {
    const Course now = course();
    if (now.judged_from == now.stages.size() - 1)
      return "auto ends no trial early, since trials are too short";
    std::string text = "auto compares trials at iteration";
    const std::size_t last = now.stages.size() - 2;
    for (std::size_t index = now.judged_from; index <= last; ++index) {
      text += index == now.judged_from ? (index == last ? " " : "s ") : index == last ? " and " : ", ";
      text += std::to_string(iteration_of(index));
    }
    text += means_.saves ? ", and pauses those that do not lead"
                         : ", and stops those that do not lead, since they do not save";
    if (now.judged_from == 0) return text;
    const std::size_t below = now.judged_from - 1;
    return text + (rung(below).is_noise() ? "; earlier values have proved to be noise"
                   : real(iteration_of(below)) < means_.start_cost
                       ? "; starting a trial is too slow for earlier rungs"
                       : "");
  }

  std::string save() const override {
    return search::save_snapshot(ladder_.label("auto"), means_.to_string(), entries_, rungs_, running_,
                                 finished_, spent_, completed_, longest_completed_, furthest_, objectives_,
                                 unplanned_);
  }
  void load(std::string_view snapshot) override {
    std::string means;
    search::load_snapshot(snapshot, ladder_.label("auto"), means, entries_, rungs_, running_, finished_,
                          spent_, completed_, longest_completed_, furthest_, objectives_, unplanned_);
    means_ = Means::from_string(means);
  }

 private:
  struct Plan {
    Course course;
    std::vector<double> quotas;
    bool is_open = false;  ///< no end is in sight, so each rung lets a fixed share go on

    std::size_t last() const { return quotas.size() - 1; }
  };

  bool is_timed() const { return std::isfinite(means_.span); }
  std::int64_t iteration_of(std::size_t rung) const {
    return ladder_.iteration_of(static_cast<std::int32_t>(rung));
  }

  const AutoRung& rung(std::size_t index) const {
    static const AutoRung unreached;
    return index < rungs_.size() ? rungs_[index] : unreached;
  }

  /// Adds a trial to all counts, or takes it out of them.
  void count(TrialId trial, const Entry& entry, std::int64_t sign) {
    const std::size_t stage = entry.stage();
    if (rungs_.size() <= stage) rungs_.resize(stage + 1);
    const bool is_void = entry.state == State::lost || (!entry.standing.passed && !std::isfinite(entry.loss));
    for (std::size_t index = 0; index <= (is_void ? 0 : stage); ++index) rungs_[index].entered += sign;
    spent_ += sign * entry.iteration;
    if (entry.state == State::finished) finished_ += sign;
    if (entry.state == State::running) {
      running_ += sign;
      (entry.standing.passed ? rungs_[stage].training : rungs_[stage].pausing) += sign;
    }
    if (entry.state != State::paused) return;
    if (sign > 0) rungs_[stage].paused.emplace(entry.score, trial);
    if (sign < 0) rungs_[stage].paused.erase({entry.score, trial});
  }

  void pass(Entry& entry) {
    if (std::exchange(entry.standing.passed, true)) return;
    double& best = rungs_[entry.rung()].best_passed;
    best = std::min(best, entry.loss);
  }

  void edit(TrialId trial, const auto& change) {
    const auto found = entries_.find(trial);
    if (found == entries_.end()) return;
    count(trial, found->second, -1);
    change(found->second);
    count(trial, found->second, 1);
  }

  /// A script may end by itself, before `max_t` or without one.
  std::optional<double> known_length() const {
    const bool may_ask_again = max_t_ && means_.iterations - real(spent_) >= real(*max_t_);
    if (completed_ >= (may_ask_again ? 2 : 1) && longest_completed_ >= furthest_)
      return real(longest_completed_);
    if (max_t_) return real(*max_t_);
    return completed_ > 0 ? std::optional(kSpacing * real(furthest_)) : std::nullopt;
  }

  /// What others may still spend while the first trial shows how long trials are. It and a leader must both
  /// end.
  double allowance() const {
    if (known_length() || is_timed() || running_ == 0) return kInfinity;
    const double longest = std::max(100.0, 4 * real(furthest_));
    return std::max(means_.iterations / 5, means_.iterations - 2 * longest) -
           real(spent_ - furthest_ + running_ - 1);
  }

  Course course() const {
    constexpr double kUsualLength = 50;
    const double guess = std::min(std::max(kUsualLength, kSpacing * real(furthest_)), means_.iterations / 3);
    const double length = std::max(1.0, known_length().value_or(guess));
    Course course = course_of(ladder_, length);
    for (std::size_t index = 0; index < course.stages.size(); ++index) {
      course.stages[index].entered = real(rung(index).entered);
      if (is_timed()) course.stages[index].cost += means_.start_cost;
      if (index == 0 || index + 1 == course.stages.size() || 4 * real(iteration_of(index)) > length) continue;
      if (rung(index - 1).is_noise() || real(iteration_of(index - 1)) < means_.start_cost)
        course.judged_from = std::max(course.judged_from, index);
    }
    // A small budget has one finalist. Of a larger one, a quarter of the rest goes to further ones.
    const double rest = std::isinf(means_.iterations) ? 0 : std::max(0.0, means_.iterations - 4.5 * length);
    course.least_finalists =
        std::max(1 + std::floor(0.25 * rest / course.stages.back().cost), real(objectives_));
    course.least_finalists += real(unplanned_ + (max_t_ ? 0 : 1));  // without `max_t`, the first trial is one
    return course;
  }

  Plan plan(double most_trials) const {
    Plan plan{course()};
    Course& course = plan.course;
    course.most_trials = std::max({most_trials, real(rung(0).entered), 1.0});
    course.budget = means_.iterations;
    // Time passes whatever is done with it, so only a budget of iterations is settled trial by trial.
    if (is_timed()) {
      for (Course::Stage& stage : course.stages) stage.entered = 0;
    } else {
      // A trial that ends by itself would be paused at its last iteration if that were the budget's last too.
      course.budget -=
          real(spent_ + (completed_ > 0 && longest_completed_ < max_t_.value_or(kNever) ? 1 : 0));
      for (std::size_t index = 0; index < rungs_.size(); ++index) {
        const double cost =
            index + 1 < course.stages.size()
                ? course.stages[index].cost
                : std::max(0.0, length_of(course) - (index > 0 ? real(iteration_of(index - 1)) : 0));
        course.budget -= real(rungs_[index].training) * cost;
      }
    }
    plan.is_open = !is_timed() && real(spent_) > means_.iterations;
    plan.is_open = plan.is_open || (std::isinf(course.budget) && std::isinf(course.most_trials));
    if (!plan.is_open) plan.quotas = course.quotas();
    if (plan.is_open || (is_timed() && plan.quotas.front() < real(rung(0).entered))) {
      course.budget = kInfinity;
      course.most_trials = std::max(real(rung(0).entered), 1.0);
      plan.quotas = course.quotas();
    }
    return plan;
  }

  double length_of(const Course& course) const {
    const std::size_t last = course.stages.size() - 1;
    return course.stages[last].cost - (is_timed() ? means_.start_cost : 0) +
           (last > 0 ? real(iteration_of(last - 1)) : 0);
  }

  /// The share of a stage's trials that must have entered it by now, to reach their ends in time.
  double haste(const Plan& plan, std::size_t stage) const {
    if (!is_timed()) return 0;
    double rest = 0;
    for (std::size_t index = stage; index <= plan.last(); ++index) rest += plan.course.stages[index].cost;
    const double latest = 1 - 1.25 * rest / means_.span - 0.03;
    return latest <= means_.time_spent ? 1 : means_.time_spent / latest;
  }

  /// Whether one more trial should enter this stage now. Each stage lags behind the one before it, so that
  /// most of its places are given out when most of the rivals are known. `judged` is 1 while a trial is being
  /// judged.
  bool is_due(const Plan& plan, std::size_t stage, std::int64_t judged = 0) const {
    const double quota = plan.quotas[stage];
    const double entered = real(rung(stage).entered);
    if (allowance() < plan.course.stages[stage].cost) return false;
    if (stage <= plan.course.judged_from) return plan.is_open || is_timed() || entered < quota;
    const AutoRung& before = rung(stage - 1);
    const double coming = real(before.training + before.pausing - judged);
    const double in_proportion = quota * (real(before.entered) - coming) / plan.quotas[stage - 1];
    const double hurry = haste(plan, stage);
    if (plan.is_open || hurry == 1)
      return entered < std::min(quota, plan.is_open ? std::floor(in_proportion + 1e-6) : in_proportion);
    const double progress = std::min(1.0, real(before.entered) / plan.quotas[stage - 1]);
    if (progress == 1 && quota - entered <= coming) return false;
    // A few go ahead, to show soon whether a lead at the first rung means anything.
    constexpr double kScouts = 6;
    if (stage == 1 && entered < std::min(kScouts, quota / 4) &&
        4 * (entered + 1) <= real(before.entered) - coming)
      return true;
    const double lag = stage == plan.course.judged_from + 1 ? 0.2 : 0.4;
    return entered < in_proportion &&
           entered + 1 <= quota * (std::max(progress, hurry) - lag) / (1 - lag) + 1e-6;
  }

  std::optional<TrialId> best_paused(std::size_t index) const {
    const auto& paused = rung(index).paused;
    return paused.empty() || std::isinf(paused.begin()->first) ? std::nullopt
                                                               : std::optional(paused.begin()->second);
  }

  std::optional<TrialId> furthest_paused() const {
    for (std::size_t index = rungs_.size(); index-- > 0;) {
      if (const auto trial = best_paused(index)) return trial;
    }
    for (std::size_t index = rungs_.size(); index-- > 0;) {
      if (!rungs_[index].paused.empty()) return rungs_[index].paused.begin()->second;
    }
    return std::nullopt;
  }

  /// A paused trial that has done better already than all that ran to their ends, or than all that left its
  /// rung.
  std::optional<TrialId> unfinished_leader() const {
    if (rung(0).contest.size() > 0) return unfinished_leader_by_criteria();
    const auto merit = [&](const auto& pair) {
      const Entry& entry = pair.second;
      const bool counts = entry.state == State::paused || entry.state == State::finished;
      return std::pair(counts ? (means_.by_last ? entry.loss : entry.best) : kInfinity,
                       entry.state == State::paused);
    };
    const auto& [trial, entry] = *std::ranges::min_element(entries_, {}, merit);
    if (entry.state == State::paused) return trial;
    // A rung's leader may have come after the rung's places were given out.
    for (std::size_t index = rungs_.size(); index-- > 0;) {
      const std::optional<TrialId> waiting = best_paused(index);
      if (waiting && entries_.at(*waiting).loss < rungs_[index].best_passed) return waiting;
    }
    return std::nullopt;
  }

  std::optional<TrialId> unfinished_leader_by_criteria() const {
    for (std::size_t index = rungs_.size(); index-- > 0;) {
      const auto has_left = [&](TrialId trial) { return entries_.at(trial).stage() > index; };
      const auto waits = [&](TrialId trial) {
        return entries_.at(trial).state == State::paused && !has_left(trial);
      };
      if (const auto trial = rungs_[index].contest.late_leader(waits, has_left)) return trial;
    }
    return std::nullopt;
  }

  std::optional<TrialId> next_due(const Plan& plan) const {
    for (std::size_t stage = rungs_.size(); stage > 0; --stage) {
      const std::optional<TrialId> trial = best_paused(stage - 1);
      if (trial && is_due(plan, std::min(stage, plan.last()))) return trial;
    }
    const bool is_too_late_for_new =
        is_timed() && 3 * (1 - means_.time_spent) * means_.span < length_of(plan.course);
    return is_too_late_for_new && means_.saves ? furthest_paused() : std::nullopt;
  }

  /// Without pauses: what is left of the budget when the furthest trial has run to its end.
  double spare(const Plan& plan) const {
    double owed = 0;
    for (std::size_t stage = plan.last(); finished_ == 0 && stage > 0 && rung(stage).training == 0; --stage)
      owed += plan.course.stages[stage].cost;
    return plan.course.budget - owed;
  }

  /// Whether no other trial that still counts has got past this rung.
  bool is_foremost(std::size_t index) const { return rung(index + 1).entered == 0; }

  bool goes_on(const Report& report, const Entry& entry) const {
    const std::size_t index = entry.rung();
    const Plan now = plan(means_.trials);
    const bool is_sound = std::isfinite(entry.loss);
    if (index >= now.last()) return true;
    // The first trial shows how long trials are.
    if (is_sound && is_foremost(index) && !known_length()) return true;
    if (!means_.saves) {
      const bool is_beaten = rung(index).third.beats(report.loss, report.criteria) &&
                             (index >= now.course.judged_from || !is_sound);
      return is_foremost(index) ? is_sound || !is_beaten
                                : !is_beaten && (is_timed() || now.is_open ||
                                                 spare(now) >= now.course.stages[index + 1].cost);
    }
    const auto& paused = rung(index).paused;
    const bool leads =
        index < now.course.judged_from || paused.empty() || entry.score <= paused.begin()->first;
    return is_sound && leads && is_due(now, index + 1, 1);
  }

  /// The best loss so far, less a part of its latest gain, which is likely to go on, and plus a part of its
  /// setback since, which shows overfitting.
  double score_of(const Report& report, const Entry& earlier) const {
    if (!std::isfinite(report.loss)) return kInfinity;
    if (earlier.standing.rung < 0) return report.loss;
    const double best = std::min(report.best_loss, report.loss);
    const double gain = std::min(earlier.best, rung(earlier.rung()).quarter.cut()) - best;
    return best - 0.5 * (std::isfinite(gain) ? std::max(gain, 0.0) : 0) +
           (means_.by_last ? 1 : 0.2) * (report.loss - best);
  }

  void judge(const Report& report, std::int32_t number) {
    const auto index = static_cast<std::size_t>(number);
    furthest_ = std::max(furthest_, report.iteration);
    objectives_ = 1 + std::ssize(report.criteria.further_losses());
    edit(report.trial, [&](Entry& entry) {
      if (number > 0 && entry.standing.rung == number - 1) rungs_[index - 1].follow(entry.loss, report.loss);
      entry = {{number, false, report.iteration},
               State::running,
               false,
               report.iteration,
               report.loss,
               report.best_loss,
               score_of(report, entry)};
    });
    rungs_[index].quarter.add(report.loss);
    if (!report.criteria.empty()) {
      rungs_[index].contest.add(report.trial, report.loss, report.criteria);
      rank_again(index);
    }
    const bool passes = goes_on(report, entries_.at(report.trial));
    if (passes && !means_.saves && index + 2 == course().stages.size()) ++unplanned_;
    rungs_[index].third.add(report.trial, report.loss, report.criteria);
    edit(report.trial, [&](Entry& entry) {
      if (passes) pass(entry);
      entry.is_told_to_stop = !passes && !means_.saves;
    });
  }

  /// With criteria, news of one result may move all the others.
  void rank_again(std::size_t index) {
    const std::vector<double> places = rungs_[index].contest.places();
    for (std::size_t place = 0; place < places.size(); ++place) {
      const TrialId trial = rungs_[index].contest.trials()[place];
      const Entry& known = entries_.at(trial);
      if (known.rung() == index && known.score != places[place] && std::isfinite(known.loss))
        edit(trial, [&](Entry& entry) { entry.score = places[place]; });
    }
  }

  std::optional<std::int64_t> max_t_;
  Ladder ladder_;
  Means means_;
  std::map<TrialId, Entry> entries_;
  std::vector<AutoRung> rungs_;
  std::int64_t running_ = 0;
  std::int64_t finished_ = 0;  ///< completed, with a result that could be best
  std::int64_t spent_ = 0;     ///< iterations, as far as they have been reported
  std::int64_t completed_ = 0;
  std::int64_t longest_completed_ = 0;
  std::int64_t furthest_ = 0;  ///< of any report
  std::int64_t objectives_ = 1;
  std::int64_t unplanned_ = 0;  ///< finalists from a time in which trials seemed not to save
};

}  // namespace

std::unique_ptr<Scheduler> make_auto(std::optional<std::int64_t> max_t) {
  return std::make_unique<Auto>(max_t);
}

}  // namespace ratchet::schedulers

double ratchet::iterations_under_auto(std::int64_t trials, std::int64_t length) {
  schedulers::Course course =
      schedulers::course_of(schedulers::ladder_for(length), static_cast<double>(length));
  course.most_trials = static_cast<double>(trials);
  return course.cost_of(course.quotas());
}
