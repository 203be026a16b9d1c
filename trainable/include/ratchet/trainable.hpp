#pragma once

#include <concepts>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <stdexcept>

#include <ratchet/config.hpp>
#include <ratchet/metrics.hpp>

namespace ratchet {

/// Thrown by a hook to say that the config is hopeless. The trial fails without a retry, and the searcher
/// learns to stay away.
class Infeasible : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
  Infeasible() : std::runtime_error("the config is infeasible") {}
};

/// One attempt at one trial. Ratchet makes a new object for each, and calls its hooks one at a time on the
/// thread that called `serve`. A hook that throws fails the attempt.
class Trainable {
 public:
  Trainable() = default;
  Trainable(const Trainable&) = delete;
  Trainable& operator=(const Trainable&) = delete;
  virtual ~Trainable() = default;

  /// Comes first in every attempt. `config` outlives this object.
  virtual void setup(const Config& config);

  /// Runs one iteration. A metric `done` that is not 0 ends the trial.
  virtual Metrics step() = 0;

  /// Writes all that later steps depend on into `dir`, which is new and empty. Override both `save` and
  /// `load`, or neither; without them a killed trial starts again.
  virtual void save(const std::filesystem::path& dir);

  /// Comes after `setup`, with a private copy of what `save` wrote.
  virtual void load(const std::filesystem::path& dir);

  // The rest may be called from any thread, from the constructor to the destructor. Outside `serve`, as in a
  // unit test, they describe iteration 0 of trial 0, with seed 0 and one CPU.

  /// The number of steps finished so far, in all attempts.
  std::int64_t iteration() const;
  std::int64_t trial_id() const;
  /// The same in every attempt at this trial.
  std::uint64_t seed() const;
  /// This trial's share of the machine, at least 1.
  int cpus() const;
  /// A private scratch folder, which does not outlive the attempt. Throws outside `serve`.
  std::filesystem::path work_dir() const;

  /// True once Ratchet wants a checkpoint before this step is over: on a notice, when the trial is to pause
  /// or stop, and when the step has run five minutes unsaved. `step` may then return `Metrics::unfinished()`,
  /// and is called again for the same iteration, here or after `load` elsewhere. Cheap enough for every
  /// batch.
  bool should_yield() const;
};

namespace detail {

/// What a runner knows of the user's program.
struct Program {
  std::function<std::unique_ptr<Trainable>()> make;
  bool saves = true;  ///< False for a plain function, which has nothing to save.
  bool loads = true;  ///< False if `load` is known not to be overridden.
};

template <class T>
concept InheritsLoad = std::same_as<decltype(&T::load), decltype(&Trainable::load)>;

template <class T>
Program program_of() {
  return {[] { return std::make_unique<T>(); }, true, !InheritsLoad<T>};
}
Program program_of(std::function<Metrics(const Config&)> function);

int serve(int argc, const char* const* argv, const Program& program);

}  // namespace detail

/// Started by a worker, runs its trials and never returns; it takes over SIGINT and SIGTERM.
/// Started by hand with `--config FILE.json`, runs one trial, catches nothing and returns the exit status.
template <std::derived_from<Trainable> T>
int serve(int argc, const char* const* argv) {
  return detail::serve(argc, argv, detail::program_of<T>());
}

/// Serves a plain function as a trial of one step.
int serve(int argc, const char* const* argv, std::function<Metrics(const Config&)> function);

}  // namespace ratchet
