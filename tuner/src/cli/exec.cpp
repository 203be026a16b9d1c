#include <poll.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <stdexcept>

#include <ratchet/experiment.hpp>

#include "cli/commands.hpp"
#include "control/client.hpp"
#include "job/exec_channel.hpp"
#include "job/keeper.hpp"
#include "job/proxy.hpp"
#include "os/local_socket.hpp"
#include "os/machine.hpp"

namespace ratchet::cli {
namespace {

using Kind = job::ExecChannel::Kind;

constexpr Seconds kPatience = 30;
/// The loop can watch neither a file nor, without making it non-blocking for the user's shell too, a
/// terminal.
constexpr Seconds kInputInterval = 0.01;

/// While it lives, every key goes to the far terminal as it is.
class RawTerminal {
 public:
  RawTerminal() {
    ::tcgetattr(STDIN_FILENO, &before_);
    termios raw = before_;
    ::cfmakeraw(&raw);
    ::tcsetattr(STDIN_FILENO, TCSADRAIN, &raw);
  }
  RawTerminal(const RawTerminal&) = delete;
  RawTerminal& operator=(const RawTerminal&) = delete;
  ~RawTerminal() { ::tcsetattr(STDIN_FILENO, TCSADRAIN, &before_); }

 private:
  termios before_{};
};

std::string window_size() {
  winsize window{};
  ::ioctl(STDIN_FILENO, TIOCGWINSZ, &window);
  return std::to_string(window.ws_row) + ' ' + std::to_string(window.ws_col);
}

/// When it ends, the head tells the worker, which kills the command if that still runs.
class ExecClient {
 public:
  ExecClient(const transport::Address& head, AttemptId attempt)
      : connection_(loop_, head,
                    {{},
                     [this](const msg::Packet& packet) { on_packet(packet); },
                     [this](transport::Connection::Down /*why*/) { give_up("the head has gone away"); }}),
        channel_(loop_, {[this, id = os::random_bits(), attempt](std::string bytes) {
                           connection_.send(msg::Tunnel{id, attempt, false, std::move(bytes)});
                         },
                         [this](Kind kind, const std::string& bytes) { on_message(kind, bytes); },
                         [this] { pass_input(); }}),
        input_timer_(loop_, [this] { pass_input(); }) {}

  int run(const std::vector<std::string>& command) {
    std::vector<std::string> words = {"", window_size()};
    std::optional<RawTerminal> raw;
    if (::isatty(STDIN_FILENO) != 0 && ::isatty(STDOUT_FILENO) != 0) {
      const std::string terminal = os::this_environment()["TERM"];
      words[0] = terminal.empty() ? "dumb" : terminal;
      raw.emplace();
    }
    words.insert(words.end(), command.begin(), command.end());
    channel_.send(Kind::start, os::join_words(words));
    const auto signals = loop_.on_signals({SIGWINCH, SIGINT, SIGTERM, SIGHUP}, [this](int signal) {
      signal == SIGWINCH ? channel_.send(Kind::size, window_size()) : finish(128 + signal);
    });
    loop_.run();
    if (!status_) throw std::runtime_error(problem_);
    return *status_;
  }

 private:
  void on_packet(const msg::Packet& packet) {
    const auto* tunnel = std::get_if<msg::Tunnel>(&packet);
    if (tunnel == nullptr) return;
    tunnel->closed ? give_up("the trial's worker has gone away") : channel_.on_packet(tunnel->bytes);
  }

  void on_message(Kind kind, const std::string& bytes) {
    if (kind == Kind::status) return finish(std::stoi(bytes));
    if (kind == Kind::failure) return give_up(bytes);
    std::FILE* stream = kind == Kind::errors ? stderr : stdout;
    if (std::fwrite(bytes.data(), 1, bytes.size(), stream) != bytes.size() || std::fflush(stream) != 0)
      os::throw_errno("cannot write the command's output");
    channel_.acknowledge();
  }

  void pass_input() {
    if (input_ended_ || !channel_.idle()) return;
    pollfd input{STDIN_FILENO, POLLIN, 0};
    if (::poll(&input, 1, 0) <= 0) return input_timer_.set_in(kInputInterval);
    std::string bytes(job::ExecChannel::kChunk, '\0');
    const ssize_t count = ::read(STDIN_FILENO, bytes.data(), bytes.size());
    input_ended_ = count <= 0;
    channel_.send(Kind::input, bytes.substr(0, input_ended_ ? 0 : static_cast<std::size_t>(count)));
  }

  void finish(int status) {
    status_ = status;
    loop_.stop();
  }

  void give_up(const std::string& problem) {
    if (problem_.empty()) problem_ = problem;
    loop_.stop();
  }

  os::Loop loop_;
  transport::Connection connection_;
  job::ExecChannel channel_;
  os::Timer input_timer_;
  bool input_ended_ = false;
  std::optional<int> status_;
  std::string problem_;
};

}  // namespace

int execute(const ExecCommand& command) {
  if (os::join_words(command.words).size() > job::ExecChannel::kChunk)
    throw InputError(
        "the command is longer than 64 KiB, which is the limit; send it to `sh` on standard input");
  const store::Folder folder = control::experiment_at(command.dir);
  control::Client client(folder);
  const std::optional<head::Reply> reply =
      client.ask(head::ExecRequest{control::entry_name(folder), command.trial}, kPatience);
  if (!reply)
    throw std::runtime_error("found no head for " + command.dir.string() + " (" + client.problem() + ")");
  return ExecClient(client.join_file().for_command(), reply->attempt).run(command.words);
}

int execute(const ServeJobCommand& command) {
  if (command.role == "proxy") job::serve_proxy(command.setup);
  if (command.role == "keeper") job::serve_keeper(command.setup);
  throw InputError("only a worker starts this command");
}

}  // namespace ratchet::cli
