#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <span>
#include <string_view>

namespace ratchet::store {

/// An open file, closed on exec. Failures throw std::system_error, naming the path.
class File {
 public:
  /// `flags` and `mode` are those of open(2).
  File(std::filesystem::path path, int flags, mode_t mode = 0666);
  /// Opens for reading; none if there is no such file.
  static std::optional<File> if_present(const std::filesystem::path& path);

  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  ~File();

  int descriptor() const { return descriptor_; }
  bool is_same_as(const File& other) const;

  /// Returns the part of `buffer` that it filled: empty at the end of the file.
  std::string_view read(std::span<char> buffer);
  void write(std::string_view bytes);
  /// Unlike the destructor, this reports the write errors that a network file system holds back until now.
  void close();

  /// Throws for `errno`: "cannot <verb> <path>: <cause>".
  [[noreturn]] void fail(std::string_view verb) const;

 private:
  std::filesystem::path path_;
  int descriptor_;
};

/// Makes a new file, or replaces what an old one holds. Syncs nothing.
void write_file(const std::filesystem::path& path, std::string_view bytes);

}  // namespace ratchet::store
