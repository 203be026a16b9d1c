// Preloaded into a head, this logs each call that changes the experiment's folder, SQLite's included, and
// makes one of them go wrong. faulty_disk.py sets it up and reads the log.

#include <dlfcn.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <string>
#include <string_view>

namespace {

struct Settings {
  const char* root = std::getenv("FAULT_ROOT");
  const char* log = std::getenv("FAULT_LOG");
  const char* pattern = std::getenv("FAULT_PATTERN");  ///< of the log lines that are counted
  const char* number = std::getenv("FAULT_NUMBER");    ///< which of them goes wrong, from 1
  const char* effect = std::getenv("FAULT_EFFECT");    ///< error or death
};

const Settings settings;
std::atomic<long> matches = 0;

// The head's children get a sound disk.
[[gnu::constructor]] void leave_children_alone() { ::unsetenv("LD_PRELOAD"); }

std::string path_of(int descriptor) {
  std::array<char, PATH_MAX> path{};
  const std::string link = "/proc/self/fd/" + std::to_string(descriptor);
  return ::readlink(link.c_str(), path.data(), path.size() - 1) > 0 ? path.data() : "";
}

void record(const std::string& line) {
  const int log = ::open(settings.log, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
  ::syscall(SYS_write, log, (line + "\n").c_str(), line.size() + 1);
  ::close(log);
}

/// Calls the C library's function `name`, unless this is the call to fail.
template <class Result, class... Arguments>
Result intercept(const char* name, const char* verb, std::string_view path, std::string_view new_path,
                 Arguments... arguments) {
  const auto real = reinterpret_cast<Result (*)(Arguments...)>(::dlsym(RTLD_NEXT, name));
  if (settings.root == nullptr || !path.starts_with(settings.root)) return real(arguments...);

  const std::size_t root = std::string_view(settings.root).size();
  std::string line = std::string(verb).append(" .").append(path.substr(root));
  if (!new_path.empty()) line.append(" .").append(new_path.substr(root));
  if (::fnmatch(settings.pattern, line.c_str(), 0) == 0 && ++matches == std::atol(settings.number)) {
    record("fault " + line);
    if (std::string_view(settings.effect) == "death") {
      ::usleep(5000);  // a thread that ought to wait for this call has time to show that it does not
      ::kill(::getpid(), SIGKILL);
    }
    errno = EIO;
    return -1;
  }
  const Result result = real(arguments...);
  if (result >= 0) record(line);
  return result;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved
extern "C" {

ssize_t write(int file, const void* bytes, size_t size) {
  // The head's signal handler writes to a pipe, and may not allocate.
  static const auto real = reinterpret_cast<decltype(&write)>(::dlsym(RTLD_NEXT, "write"));
  struct stat status {};
  if (::fstat(file, &status) != 0 || !S_ISREG(status.st_mode)) return real(file, bytes, size);
  return intercept<ssize_t>("write", "write", path_of(file), {}, file, bytes, size);
}

ssize_t pwrite(int file, const void* bytes, size_t size, off_t offset) {
  return intercept<ssize_t>("pwrite", "write", path_of(file), {}, file, bytes, size, offset);
}

ssize_t pwrite64(int file, const void* bytes, size_t size, off64_t offset) {
  return intercept<ssize_t>("pwrite64", "write", path_of(file), {}, file, bytes, size, offset);
}

ssize_t sendfile(int file, int from, off_t* offset, size_t size) noexcept {
  return intercept<ssize_t>("sendfile", "write", path_of(file), {}, file, from, offset, size);
}

int ftruncate64(int file, off64_t size) noexcept {
  return intercept<int>("ftruncate64", "truncate", path_of(file), {}, file, size);
}

int fsync(int file) { return intercept<int>("fsync", "sync", path_of(file), {}, file); }

int fdatasync(int file) { return intercept<int>("fdatasync", "datasync", path_of(file), {}, file); }

int rename(const char* from, const char* to) noexcept {
  return intercept<int>("rename", "rename", from, to, from, to);
}

int mkdir(const char* path, mode_t mode) noexcept {
  // A sanitizer makes the folder of its reports before it can serve a lock, and before `settings` is read.
  if (settings.root == nullptr) return static_cast<int>(::syscall(SYS_mkdirat, AT_FDCWD, path, mode));
  // A thread that finds a folder there may sync its parent at once. The log must not show that first.
  static std::mutex making_and_recording;
  const std::lock_guard lock(making_and_recording);
  return intercept<int>("mkdir", "mkdir", path, {}, path, mode);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
