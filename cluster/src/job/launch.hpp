#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "job/spec.hpp"

namespace ratchet::job {

/// The worker passes the runner's variables to the proxy in its environment, with this prefix on each name.
/// That keeps their values out of the command line, and keeps them from acting on the proxy itself.
inline constexpr std::string_view kVariablePrefix = "RATCHET_FOR_JOB_";

/// One attempt at a `Spec`, on one worker.
struct Launch {
  Spec spec;
  std::int64_t trial = 0;
  std::vector<std::string> gpus;
  std::string work_dir;        ///< in the worker's scratch folder
  std::string project;         ///< the experiment file's folder, or a copy; empty if this worker has neither
  std::string origin;          ///< the folder itself, if this machine has it
  std::string state_dir;       ///< `checkpoint.dir`
  bool saves_exports = false;  ///< they are its state, which its script's runner watches and saves
  bool carries_exports = false;   ///< its proxy adds them to each checkpoint that its runner saves
  std::string cloud;              ///< whose metadata service the worker was told to use
  bool only_uploads = false;      ///< it restores outputs that could not be uploaded, and has no runner
  std::vector<std::string> argv;  ///< of the runner, ready to run
  std::string state;              ///< a script's folder, unless it has `checkpoint.dir`
  std::string state_alias;        ///< where the script should see that folder, if not there
  bool is_script = false;         ///< `argv` is for Ratchet itself

  std::string to_json() const;
  static Launch from_json(std::string_view text);
};

/// Where an attempt's files are on its worker, and where its commands see them.
class FolderLayout {
 public:
  using Path = std::filesystem::path;

  /// `launch` must outlive it.
  explicit FolderLayout(const Launch& launch);

  Path scratch() const { return work_dir_.parent_path(); }
  Path keeper_socket() const { return work_dir_ / "keeper"; }
  /// Has the id of the first process in the container, which is no descendant of the worker.
  Path container_pid_file() const { return work_dir_ / "container.pid"; }

  /// Holds the absolute places.
  Path root() const { return work_dir_ / "root"; }
  /// Holds the relative places, among links to what is in the project.
  Path here() const { return work_dir_ / "here"; }
  /// While one of these exists, it has the exports as of the result that is being saved, or of the last one.
  Path exports_for_checkpoint() const { return work_dir_ / "exports-for-checkpoint"; }
  Path exports_for_upload() const { return work_dir_ / "exports-for-upload"; }
  /// A place on the worker.
  Path own(const Path& place) const;

  // The rest is as the commands see it.

  Path project() const;
  /// `here` if there is a relative place, or else the project.
  Path start() const;
  /// Of an entry of `run`.
  Path workdir(const std::string& given) const;
  Path last_workdir() const;

  /// Without an image, puts `root` before each path in the text that is in an absolute place or workdir.
  std::string rewrite(std::string_view text, std::string_view root) const;
  std::string rewrite(std::string_view text) const { return rewrite(text, root().native()); }

 private:
  const Launch& launch_;
  Path work_dir_;
  std::vector<std::string> absolute_;  ///< places and workdirs
  bool has_relative_ = false;
};

/// Those that lie in no other, each once.
std::vector<std::filesystem::path> outermost(const std::vector<Data>& data);

}  // namespace ratchet::job
