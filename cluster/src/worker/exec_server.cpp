#include "worker/exec_server.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <sstream>
#include <system_error>
#include <utility>

#include "os/local_socket.hpp"

namespace ratchet::worker {
namespace {

/// What the command leaves running could write for ever. A pipe or a terminal holds less than this many
/// reads.
constexpr int kMostReadsAfterExit = 64;

// A session's leader takes the first terminal that it opens for its own.
constexpr const char* kOnTerminal = R"(: <>/proc/self/fd/0; export TERM="$0"; exec "$@")";
constexpr const char* kShell = "command -v bash >/dev/null && exec bash; exec sh";

/// The side that this process keeps is `first`.
os::Ends make_terminal() {
  constexpr int kFlags = O_RDWR | O_NOCTTY | O_CLOEXEC;
  os::Descriptor own(::posix_openpt(kFlags));
  os::Descriptor other(own && ::unlockpt(own.get()) == 0 ? ::ioctl(own.get(), TIOCGPTPEER, kFlags) : -1);
  if (!other) os::throw_errno("cannot make a terminal");
  return {std::move(own), std::move(other)};
}

}  // namespace

ExecServer::ExecServer(os::Loop& loop, std::shared_ptr<const job::Launch> launch,
                       std::function<void(std::string)> send)
    : loop_(loop),
      launch_(std::move(launch)),
      channel_(loop,
               {std::move(send), [this](Kind kind, const std::string& bytes) { on_message(kind, bytes); },
                [this] { pass_output(); }}),
      retry_(loop, [this] { write_input(); }) {}

void ExecServer::on_message(Kind kind, const std::string& bytes) {
  if (kind == Kind::input) {
    if (bytes.empty()) input_ = {};
    unwritten_ = bytes;
    return write_input();
  }
  channel_.acknowledge();
  if (kind == Kind::size) resize(bytes);
  if (kind != Kind::start || process_) return;
  try {
    start(os::split_words(bytes));
  } catch (const std::exception& error) {
    channel_.send(Kind::failure, error.what());
  }
}

void ExecServer::start(std::vector<std::string> words) {
  if (!launch_ || words.size() < 2)
    throw std::runtime_error(
        "that trial has no environment to enter; only one with `run`, `image`, data or `termination_protect` "
        "has");
  const job::FolderLayout layout(*launch_);
  if (std::error_code ignored; !exists(layout.keeper_socket(), ignored))
    throw std::runtime_error("its environment is not ready yet; its log says what it waits for");
  const std::string terminal = words[0];
  std::vector<std::string> argv;
  if (!terminal.empty()) argv = {"sh", "-c", kOnTerminal, terminal};
  if (words.size() == 2) argv.insert(argv.end(), {"sh", "-c", kShell});
  for (std::size_t at = 2; at < words.size(); ++at) argv.push_back(layout.rewrite(words[at]));

  os::Ends in = terminal.empty() ? os::make_pipe() : os::Ends();
  os::Ends out = terminal.empty() ? os::make_pipe() : make_terminal();
  os::Ends err = terminal.empty() ? os::make_pipe() : os::Ends();
  const int output = out.second.get();
  input_ = in.second ? std::move(in.second) : os::Descriptor(::fcntl(out.first.get(), F_DUPFD_CLOEXEC, 0));
  outputs_[0].source = std::move(out.first);
  outputs_[1].source = std::move(err.first);
  for (const os::Descriptor* own : {&input_, &outputs_[0].source, &outputs_[1].source}) {
    if (*own) os::set_nonblocking(*own);
  }
  resize(words[1]);
  process_.emplace(
      layout.keeper_socket(), job::KeeperChild::Role::exec, layout.last_workdir(), argv,
      std::vector{in.first ? in.first.get() : output, output, err.second ? err.second.get() : output});
  exit_ = loop_.on_readable(process_->descriptor(), [this] { on_exit(); });
  pass_output();
}

void ExecServer::resize(const std::string& size) const {
  winsize window{};
  if (std::istringstream(size) >> window.ws_row >> window.ws_col) ::ioctl(input_.get(), TIOCSWINSZ, &window);
}

void ExecServer::write_input() {
  const ssize_t count = ::write(input_.get(), unwritten_.data(), unwritten_.size());
  if (count < 0 && errno != EAGAIN) unwritten_.clear();  // nobody reads it
  if (count > 0) unwritten_.erase(0, static_cast<std::size_t>(count));
  unwritten_.empty() ? channel_.acknowledge() : retry_.set_in(0.005);
}

// It reads only while the tunnel is idle, so a slow reader holds up the command and not this worker.
void ExecServer::pass_output() {
  for (Output& output : outputs_) {
    output.readable.reset();
    if (!output.source) continue;
    std::string bytes(job::ExecChannel::kChunk, '\0');
    const ssize_t count = ::read(output.source.get(), bytes.data(), bytes.size());
    if (count == 0 || (count < 0 && errno != EAGAIN)) output.source = {};
    if (count > 0) channel_.send(output.kind, bytes.substr(0, static_cast<std::size_t>(count)));
  }
  if (last_word_ && (channel_.idle() || ++reads_after_exit_ == kMostReadsAfterExit)) {
    for (Output& output : outputs_) output.source = {};
    channel_.send(last_word_->first, last_word_->second);
    last_word_.reset();
  }
  for (Output& output : outputs_) {
    if (output.source && channel_.idle())
      output.readable = loop_.on_readable(output.source.get(), [this] { pass_output(); });
  }
}

void ExecServer::on_exit() {
  exit_.reset();
  last_word_ = {Kind::failure, "its environment is gone"};
  try {
    if (const std::optional<int> status = process_ ? process_->wait() : std::nullopt) {
      const int number = WIFSIGNALED(*status) ? 128 + WTERMSIG(*status) : WEXITSTATUS(*status);
      last_word_ = {Kind::status, std::to_string(number)};
    }
  } catch (const std::runtime_error& error) {
    last_word_ = {Kind::failure, error.what()};
  }
  if (channel_.idle()) pass_output();
}

}  // namespace ratchet::worker
