#pragma once

#include <functional>
#include <string>
#include <vector>

#include "job/launch.hpp"
#include "job/url.hpp"
#include "os/process.hpp"

namespace ratchet::job {

/// The folder in which a worker's attempts share an import from git or a bucket.
std::filesystem::path import_cache(const std::filesystem::path& scratch, const Data& import);

/// Moves an attempt's data. Its calls block, and the programs that they run stay in this process group.
class Storage {
 public:
  /// `variables` are the job's, which may hold credentials. `launch` must outlive it.
  Storage(const Launch& launch, const os::Environment& variables);

  /// Makes the job's own folder, with its imports and mounts. Throws std::runtime_error with the cause.
  void prepare() const;

  /// Uploads the exports, and tries each a few times. If that fails, returns why.
  std::string deliver() const;
  /// Copies what `deliver` uploads into an empty checkpoint, and takes it from one in a later attempt.
  void save_outputs(const std::filesystem::path& checkpoint) const;
  void restore_outputs(const std::filesystem::path& checkpoint) const;

  /// Copies the exports into a checkpoint, and takes them out of a restored one. So what a trial wrote there
  /// before it was interrupted is still delivered.
  void add_exports_to(const std::filesystem::path& checkpoint) const;
  void take_exports_from(const std::filesystem::path& checkpoint) const;

  /// The folder on this worker that a local URL names.
  std::filesystem::path local_path(const Data& data) const;

 private:
  using Path = std::filesystem::path;

  Path make_place(const Path& place) const;
  void fetch(const Data& import) const;
  void check_out(const Data& import, const Url& url, const Path& folder) const;
  void mount(const Data& mount) const;
  void link_project(const Path& part) const;
  Path export_in(const Path& held, const Path& place) const;
  void upload(const Data& output) const;
  /// `leaves_out` gets each path as the commands see it.
  void copy_exports(const Path& held, const Path& into,
                    const std::function<bool(const Path&)>& leaves_out) const;
  void copy(const Path& from, const Path& into) const;
  void rclone(const Url& url, std::vector<std::string> words) const;

  const Launch& launch_;
  FolderLayout layout_;
  os::Environment environment_;
};

}  // namespace ratchet::job
