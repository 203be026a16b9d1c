#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string_view>

#include "os/file.hpp"

namespace ratchet::store {

/// A file in a folder that a live head may prune or rotate, and that may be on NFS.
class File : public os::File {
 public:
  File(const std::filesystem::path& path, int flags, unsigned mode = 0666)
      : os::File(path, flags, mode), name_(path) {}
  /// Opens for reading; none if there is no such file.
  static std::optional<File> if_present(const std::filesystem::path& path);

  bool is_same_as(const File& other) const;

  /// Returns the part of `buffer` that it filled: empty at the end of the file.
  std::string_view read(std::span<char> buffer);
  /// Reports the write errors that a network file system holds back until a descriptor is closed.
  void flush() const;

  /// Throws for `errno`: "cannot <verb> <path>: <cause>".
  [[noreturn]] void fail(const std::string& verb) const { os::throw_errno("cannot " + verb + " " + name_); }

 private:
  std::string name_;
  std::uint64_t bytes_read_ = 0;
};

/// Makes a new file, or replaces what an old one holds. Syncs nothing.
void write_file(const std::filesystem::path& path, std::string_view bytes);

/// The same, all or nothing. If `is_durable`, it is on the disk on return.
void replace_file(const std::filesystem::path& path, std::string_view bytes, bool is_durable);

/// Empty if there is no such file.
std::string read_file(const std::filesystem::path& path);

}  // namespace ratchet::store
