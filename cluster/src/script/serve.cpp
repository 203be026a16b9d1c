#include "script/serve.hpp"

#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <optional>
#include <stdexcept>

#include <nlohmann/json.hpp>

#include "job/json.hpp"
#include "json/tree.hpp"
#include "json/writer.hpp"
#include "os/runner_process.hpp"
#include "runner/protocol.hpp"
#include "script/script_run.hpp"

namespace ratchet {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Script, command, parameters, patterns, dir)
}  // namespace ratchet

namespace ratchet::msg {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Node, rank, count, master_address, master_port)
}  // namespace ratchet::msg

namespace ratchet::script {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Setup, script, objective, saves, spot, steps, folders, root, outputs,
                                   processes, node)

namespace {

using Json = nlohmann::json;

/// On a spot machine a shutdown script may tell a script to save and quit just before the worker hears of it.
constexpr Seconds kSpotGrace = 1;
/// A script that ends this many more iterations after SIGINT has ignored it.
constexpr int kMostStepsAfterInterrupt = 3;

[[noreturn]] void end_group() {
  ::kill(0, SIGKILL);
  std::abort();
}

bool died_of_notice(int status) {
  const int signal =
      WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - 128;  // as a shell passes it on
  return signal == SIGINT || signal == SIGTERM;
}

class ScriptRunner {
 public:
  ScriptRunner(int socket, Setup setup) : socket_(socket), setup_(std::move(setup)) {}

  [[noreturn]] void serve() {
    send(runner::event::hello(true));
    try {
      while (true) std::visit([this](const auto& order) { obey(order); }, receive());
    } catch (const std::exception& error) {
      send(runner::event::error("script", error.what(), script_ && script_->noticed(), false));
    }
    std::_Exit(EXIT_FAILURE);
  }

 private:
  void obey(const runner::Start& start) {
    script_.emplace(setup_, start.settings);
    iteration_ = start.settings.iteration;
    send(runner::event::kReady);
  }

  void obey(const runner::Run& run) {
    ScriptRun& script = script_.value();
    halted_ = false;
    for (Seconds spent = 0;;) {
      const std::optional<ScriptRun::Item> item = script.next();
      if (!item) {
        if (const std::optional<int> status = script.exit_status()) return conclude(script, *status);
        if (leaving(script) && script.at_rest()) return idle(script.noticed());
        leaving(script) ? script.interrupt() : script.proceed();
        if (script.wait(socket_)) read_orders();
      } else if (!item->is_copy) {
        send_result(*item);
        // Once it is interrupted, its last save belongs to its last result, whatever the lease.
        if (script.interrupted() ? ++steps_after_interrupt_ == kMostStepsAfterInterrupt
                                 : run.ends_at(iteration_, spent += item->seconds, item->report.metrics))
          return idle(script.noticed());
      } else {
        return idle(script.noticed(), true);
      }
    }
  }

  void obey(const runner::Halt& /*halt*/) {}

  void obey(const runner::Save& save) {
    if (script_.value().save(save.dir, save.last)) return send(runner::event::kSaved);
    send(json::object("event", "unchanged") + '\n');
  }

  void obey(const runner::End& /*end*/) {
    if (script_ && (script_->exit_status() || script_->at_rest())) script_->finish();
    send(runner::event::ended(false));
  }

  bool leaving(const ScriptRun& script) {
    // Only a halt can come during a run.
    for (; unread_.find('\n') != std::string::npos; halted_ = true) receive();
    // If a further node stopped by itself, node 0 would hang in the middle of a step.
    return halted_ || (script.noticed() && setup_.node.rank == 0);
  }

  void conclude(ScriptRun& script, int status) {
    const bool halted_first = leaving(script) && script.interrupted();
    for (const Seconds until = os::now() + kSpotGrace;
         setup_.spot && status == 0 && os::now() < until && !leaving(script);) {
      if (script.wait(socket_)) read_orders();
    }
    const bool preempted =
        halted_first || script.noticed() || died_of_notice(status) || (setup_.spot && halted_);
    if (!preempted && status != 0)
      throw std::runtime_error(script.culprit() + ' ' + os::describe_exit(status));
    // A script that was killed unawares may have been in the middle of a write.
    const bool changed = (status == 0 || script.interrupted()) && script.copy_at_exit();
    idle(preempted, changed, !preempted);
  }

  void send_result(const ScriptRun::Item& step) {
    iteration_ = step.report.iteration.value_or(iteration_ + 1);
    send(json::object("event", "result", "iteration", iteration_, "seconds", step.seconds, "metrics",
                      json::Raw{step.report.metrics.to_json()}) +
         '\n');
  }

  void idle(bool notice, bool changed = false, bool finished = false) const {
    send(json::object("event", "idle", "notice", notice, "changed", changed, "finished", finished) + '\n');
  }

  void send(std::string_view line) const {
    if (::send(socket_, line.data(), line.size(), MSG_NOSIGNAL) != std::ssize(line)) end_group();
  }

  void read_orders() {
    std::array<char, 16 << 10> buffer;
    const ssize_t count = ::recv(socket_, buffer.data(), buffer.size(), 0);
    if (count <= 0) end_group();
    unread_.append(buffer.data(), static_cast<std::size_t>(count));
  }

  runner::Order receive() {
    while (unread_.find('\n') == std::string::npos) read_orders();
    const std::size_t end = unread_.find('\n');
    runner::Order order = runner::parse_order(std::string_view(unread_).substr(0, end));
    unread_.erase(0, end + 1);
    return order;
  }

  int socket_;
  Setup setup_;
  std::optional<ScriptRun> script_;
  std::string unread_;
  std::int64_t iteration_ = 0;
  int steps_after_interrupt_ = 0;
  bool halted_ = false;
};

}  // namespace

std::string Setup::to_json() const { return json::dump(Json(*this)); }

void serve(const std::string& argument) {
  const int socket = os::take_runner_socket();
  ScriptRunner(socket, Json::parse(argument).get<Setup>()).serve();
}

}  // namespace ratchet::script
