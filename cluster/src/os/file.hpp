#pragma once

#include <algorithm>
#include <cstdint>
#include <ctime>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

// Every failure is a std::system_error that names the path.
namespace ratchet::os {

[[noreturn]] void throw_errno(const std::string& what);

class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

/// Two connected descriptors that close on exec.
struct Ends {
  Descriptor first;  ///< of a pipe, the one to read
  Descriptor second;
};
Ends make_pipe();
Ends make_socket_pair();
void set_nonblocking(const Descriptor& descriptor);

class File {
 public:
  /// `flags` are those of open(2); close-on-exec is added.
  File(std::filesystem::path path, int flags, unsigned mode = 0666);

  int descriptor() const { return descriptor_.get(); }
  std::uint64_t size() const;

  /// Fewer than `length` bytes only at the end of the file.
  std::size_t read_at(std::uint64_t offset, char* into, std::size_t length) const;
  void write(std::string_view bytes);

  /// Has the disk begin writing, so that a later `sync` has little to wait for.
  void start_sync();
  /// Waits until so many bytes from its start have been written, and gives back the memory that caches them.
  void release(std::uint64_t bytes);
  void sync();

 private:
  std::filesystem::path path_;
  Descriptor descriptor_;
};

inline constexpr std::int64_t kNanosecondsPerSecond = 1'000'000'000;

/// A file's time as one number, which holds the years 1678 to 2261.
constexpr std::int64_t nanoseconds(const timespec& time) {
  constexpr std::int64_t kMostSeconds = 9'200'000'000;
  return std::clamp<std::int64_t>(time.tv_sec, -kMostSeconds, kMostSeconds) * kNanosecondsPerSecond +
         time.tv_nsec;
}

/// Of a file or a folder.
void sync(const std::filesystem::path& path);

}  // namespace ratchet::os
