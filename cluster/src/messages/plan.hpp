#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "messages/ids.hpp"
#include "messages/manifest.hpp"
#include "messages/objective.hpp"

namespace ratchet {

/// Holds when the metric is finite and at most `at_most`, or at least `at_least`.
struct Bound {
  std::string metric;
  std::optional<double> at_most;
  std::optional<double> at_least;
};

/// A trial ends when any of these holds.
struct Stops {
  std::int64_t iteration = std::numeric_limits<std::int64_t>::max();
  Seconds total_seconds = kForever;
  std::vector<Bound> bounds;
};

/// An experiment's `command`, and the keys that go with it.
struct Script {
  std::string command;
  std::vector<std::string> parameters;  ///< all that the space has
  std::map<std::string, std::string> patterns;
  std::string dir;
};

/// How to start a runner.
struct Program {
  std::vector<std::string> argv;
  std::string folder;  ///< the experiment file's folder on the head's machine
  std::map<std::string, std::string> env;
  /// If there are any, a remote worker fetches them under `files_id` and runs the program in its copy.
  std::optional<Contents> files;
  bool reuse = true;
  /// The worker's own executable is then the runner, and `argv` only names the program in messages.
  std::optional<Script> script;
  /// JSON for job/: the image, the data and the further commands. Empty if the runner needs none of that.
  std::string job;
};

/// What a worker must know of an experiment to run its trials.
struct Plan {
  enum class Cadence { automatic, fixed, never };

  ExperimentId experiment{};
  Program program;
  Objective objective;
  Stops stops;
  Cadence cadence = Cadence::automatic;
  std::int64_t every = 1;
  Seconds step_timeout = kForever;
  bool delivers = false;  ///< it has outputs to upload when a trial finishes
  bool keepable = false;  ///< the head may answer an attempt's end with `Keep`
};

}  // namespace ratchet
