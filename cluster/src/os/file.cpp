#include "os/file.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

namespace ratchet::os {

void throw_errno(const std::string& what) { throw std::system_error(errno, std::generic_category(), what); }

Descriptor::~Descriptor() {
  if (fd_ >= 0) ::close(fd_);
}

Ends make_pipe() {
  std::array<int, 2> fds{};
  if (::pipe2(fds.data(), O_CLOEXEC) != 0) throw_errno("cannot make a pipe");
  return {Descriptor(fds[0]), Descriptor(fds[1])};
}

Ends make_socket_pair() {
  std::array<int, 2> fds{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds.data()) != 0)
    throw_errno("cannot make a socket");
  return {Descriptor(fds[0]), Descriptor(fds[1])};
}

void set_nonblocking(const Descriptor& descriptor) {
  if (::fcntl(descriptor.get(), F_SETFL, O_NONBLOCK) != 0) throw_errno("cannot set up a descriptor");
}

File::File(std::filesystem::path path, int flags, unsigned mode)
    : path_(std::move(path)), descriptor_(::open(path_.c_str(), flags | O_CLOEXEC, mode)) {
  if (!descriptor_) throw_errno("cannot open " + path_.string());
}

std::uint64_t File::size() const {
  struct stat status {};
  if (::fstat(descriptor(), &status) != 0) throw_errno("cannot read " + path_.string());
  return static_cast<std::uint64_t>(status.st_size);
}

std::size_t File::read_at(std::uint64_t offset, char* into, std::size_t length) const {
  std::size_t done = 0;
  while (done < length) {
    const ssize_t count =
        ::pread(descriptor(), into + done, length - done, static_cast<off_t>(offset + done));
    if (count < 0) throw_errno("cannot read " + path_.string());
    if (count == 0) break;
    done += static_cast<std::size_t>(count);
  }
  return done;
}

void File::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor(), bytes.data(), bytes.size());
    if (count < 0) throw_errno("cannot write " + path_.string());
    bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

void File::start_sync() { ::sync_file_range(descriptor(), 0, 0, SYNC_FILE_RANGE_WRITE); }

// An error is reported only once, so a later `sync` would miss one that this had ignored.
void File::release(std::uint64_t bytes) {
  const auto length = static_cast<off_t>(bytes);
  if (::sync_file_range(descriptor(), 0, length, SYNC_FILE_RANGE_WAIT_BEFORE) != 0 && errno != ENOSYS)
    throw_errno("cannot write " + path_.string());
  ::posix_fadvise(descriptor(), 0, length, POSIX_FADV_DONTNEED);
}

void File::sync() {
  if (::fsync(descriptor()) != 0) throw_errno("cannot sync " + path_.string());
}

void sync(const std::filesystem::path& path) { File(path, O_RDONLY).sync(); }

}  // namespace ratchet::os
