#include "worker/runner.hpp"

#include "os/process_tree.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <stdexcept>
#include <utility>

namespace ratchet::worker {
namespace {

constexpr std::size_t kReadBytes = 64 << 10;
/// Bounds on what is read in one go, since a child of the runner could write for ever. A pipe holds less.
constexpr int kMostOutputReads = 16;
constexpr int kMostEventReads = 128;
/// For a runner that has closed its socket to exit.
constexpr Seconds kExitLimit = 10;

os::Spawn guardian(const os::Descriptor& lifeline) {
  return {.executable = "/bin/sh",
          .argv = {"ratchet-guardian", "-c", "trap '' HUP INT QUIT TERM USR1 USR2; read _; kill -KILL 0"},
          .folder = "/",
          .descriptors = {lifeline.get(), -1, -1},
          .group = 0,
          .blocked_signals = {SIGHUP, SIGINT, SIGTERM}};
}

}  // namespace

Runner::Runner(os::Loop& loop, os::Reaper& reaper, os::Spawn command, Listener listener)
    : reaper_(reaper),
      listener_(std::move(listener)),
      retry_(loop, [this] { write_orders(); }),
      exit_limit_(loop, [this] { die({"closed its connection to the worker"}); }) {
  os::Ends lifeline = os::make_pipe();
  os::Ends socket = os::make_socket_pair();
  os::Ends output = os::make_pipe();
  os::set_nonblocking(socket.first);
  os::set_nonblocking(output.first);
  guardian_ = os::spawn(guardian(lifeline.first));
  os::kill_on_close(lifeline.first, guardian_);
  command.descriptors = {-1, output.second.get(), output.second.get(), lifeline.first.get(),
                         socket.second.get()};
  command.environment["RATCHET_RUNNER_FD"] = std::to_string(command.descriptors.size() - 1);
  command.group = guardian_;
  try {
    pid_ = os::spawn(command);
  } catch (...) {
    end_group();
    throw;
  }
  reaper_.watch(*pid_, [this](int status) { on_exit(status); });
  lifeline_ = std::move(lifeline.second);
  socket_ = std::move(socket.first);
  output_ = std::move(output.first);
  events_readable_ = loop.on_readable(socket_.get(), [this] { read_events(); });
  output_readable_ = loop.on_readable(output_.get(), [this] { read_output(); });
}

Runner::~Runner() { end_group(); }

// The guardian is not reaped before this, so its number cannot have gone to another group.
void Runner::end_group() {
  ::kill(-guardian_, SIGKILL);
  if (pid_) {
    ::kill(*pid_, SIGKILL);  // it may have left the group
    reaper_.forget(*pid_);
  }
  reaper_.forget(guardian_);
}

std::vector<pid_t> Runner::processes() const {
  return pid_ ? os::family_and_group_of(*pid_, guardian_) : std::vector<pid_t>();
}

void Runner::send(std::string_view order) {
  unsent_ += order;
  write_orders();
}

void Runner::write_orders() {
  const ssize_t count = ::send(socket_.get(), unsent_.data(), unsent_.size(), MSG_NOSIGNAL);
  if (count < 0 && errno != EAGAIN) return;  // its exit will tell
  if (count > 0) unsent_.erase(0, static_cast<std::size_t>(count));
  if (!unsent_.empty()) retry_.set_in(0.001);
}

void Runner::read_output() {
  std::array<char, kReadBytes> buffer;
  for (int reads = 0; reads < kMostOutputReads; ++reads) {
    const ssize_t count = ::read(output_.get(), buffer.data(), buffer.size());
    if (count == 0) output_readable_.reset();
    if (count <= 0) return;
    listener_.on_output({buffer.data(), static_cast<std::size_t>(count)});
  }
}

bool Runner::read_events() {
  std::array<char, kReadBytes> buffer;
  const ssize_t count = ::read(socket_.get(), buffer.data(), buffer.size());
  if (count == 0 || (count < 0 && errno != EAGAIN)) {
    events_readable_.reset();
    exit_limit_.set_in(kExitLimit);
  }
  if (count <= 0) return false;

  const std::size_t searched = unparsed_.size();
  unparsed_.append(buffer.data(), static_cast<std::size_t>(count));
  const std::weak_ptr<void> alive = lifetime_.watch();
  std::size_t begin = 0;
  for (std::size_t end = unparsed_.find('\n', searched); end != std::string::npos;
       end = unparsed_.find('\n', begin)) {
    RunnerEvent event;
    try {
      event = parse_event(std::string_view(unparsed_).substr(begin, end - begin));
    } catch (const std::invalid_argument& error) {
      die({std::string("sent a line that the worker cannot use: ") + error.what()});
      return false;
    }
    begin = end + 1;
    const auto on_event = listener_.on_event;
    on_event(event);
    if (alive.expired()) return false;
  }
  unparsed_.erase(0, begin);
  if (unparsed_.size() <= kMaxLineBytes) return true;
  die({"sent a line of more than 4 MiB, which is the limit"});
  return false;
}

void Runner::on_exit(int status) {
  pid_.reset();
  const std::weak_ptr<void> alive = lifetime_.watch();
  for (int reads = 0; reads < kMostEventReads && read_events(); ++reads) {
  }
  if (alive.expired()) return;
  die(os::exit_cause_of(status));
}

void Runner::die(const Death& death) {
  read_output();
  const auto on_death = listener_.on_death;
  on_death(death);
}

}  // namespace ratchet::worker
