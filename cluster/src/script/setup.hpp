#pragma once

#include <map>
#include <string>
#include <vector>

#include "job/spec.hpp"
#include "messages/to_worker.hpp"

namespace ratchet::script {

/// Stands in commands for `Setup::root`, which may need quotes.
inline constexpr std::string_view kRootWord = "ratchet_job_folder";

/// What the runner of a script is told when it starts.
struct Setup {
  /// The exports to follow; see `ExportTrail`. The job's proxy takes them from where they are held, if they
  /// are.
  struct Exports {
    std::map<std::string, std::string> folders;  ///< by name
    std::string held_for_checkpoint;
    std::string held_for_upload;
  };

  Script script;
  Objective objective;
  Stops stops;
  Seconds step_timeout = kForever;
  bool saves = true;
  Seconds grace = 0;  ///< see `Terms::grace`
  /// The script's folder, which holds the restored checkpoint if there is one. Empty with `checkpoint.dir`.
  std::string state;
  std::string state_alias;           ///< see `worker::StatePlace::alias`
  bool runs_in_state = false;        ///< `workdir: private`
  std::vector<job::Step> steps;      ///< in place of the script's command
  std::vector<std::string> folders;  ///< to make first
  std::string root;
  /// Folders that are part of its checkpoints, by their names there.
  std::map<std::string, std::string> outputs;
  Exports exports;
  std::int64_t processes = 1;
  msg::Node node;

  /// `steps`, or else the script's command as the only one.
  std::vector<job::Step> steps_to_run() const;

  std::string to_json() const;
  static Setup from_json(const std::string& text);
};

}  // namespace ratchet::script
