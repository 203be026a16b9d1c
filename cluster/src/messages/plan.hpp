#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <ratchet/setting_types.hpp>

#include "messages/ids.hpp"
#include "messages/manifest.hpp"
#include "messages/objective.hpp"

namespace ratchet {

/// A condition on a metric. Besides ending a trial, one may end a run of steps so that a save can follow.
using Bound = setting::Stop;

/// A trial ends when any of these holds.
struct Stops {
  std::int64_t iteration = std::numeric_limits<std::int64_t>::max();
  Seconds total_seconds = kForever;
  std::vector<Bound> bounds;
  /// After so many iterations without a gain. The head alone sees to that, through the trial's leases.
  std::optional<std::int64_t> patience;
};

/// An experiment's `command`, and the keys that go with it.
struct Script {
  std::string command;
  std::vector<std::string> parameters;  ///< all that the space has
  std::map<std::string, std::string> patterns;
  std::string dir;
  setting::Saved saved = setting::Saved::automatic;
  bool keeps_config = false;  ///< the user says so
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
  setting::Workdir workdir = setting::Workdir::automatic;
};

/// What a worker must know of an experiment to run its trials. The transport finds the members of this
/// struct, and of those inside it, by itself. A new member needs no code there, only a new
/// `kProtocolVersion`.
struct Plan {
  using Cadence = setting::Cadence;

  ExperimentId experiment{};
  Program program;
  Objective objective;
  Stops stops;
  Cadence cadence = Cadence::automatic;
  std::int64_t every = 1;
  Seconds step_timeout = kForever;
  bool delivers = false;  ///< it has outputs to upload when a trial finishes
  bool keepable = false;  ///< the head may answer an attempt's end with `Keep`
  bool rejects_out_of_memory = true;
};

}  // namespace ratchet
