#pragma once

#include <concepts>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <ratchet/experiment.hpp>
#include <ratchet/trainable.hpp>

namespace ratchet {

/// What flags are to `ratchet run`.
struct TuneOptions {
  /// The experiment's folder; by default ratchet-results/<name>. If it exists, the experiment goes on.
  std::filesystem::path dir;
  /// So many workers with room for one trial each; by default, one that offers the whole machine.
  std::optional<std::int64_t> workers;
  bool fresh = false;  ///< moves the old folder aside
  bool retry_failed = false;
  bool quiet = false;  ///< shows no progress on standard error
  /// A path, or an ssh://, s3:// or gs:// URL, that keeps a copy of `dir`. A missing `dir` is restored from
  /// it.
  std::string mirror;
};

/// An experiment as it was when this object was made.
class Results {
 public:
  enum class State { pending, running, paused, completed, early_stopped, failed, cancelled };

  struct Trial {
    TrialId id{};
    State state = State::pending;
    Config config;
    std::int64_t iteration = 0;
    Metrics metrics;              ///< its last result
    std::optional<double> value;  ///< its best or last objective, as `score` says; none unless it is finite
    std::string error;            ///< of its last failure
    std::optional<TrialId> repeat_of;
  };

  struct Best {
    TrialId trial{};
    Config config;
    std::int64_t iteration = 0;
    double value = 0;
    /// That trial's best-scoring checkpoint, as `save` wrote it; empty if it has none.
    std::filesystem::path checkpoint;
    std::int64_t checkpoint_iteration = 0;
    Metrics values;  ///< of every objective, and of every metric that has a limit
    /// With repeats, `value` and `values` are the means of so many runs of the config.
    std::int64_t runs = 1;
    std::optional<double> standard_error;
  };

  /// Reads the folder of any experiment, live or not. Throws InputError if it holds none.
  explicit Results(const std::filesystem::path& dir);

  /// Throws std::runtime_error, saying why, if no result has a finite objective and is within the limits.
  Best best() const;
  /// The best of the results that meet a condition, such as "latency_ms <= 5". It reads the folder now, and
  /// throws InputError if the condition has a mistake.
  Best best(const std::string& where) const;
  /// The results that no other dominates, by the first objective. It is empty if there is no best.
  const std::vector<Best>& front() const& { return front_; }
  std::vector<Best> front() && { return std::move(front_); }
  /// By id.
  const std::vector<Trial>& trials() const& { return trials_; }
  std::vector<Trial> trials() && { return std::move(trials_); }
  /// A trial's results, from iteration 1. They are read from the folder now.
  std::vector<Metrics> history(TrialId trial) const;

  const std::filesystem::path& dir() const { return dir_; }
  /// False if it was interrupted, has failed, or is still running.
  bool finished() const { return finished_; }
  /// Why it has failed; otherwise empty.
  const std::string& error() const { return error_; }

 private:
  std::filesystem::path dir_;
  std::vector<Trial> trials_;
  std::optional<Best> best_;
  std::vector<Best> front_;
  std::string why_no_best_;
  bool finished_ = false;
  std::string error_;
};

namespace detail {
Results tune(int argc, const char* const* argv, const Program& program, const Experiment& experiment,
             const TuneOptions& options);
}

/// Runs an experiment on this machine, or resumes it, with this program as its trainable.
///
/// Workers and runners are this program started again, with the same arguments: the code before the call runs
/// in each, and there the call never returns. So load data in `setup`. Calls must come one at a time, and in
/// the same order in every process.
///
/// On SIGINT, SIGTERM or SIGHUP it saves the running trials, puts the caller's handlers back, and raises the
/// signal again; if the process survives that, the call returns. Throws InputError if the settings are wrong,
/// and std::runtime_error if the folder cannot be written.
template <std::derived_from<Trainable> T>
Results tune(int argc, const char* const* argv, const Experiment& experiment,
             const TuneOptions& options = {}) {
  return detail::tune(argc, argv, detail::program_of<T>(), experiment, options);
}

/// The same for a plain function, whose trials have one step.
inline Results tune(int argc, const char* const* argv, std::function<Metrics(const Config&)> function,
                    const Experiment& experiment, const TuneOptions& options = {}) {
  return detail::tune(argc, argv, detail::program_of(std::move(function)), experiment, options);
}

}  // namespace ratchet
