#include "worker/worker.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <stdexcept>
#include <unordered_map>
#include <utility>

#include <fmt/format.h>

#include "messages/overloaded.hpp"
#include "os/addresses.hpp"
#include "os/machine.hpp"
#include "transfer/end_of_files.hpp"
#include "worker/attempt.hpp"
#include "worker/exec_server.hpp"
#include "worker/experiment_caches.hpp"
#include "worker/head_link.hpp"

namespace ratchet::worker {
namespace {

/// Loopback for a Unix socket.
std::string host_of(const transport::Address& head) {
  if (head.is_local()) return "127.0.0.1";
  const std::size_t begin = head.endpoint.find_first_not_of("/[", head.endpoint.find('/'));
  if (begin == std::string::npos) return {};
  const std::string host = head.endpoint.substr(begin, head.endpoint.rfind(':') - begin);
  return host.substr(0, host.find(']'));
}

/// A login that ends takes its processes with it, so that is a notice too, except under nohup.
std::vector<int> notice_signals(const Options& options) {
  struct sigaction hangup {};
  ::sigaction(SIGHUP, nullptr, &hangup);
  if (options.machine.local || hangup.sa_handler == SIG_IGN) return {SIGINT, SIGTERM};
  return {SIGINT, SIGTERM, SIGHUP};
}

// A shutdown script may tell a script to save and quit some time before the worker is told. A watcher hears
// of the notice at about the time that the shutdown begins.
Seconds grace_of(const Options& options) { return !options.machine.spot ? 0 : options.notice ? 1 : 10; }

/// Joins the worker's core to the world.
class Worker final : public logic::WorkerIo {
 public:
  explicit Worker(Options options)
      : options_(std::move(options)),
        signals_(loop_.on_signals(notice_signals(options_), [this](int signal) { on_signal(signal); })),
        core_({WorkerId{os::random_bits()}, options_.machine, options_.head_timeout}, *this, os::now()),
        link_(loop_, {options_.address, [this] { on_connected(); }, [this] { on_disconnected(); },
                      [this](msg::Packet packet) { receive(std::move(packet)); },
                      [this](const std::string& text) { say(text); }}),
        cache_(loop_, options_.scratch, [this](const msg::Packet& packet) { link_.send_bulk(packet); }),
        experiment_caches_(loop_, cache_, [this](ExperimentId experiment) { forget_experiment(experiment); }),
        runners_(loop_, CommandBuilder(options_.python_module, grace_of(options_))),
        services_{loop_, core_,          cache_, runners_, options_.machine.local,
                  warn,  options_.cloud, {},     {},       watchers_place_},
        alarm_(loop_, [] {}) {
    loop_.around_tasks([this] { core_.set_time(os::now(), os::unix_time()); },
                       [this] { alarm_.set(core_.flush()); });
    if (options_.machine.local) head_pipe_ = loop_.on_readable(STDIN_FILENO, [this] { loop_.stop(); });
    if (options_.notice) {
      watcher_ = notices::watch_for_notice(
          loop_.context(), *options_.notice, options_.notice_url,
          [this] { loop_.post([this] { core_.on_notice(); }); }, warn);
    }
    alarm_.set_in(0);
  }

  int work() {
    loop_.run();
    return status_;
  }

  void send(const msg::WorkerFrame& frame) override { link_.send(frame); }

  void launch(const std::shared_ptr<const Plan>& plan, const msg::Start& start) override {
    experiment_caches_.use(start.attempt, *plan);
    msg::Start own = start;
    if (own.node.count > 1 && own.node.master_address.empty())
      own.node.master_address = host_of(link_.address());
    attempts_[start.attempt] = std::make_unique<Attempt>(services_, plan, std::move(own));
  }

  void run(AttemptId attempt, const logic::RunOrder& order) override { attempts_.at(attempt)->run(order); }
  void halt(AttemptId attempt) override { attempts_.at(attempt)->halt(); }
  void save(AttemptId attempt, std::int64_t number) override { attempts_.at(attempt)->save(number, false); }
  void save_outputs(AttemptId attempt, std::int64_t number) override {
    attempts_.at(attempt)->save(number, true);
  }
  void deliver(AttemptId attempt) override { attempts_.at(attempt)->deliver(); }
  void close(AttemptId attempt) override { attempts_.at(attempt)->close(); }
  void discard(AttemptId attempt, std::int64_t number) override { cache_.discard(attempt, number); }
  void kill(AttemptId attempt) override { attempts_.erase(attempt); }

  void forget(AttemptId attempt, bool trial_goes_on) override {
    kill(attempt);
    cache_.forget(attempt, trial_goes_on);
    experiment_caches_.release(attempt);
  }

  // A local worker shares the head's terminal, and the head says all of this itself.
  void say(const std::string& text) override {
    if (!options_.machine.local) warn(text);
  }

  void exit(Exit why) override {
    if (why == Exit::no_head)
      throw std::runtime_error(fmt::format("no head has answered for {:g} s", options_.head_timeout));
    if (why == Exit::killed) {
      attempts_.clear();
      std::raise(SIGKILL);
    }
    loop_.stop();
  }

 private:
  static void warn(const std::string& text) {
    std::fputs(("ratchet worker: " + text + "\n").c_str(), stderr);
  }

  void on_signal(int signal) {
    // Only Ctrl-C is impatient: an engine may well send SIGTERM both to the process and to its group.
    if (signal == SIGINT && std::exchange(interrupted_, true) && !options_.machine.local) {
      status_ = 128 + signal;
      return loop_.stop();
    }
    core_.on_notice();
  }

  void on_connected() {
    core_.on_connected();
    cache_.on_connected();
  }

  void on_disconnected() {
    core_.on_disconnected();
    exec_servers_.clear();
  }

  void forget_experiment(ExperimentId experiment) { services_.watchers.erase(experiment); }

  void on_chunk(msg::Chunk chunk) {
    if (const std::optional<ExperimentId> ended = transfer::ended_experiment(chunk))
      return experiment_caches_.on_ended(*ended);
    cache_.on_chunk(std::move(chunk));
  }

  void on_tunnel(const msg::Tunnel& packet) {
    if (packet.closed) {
      exec_servers_.erase(packet.id);
      return;
    }
    std::unique_ptr<ExecServer>& server = exec_servers_[packet.id];
    if (!server) {
      const auto host = attempts_.find(packet.attempt);
      server =
          std::make_unique<ExecServer>(loop_, host == attempts_.end() ? nullptr : host->second->environment(),
                                       [this, id = packet.id, attempt = packet.attempt](std::string bytes) {
                                         link_.send(msg::Tunnel{id, attempt, true, std::move(bytes)});
                                       });
    }
    server->on_packet(packet.bytes);
  }

  void receive(msg::Packet packet) {
    std::visit(Overloaded{[this](const msg::HeadFrame& frame) { core_.on_frame(frame); },
                          [this](const msg::Fetch& fetch) { cache_.on_fetch(fetch); },
                          [this](msg::Chunk& chunk) { on_chunk(std::move(chunk)); },
                          [this](const msg::Tunnel& tunnel) { on_tunnel(tunnel); },
                          [](const auto& /*not_for_workers*/) {}},
               packet);
  }

  Options options_;
  os::Descriptor watchers_place_{::open("/dev/null", O_RDONLY | O_CLOEXEC)};
  os::Loop loop_;
  os::Loop::Subscription signals_;
  logic::WorkerCore core_;
  HeadLink link_;
  CheckpointCache cache_;
  ExperimentCaches experiment_caches_;
  RunnerPool runners_;
  WorkerServices services_;
  std::unordered_map<AttemptId, std::unique_ptr<Attempt>> attempts_;
  std::map<std::uint64_t, std::unique_ptr<ExecServer>> exec_servers_;
  os::Timer alarm_;
  os::Loop::Subscription head_pipe_;
  std::unique_ptr<notices::Watcher> watcher_;
  bool interrupted_ = false;
  int status_ = 0;
};

}  // namespace

int run(Options options) {
  options.machine.host = os::host_name();
  options.machine.pid = ::getpid();
  if (options.machine
          .local) {  // its head's pipe says when that is gone, and a stopped worker must wake to see it
    options.head_timeout = kForever;
    ::prctl(PR_SET_PDEATHSIG, SIGCONT);
  }
  if (!options.machine.local && options.machine.address.empty())
    options.machine.address = os::address_towards(host_of(options.address()));
  // A trial takes three descriptors, and more while its checkpoints travel.
  constexpr std::int64_t kOwnFiles = 48;
  constexpr std::int64_t kFilesEach = 5;
  const std::int64_t most = std::max<std::int64_t>((os::most_open_files() - kOwnFiles) / kFilesEach, 2);
  options.machine.max_trials =
      options.machine.max_trials > 0 ? std::min(options.machine.max_trials, most) : most;
  std::signal(SIGPIPE, SIG_IGN);
  return Worker(std::move(options)).work();
}

}  // namespace ratchet::worker
