#include "store/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <system_error>

namespace ratchet::store {

std::optional<File> File::if_present(const std::filesystem::path& path) {
  if (::access(path.c_str(), F_OK) != 0 && errno == ENOENT) return std::nullopt;  // quicker than an exception
  try {
    return File(path, O_RDONLY);
  } catch (const std::system_error& error) {
    if (error.code() == std::errc::no_such_file_or_directory || error.code() == std::errc::not_a_directory)
      return std::nullopt;
    throw;
  }
}

bool File::is_same_as(const File& other) const {
  struct stat ours {};
  struct stat theirs {};
  if (::fstat(descriptor(), &ours) != 0 || ::fstat(other.descriptor(), &theirs) != 0) fail("examine");
  return ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

std::string_view File::read(std::span<char> buffer) {
  const std::size_t count = read_at(bytes_read_, buffer.data(), buffer.size());
  bytes_read_ += count;
  return {buffer.data(), count};
}

void File::flush() const {
  if (::close(::fcntl(descriptor(), F_DUPFD_CLOEXEC, 0)) != 0) fail("write");
}

void write_file(const std::filesystem::path& path, std::string_view bytes) {
  File file(path, O_WRONLY | O_CREAT | O_TRUNC);
  file.write(bytes);
  file.flush();
}

void replace_file(const std::filesystem::path& path, std::string_view bytes, bool is_durable) {
  const std::filesystem::path draft = std::filesystem::path(path).concat(".partial");
  write_file(draft, bytes);
  if (is_durable) os::sync(draft);
  std::filesystem::rename(draft, path);
  if (is_durable) os::sync(path.parent_path());
}

std::string read_file(const std::filesystem::path& path) {
  std::optional<File> file = File::if_present(path);
  std::string bytes(file ? file->size() : 0, '\0');
  if (file) bytes.resize(file->read(bytes).size());
  return bytes;
}

}  // namespace ratchet::store
