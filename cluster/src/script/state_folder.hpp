#pragma once

#include <filesystem>
#include <optional>

#include "messages/manifest.hpp"
#include "os/file.hpp"

namespace ratchet::script {

/// A summary of a folder at one moment. It is made from the files' names, sizes and times, so no file is
/// read.
struct Fingerprint {
  Hash names_sizes_and_times;
  bool empty = true;
  /// A file was written so lately that the next write could leave its time the same.
  bool recent = false;
  double written_at = 0;  ///< the Unix time of its newest file

  bool same_as(const Fingerprint& other) const {
    return names_sizes_and_times == other.names_sizes_and_times;
  }
};

/// The folder in which a script keeps its state.
class StateFolder {
 public:
  /// A new private folder, or the restored checkpoint itself.
  explicit StateFolder(std::filesystem::path path);

  /// A place that the script insists on. It waits until no other trial on this machine uses it, empties it,
  /// and puts in the restored checkpoint, if any. Files that no trial left there are moved beside it, never
  /// removed.
  ///
  /// The nodes of one attempt give the same `group`. If they meet in one folder, the first prepares it for
  /// all.
  StateFolder(const std::filesystem::path& path, const std::filesystem::path& restore,
              const std::string& group);

  /// Remembers what the trial leaves in a fixed place, so that later changes are known to be the user's.
  void release();

  const std::filesystem::path& path() const { return path_; }
  Fingerprint fingerprint() const;

  /// Whether some process has one of its files open for writing, as far as the file system tells.
  bool being_written() const;

  /// Copies it into the empty folder `to`, following links. False, leaving `to` empty, if it is no longer as
  /// `seen`.
  bool copy_to(const std::filesystem::path& to, const Fingerprint& seen) const;

 private:
  void empty_out(bool keep_files) const;
  void write_claim(const std::string& text);

  std::filesystem::path path_;
  std::optional<os::File> claim_;
};

}  // namespace ratchet::script
