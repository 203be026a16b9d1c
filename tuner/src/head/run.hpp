#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <ratchet/experiment.hpp>

#include "core/records.hpp"
#include "store/folder.hpp"

namespace ratchet::core {
class ExperimentView;
}

namespace ratchet::os {
struct Spawn;
}

namespace ratchet::providers {
struct Cluster;
}

namespace ratchet::head {

struct RunOptions {
  struct Listen {
    std::string host;
    int port = 0;
  };

  std::filesystem::path dir;
  std::optional<std::int64_t> workers;
  std::optional<Listen> listen;
  std::string advertise;          ///< the host that remote workers are told; by default, that of `listen`
  std::filesystem::path scratch;  ///< of local workers
  bool fresh = false;
  bool retry_failed = false;
  /// For an executable that is not `ratchet`: changes the command of each local worker.
  std::function<void(os::Spawn&)> adapt_worker;
  std::shared_ptr<const providers::Cluster> cluster;
  core::Flags flags;  ///< with which the settings were loaded
  std::string mirror;
  std::string cloud;  ///< whose metadata service this machine may ask for the mirror's credentials
};

/// Whoever shows a run. All calls come from the head's thread, and must not block. A note may come before
/// `on_start`.
struct RunObserver {
  /// The folder is open, and these settings are in force.
  std::function<void(const Experiment&, bool resumed)> on_start;
  std::function<void(const core::Note&)> on_note;
  /// A few times a second, and at the end.
  std::function<void(const core::ExperimentView&)> on_progress;
  /// The process is about to exit at once, on a second Ctrl-C.
  std::function<void()> on_abort;
};

struct RunOutcome {
  core::ExperimentState state = core::ExperimentState::finished;
  std::string error;
  int signal = 0;  ///< that interrupted it
  std::int64_t failed_trials = 0;
  std::string loose_ends;  ///< which machines are left, and why the mirror is not complete
  bool worked = false;     ///< false if there was nothing left to do
};

/// For `--fresh`. Returns the old folder's new name, if there was one.
std::optional<std::filesystem::path> move_aside(const store::Folder& folder);

/// A head with one experiment, new or resumed. Local workers are this executable, with the command `worker`.
/// Throws InputError before anything has changed, or std::exception if the head cannot write.
RunOutcome run(Experiment experiment, const RunOptions& options, const RunObserver& observer);

}  // namespace ratchet::head
