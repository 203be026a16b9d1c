#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <ratchet/advice.hpp>
#include <ratchet/space.hpp>
#include <ratchet/trial_observer.hpp>

namespace ratchet {

/// An iteration that no trial reaches.
inline constexpr std::int64_t kNever = std::numeric_limits<std::int64_t>::max();

struct Decision {
  enum class Action {
    proceed,
    stop,
    pause,  ///< save, and wait until `paused_to_resume` names the trial
    /// Stop, and in its place make one new trial with `config`, the history of `parent` up to its newest
    /// checkpoint, and a copy of that. It does not count as a sample. If `parent` has no checkpoint, the
    /// clone starts from iteration 0.
    clone,
  };

  Action action = Action::proceed;
  TrialId parent{};  ///< for `clone`
  Config config;     ///< for `clone`

  bool operator==(const Decision&) const = default;
};

/// A paused trial is to end, and a clone of `parent` with `config` is to take its place.
struct Replacement {
  TrialId trial{};
  TrialId parent{};
  Config config;
};

/// What an experiment has to spend from its start to its end, and what its trials can do. Time is measured in
/// the iterations that it allows.
struct Means {
  static constexpr double kUnlimited = std::numeric_limits<double>::infinity();

  double iterations = kUnlimited;  ///< of all trials together
  double trials = kUnlimited;
  double span = kUnlimited;  ///< of one trial that trains for all of the time
  double time_spent = 0;     ///< the share of that time which has passed
  double start_cost = 0;     ///< of starting a trial, or of pausing and resuming one
  bool saves = true;         ///< whether a paused trial can go on where it was
  bool by_last = false;      ///< a trial stands for its last loss, and not its best

  /// One line of ASCII.
  std::string to_string() const;
  /// Throws std::invalid_argument.
  static Means from_string(std::string_view text);

  bool operator==(const Means&) const = default;
};

/// Decides how long each trial runs. Its calls must be quick: trials wait for them.
class Scheduler : public TrialObserver {
 public:
  /// The iteration at which to judge a trial next, given that it has finished `iteration`; or kNever. The
  /// trial runs that far without waiting. An answer that is not above `iteration` means its next result.
  virtual std::int64_t next_decision(TrialId /*trial*/, std::int64_t iteration) const {
    return iteration + 1;
  }

  /// Judges the first result that has the objective, at or after the decision point. A trial that reaches a
  /// point again after a rollback must get the decision that stands for it.
  virtual Decision on_report(const Report& report) = 0;

  /// Whether `on_report` may ever answer `pause` or `clone`. If not, very short trials are handed out ahead
  /// of time. It never changes.
  virtual bool pauses() const { return true; }

  /// Whether `on_report` may ever answer anything but `proceed`. If not, a config's repeats need not wait for
  /// its first run. It never changes.
  virtual bool judges() const { return true; }

  /// Whether every trial that it pauses goes on later, or is replaced by a clone. The forecast for a deadline
  /// then counts the rest of each. It never changes.
  virtual bool resumes_all() const { return true; }

  /// Follows an `on_report` that a restarted head has repeated, if the answer was to hold the trial back
  /// although the trial went on. That happens when an earlier run had other rules. The trial has passed
  /// there.
  virtual void on_overruled(TrialId trial, Decision::Action answer) {
    if (answer != Decision::Action::pause) return;
    on_pause(trial);
    on_resume(trial);
  }

  /// A trial that was told to pause is saved, and can be resumed.
  virtual void on_pause(TrialId /*trial*/) {}

  /// Asked before any trial is resumed. Each trial that it names ends as stopped early, and then each gets
  /// its clone, as after a decision to `clone`.
  virtual std::vector<Replacement> paused_to_replace(bool /*no_more_trials*/) const { return {}; }

  /// Asked whenever there is room for a trial, before a new one is made.
  virtual std::optional<TrialId> paused_to_resume() const { return std::nullopt; }

  /// Asked when `paused_to_resume` named none and no more new trials will come. Once this too names none and
  /// no trial runs, the experiment is over.
  virtual std::optional<TrialId> paused_to_finish() const { return std::nullopt; }

  virtual void on_resume(TrialId /*trial*/) {}

  /// Follows the `on_start` of a trial that a `clone` decision made. It goes on from `iteration`.
  virtual void on_clone(TrialId /*trial*/, TrialId /*parent*/, std::int64_t /*iteration*/) {}

  /// The argument for `Searcher::advise`: the iterations at which trials are judged, and then the last one.
  /// It never changes. Empty if this scheduler takes no advice.
  virtual std::vector<std::int64_t> rungs() const { return {}; }

  /// Should come after each batch of reports and endings that the searcher was told. It is worth most if it
  /// comes before the next `paused_to_resume`, but late advice, or none, is safe.
  virtual void on_advice(const Advice& /*advice*/) {}

  /// Whether it wants `on_means`. If so, it must itself cope with trials that cannot save. It never changes.
  virtual bool plans() const { return false; }
  /// Comes before the first trial, and again whenever the means have changed much.
  virtual void on_means(const Means& /*means*/) {}
  /// How many new trials may start now. Other slots stay idle, so it must be above 0 if no trial runs.
  virtual std::int64_t trials_wanted() const { return kNever; }
  /// The iterations that it means to give to trials that are paused or still to be made, for the forecast.
  virtual double iterations_planned() const { return 0; }
  /// A sentence that tells the user what it has chosen to do, which is shown when it changes.
  virtual std::string choices() const { return {}; }
};

/// A file calls the last one `auto`.
enum class SchedulerType { fifo, asha, median, pbt, automatic };

/// What ASHA does with a trial that is not among the best of its rung.
enum class AshaVariant {
  stop,
  promote,  ///< pauses it, and resumes it if it later ranks high enough
};

struct SchedulerOptions {
  SchedulerType type = SchedulerType::fifo;
  std::int64_t grace_period = 1;
  double reduction_factor = 4;
  /// No trial runs past it. An experiment fills it from `stop.training_iteration`; with neither, rungs go on
  /// for ever.
  std::optional<std::int64_t> max_t;
  std::int64_t brackets = 1;
  AshaVariant variant = AshaVariant::stop;
  /// Whether `asha` follows the advice of the searcher's model.
  bool advice = true;

  /// `median` stops no trial at an iteration that fewer others have reached. It also takes `grace_period`.
  std::int64_t min_samples_required = 3;

  /// `pbt` pauses and compares its trials every so many iterations.
  std::int64_t perturbation_interval = 4;
  /// The share of the population that `pbt` replaces, and the share that it clones from.
  double quantile_fraction = 0.25;
  /// The chance that a clone's parameter is drawn anew, and not moved a little.
  double resample_probability = 0.25;
  /// `pbt` compares its trials in groups of this size. An experiment fills it from `num_samples`; with
  /// neither, it is 8.
  std::optional<std::int64_t> population;

  /// True for `promote` and `pbt`, which cannot work without checkpoints.
  bool pauses() const;

  /// Fields start inside `scheduler`, such as {"grace_period"}.
  std::vector<Problem> problems() const;

  bool operator==(const SchedulerOptions&) const = default;
};

/// Throws std::invalid_argument if the options have problems.
std::unique_ptr<Scheduler> make_scheduler(const SchedulerOptions& options, const Space& space,
                                          std::uint64_t seed);

/// About how many iterations `auto` would train in all, for so many trials of this length.
double iterations_under_auto(std::int64_t trials, std::int64_t length);

}  // namespace ratchet
