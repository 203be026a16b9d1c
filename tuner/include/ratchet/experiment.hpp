#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include <ratchet/scheduler.hpp>
#include <ratchet/searcher.hpp>
#include <ratchet/setting_types.hpp>
#include <ratchet/space.hpp>

namespace ratchet {

/// The user's input is wrong. The message says where, what, and what to do; one line for each mistake.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An experiment's settings. Each field is the key of the same name in an experiment file.
struct Experiment {
  using Duration = setting::Duration;
  using Stop = setting::Stop;
  using Limit = setting::Limit;
  using Step = setting::Step;
  using Data = setting::Data;
  using Workdir = setting::Workdir;

  enum class Mode { min, max };
  enum class Score { best, last };
  enum class OnTimeout { fail, reject };
  enum class OnChange { refuse, keep, relearn };
  enum class Priority { low, normal };
  enum class Purpose {
    run,
    simulate,  ///< the file needs no `trainable`
    tune,      ///< nor does it for `ratchet::tune`
  };

  /// An entry of `objectives`.
  struct Aim {
    std::string metric;
    Mode mode = Mode::min;
  };

  struct Patience {
    std::optional<std::int64_t> iterations;  ///< of a trial without a gain
    std::optional<std::int64_t> trials;      ///< in a row without a gain for the experiment
  };

  struct Notify {
    enum class Event { finished, failed, stalled };
    std::vector<Event> on;  ///< empty for all of them
    std::string command;
    std::optional<Duration> stall_after;
  };

  static constexpr std::int64_t kAutoRepeats = 0;

  struct Budget {
    std::optional<Duration> time;
    std::optional<std::int64_t> iterations;
    std::optional<double> cost;  ///< in the money of the cluster file's prices
  };

  struct Resources {
    double cpu = 1;
    double gpu = 0;       ///< a fraction of one device, or a whole number of them
    std::string preset;   ///< a name from the cluster file, which then gives `cpu` and `gpu`; without `.spot`
    std::string cluster;  ///< the cluster that the file was written for
    std::optional<std::uint64_t> memory;  ///< in bytes
  };

  struct Checkpoint {
    using Cadence = setting::Cadence;
    using Saved = setting::Saved;
    Cadence cadence = Cadence::automatic;
    std::int64_t every = 1;  ///< under Cadence::fixed
    std::int64_t keep = 2;
    std::optional<std::int64_t> keep_trials;
    std::string dir;  ///< for a `command` that keeps its state in a fixed place
    Saved saved = Saved::automatic;
    bool keeps_config = false;  ///< a `command` trains with its own config, whichever checkpoint it restores
  };

  std::string name;
  /// Where relative paths start and the trainable runs: the experiment file's folder.
  std::filesystem::path folder;
  std::vector<std::string> trainable;
  std::string command;                         ///< in place of `trainable`
  std::map<std::string, std::string> metrics;  ///< patterns for the output of `command`
  std::string metric;                          ///< empty if there is nothing to optimise
  Mode mode = Mode::min;
  Score score = Score::best;
  std::optional<std::int64_t> num_samples;
  std::optional<std::int64_t> max_concurrent;
  std::optional<std::uint64_t> seed;
  Space space;
  SearchOptions search;
  SchedulerOptions scheduler;
  std::vector<Stop> stop;
  Budget budget;
  Resources resources;
  std::int64_t max_failures = 3;
  Checkpoint checkpoint;
  std::optional<Duration> step_timeout;
  OnTimeout on_timeout = OnTimeout::fail;
  bool reuse_runners = true;
  Duration worker_timeout{10};
  std::map<std::string, std::string> env;
  std::vector<std::string> files;
  std::string description;
  std::vector<std::string> tags;
  std::vector<Step> run;  ///< in place of `trainable`; `command` then repeats its last command
  std::string image;
  std::vector<Data> imports;
  std::vector<Data> mounts;
  std::vector<Data> exports;
  /// The entries of `env` that are credentials. Their values are never stored; an empty one is not set.
  std::map<std::string, std::string> secrets;
  std::optional<bool> spot;
  Priority priority = Priority::normal;
  std::optional<Duration> termination_protect;  ///< infinite for `true`
  std::int64_t processes = 1;
  std::int64_t nodes = 1;
  Workdir workdir = Workdir::automatic;  ///< `own` is the word `private`
  OnTimeout on_out_of_memory = OnTimeout::reject;
  /// By default `refuse`; but `keep` in `ratchet::tune`, and when failed trials are retried.
  std::optional<OnChange> on_change;
  /// Up to four, in place of `metric` and `mode`. Once the settings are loaded, those two repeat the first.
  std::vector<Aim> objectives;
  std::vector<Limit> require;
  std::vector<std::string> where;
  std::int64_t repeats = 1;  ///< the runs of each config, or `kAutoRepeats`
  Patience patience;
  std::vector<std::string> learn_from;  ///< the folders of other experiments
  std::optional<Duration> deadline;
  Notify notify;

  /// A batch job has `run`, and no space.
  bool is_job() const { return !run.empty() && space.parameters.empty(); }

  /// False if its file has no `scheduler`. A run then says what `auto` could save.
  bool names_scheduler = true;

  // Only for `ratchet::tune`; a file has no such keys. If set, they take the place of `search` and
  // `scheduler`. Each call must make a new object that knows nothing yet: a resumed experiment tells it all
  // again.
  std::function<std::unique_ptr<Searcher>(const Space&, std::uint64_t seed)> own_searcher;
  std::function<std::unique_ptr<Scheduler>(const Space&, std::uint64_t seed)> own_scheduler;

  /// Reads a YAML or JSON file. Each override is `a.b=value`, as for `--set`. Throws InputError.
  static Experiment load(const std::filesystem::path& path, const std::vector<std::string>& overrides = {},
                         Purpose purpose = Purpose::tune);
};

}  // namespace ratchet
