#include "job/proxy.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <sstream>
#include <utility>

#include <nlohmann/json.hpp>

#include "job/container.hpp"
#include "job/keeper.hpp"
#include "job/storage.hpp"
#include "json/writer.hpp"
#include "os/bundle.hpp"
#include "os/command.hpp"
#include "os/local_socket.hpp"
#include "os/machine.hpp"
#include "os/runner_process.hpp"

namespace ratchet::job {
namespace {

namespace fs = std::filesystem;

/// The worker refuses a longer line, so there is no use in waiting for its end.
constexpr std::size_t kLongestLine = 5 << 20;

os::Environment take_variables() {
  os::Environment variables;
  for (const auto& [name, value] : os::this_environment()) {
    if (!name.starts_with(kVariablePrefix)) continue;
    variables[name.substr(kVariablePrefix.size())] = value;
    ::unsetenv(name.c_str());
  }
  return variables;
}

/// False if the peer is gone, or with MSG_DONTWAIT has sent nothing.
bool read_more(const os::Descriptor& socket, std::string& text, int flags = 0) {
  std::array<char, 64 << 10> buffer;
  const ssize_t count = ::recv(socket.get(), buffer.data(), buffer.size(), flags);
  if (count > 0) text.append(buffer.data(), static_cast<std::size_t>(count));
  return count > 0;
}

void send(const os::Descriptor& socket, std::string_view text) {
  ::send(socket.get(), text.data(), text.size(), MSG_NOSIGNAL);  // reading tells when the peer is gone
}

class Proxy {
 public:
  Proxy(Launch launch, os::Descriptor worker)
      : launch_(std::move(launch)),
        layout_(launch_),
        variables_(take_variables()),
        storage_(launch_, variables_),
        worker_(std::move(worker)) {}

  [[noreturn]] void serve() {
    try {
      if (launch_.only_uploads) {
        send(worker_, "{\"event\":\"hello\",\"protocol\":1,\"saves\":false}\n");
      } else {
        storage_.prepare();
        start_keeper();
        start_runner();
      }
      while (relay()) {
      }
    } catch (const std::exception& error) {
      tell("error", error.what());
    }
    std::_Exit(EXIT_FAILURE);
  }

 private:
  void tell(const std::string& event, const std::string& message, bool notice = false) const {
    json::Writer out;
    out.begin_object();
    members(out, "event", event, "message", message);
    if (notice) member(out, "notice", true);
    out.end_object();
    send(worker_, out.take() + '\n');
  }

  // The keeper has a session of its own, so that it outlives this group and can clean up.
  void start_keeper() {
    const std::string& image = launch_.spec.image;
    const fs::path meeting = fs::path(launch_.work_dir) / "proxy";
    const fs::path complaints = fs::path(launch_.work_dir) / "engine.txt";
    const os::Descriptor listener = os::listen_at(meeting);
    const os::File log(complaints, O_WRONLY | O_CREAT);
    const fs::path installation = image.empty() ? os::installation() : os::bundle(layout_.scratch());
    os::Spawn command{.executable = os::this_release(),
                      .argv = {"ratchet", "serve-job", "keeper", meeting},
                      .environment = os::this_environment(),
                      .descriptors = {-1, log.descriptor(), log.descriptor()}};
    if (!image.empty()) {
      std::fprintf(stderr, "[ratchet: starting %s]\n", image.c_str());
      command.argv = container_command(launch_, storage_, installation, {"serve-job", "keeper", meeting});
      command.executable = command.argv.front();
    }
    const pid_t child = os::spawn(command);
    for (pollfd source{listener.get(), POLLIN, 0}; ::poll(&source, 1, 50) <= 0;) {
      os::CommandResult outcome;
      if (::waitpid(child, &outcome.status, WNOHANG) != child) continue;
      std::ifstream file(complaints);
      outcome.err.assign(std::istreambuf_iterator<char>(file), {});
      throw std::runtime_error("cannot start " + (image.empty() ? "the job" : "the image " + image) + ": " +
                               outcome.complaint());
    }
    keeper_ = os::accept_from(listener);
    if (!image.empty())
      os::File(layout_.container_pid_file(), O_WRONLY | O_CREAT)
          .write(std::to_string(os::peer_process(keeper_)));
    set_up_keeper(keeper_, {installation, variables_}, os::listen_at(layout_.keeper_socket()));
  }

  void start_runner() {
    signals_ = os::catch_signals({SIGINT, SIGTERM});
    os::Ends ends = os::make_socket_pair();
    process_.emplace(layout_.keeper_socket(),
                     launch_.is_script ? KeeperChild::Role::script : KeeperChild::Role::trainable,
                     layout_.start(), launch_.argv,
                     std::vector{STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, ends.second.get()});
    runner_ = std::move(ends.first);
  }

  /// False once the worker is gone.
  bool relay() {
    std::array<pollfd, 4> sources{{{runner_.get(), POLLIN, 0},
                                   {process_ ? process_->descriptor() : -1, POLLIN, 0},
                                   {signals_.get(), POLLIN, 0},
                                   {worker_.get(), POLLIN, 0}}};
    ::poll(sources.data(), sources.size(), -1);
    if (sources[0].revents != 0 && !pass_events()) runner_ = {};
    if (sources[1].revents != 0) report_death();
    while (const int signal = sources[2].revents != 0 ? os::next_signal(signals_) : 0) {
      if (process_) process_->signal(signal);
    }
    return sources[3].revents == 0 || take_orders();
  }

  // Whole lines only, since this process has events of its own.
  bool pass_events() {
    const bool any = read_more(runner_, events_, MSG_DONTWAIT);
    const std::size_t whole = events_.size() > kLongestLine ? events_.size() : events_.rfind('\n') + 1;
    if (!saving_into_.empty()) complete_save(std::string_view(events_).substr(0, whole));
    if (whole > 0) send(worker_, std::string_view(events_).substr(0, whole));
    events_.erase(0, whole);
    return any;
  }

  void follow_order(std::string_view line) {
    const nlohmann::json order = nlohmann::json::parse(line);
    if (order.contains("restore")) storage_.take_exports_from(order.at("restore").get<std::string>());
    if (order.at("order") == "save") saving_into_ = order.at("dir").get<std::string>();
  }

  void stand_in_for_runner(const nlohmann::json& order) const {
    if (order.at("order") == "end") return tell("ended", "");
    if (order.at("order") != "start") return;
    storage_.restore_outputs(order.at("restore").get<std::string>());
    tell("ready", "");
  }

  void complete_save(std::string_view lines) {
    std::istringstream stream{std::string(lines)};
    for (std::string line; std::getline(stream, line);) {
      const nlohmann::json event = nlohmann::json::parse(line, nullptr, false);
      if (!saving_into_.empty() && event.contains("event") && event.at("event") == "saved")
        storage_.add_exports_to(std::exchange(saving_into_, {}));
    }
  }

  void report_death() {
    if (!process_) return;
    const std::optional<int> status = process_->wait();
    process_.reset();
    while (pass_events()) {
    }
    runner_ = {};
    if (!status) return tell("died", launch_.spec.image.empty() ? "lost its keeper" : "lost its container");
    const os::ExitCause cause = os::exit_cause_of(*status);
    tell("died", cause.how, cause.notice);
  }

  bool take_orders() {
    if (!read_more(worker_, orders_)) return false;
    for (std::size_t length = 0; (length = orders_.find('\n') + 1) > 0; orders_.erase(0, length)) {
      const std::string_view order = std::string_view(orders_).substr(0, length);
      if (order == kDeliverOrder) {
        tell("delivered", storage_.deliver());
      } else if (order == kDismissOrder) {
        process_.reset();
        runner_ = {};
      } else if (order.starts_with(kSaveOutputsOrder)) {
        storage_.save_outputs(nlohmann::json::parse(order).at("dir").get<std::string>());
        tell("saved", "");
      } else if (launch_.only_uploads) {
        stand_in_for_runner(nlohmann::json::parse(order));
      } else {
        if (launch_.carries_exports) follow_order(order);
        send(runner_, order);
      }
    }
    return true;
  }

  const Launch launch_;
  const FolderLayout layout_;
  const os::Environment variables_;
  const Storage storage_;
  os::Descriptor worker_;
  os::Descriptor keeper_;
  os::Descriptor signals_;
  os::Descriptor runner_;
  std::optional<KeeperChild> process_;
  std::string orders_;
  std::string events_;
  fs::path saving_into_;
};

}  // namespace

void serve_proxy(const std::string& launch) {
  Proxy(Launch::from_json(launch), os::Descriptor(os::take_runner_socket())).serve();
}

}  // namespace ratchet::job
