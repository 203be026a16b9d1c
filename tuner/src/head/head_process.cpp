#include "head/head_process.hpp"

#include <unistd.h>

#include <csignal>
#include <system_error>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "os/machine.hpp"

namespace ratchet::head {
namespace {

/// Python's `ratchet.tune` passes an interrupt on as SIGRTMIN. The Ctrl-C that caused it may reach the head
/// too, before or after, and is then no second one.
std::vector<int> stop_signals() {
  struct sigaction hangup {};
  ::sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler == SIG_IGN) return {SIGINT, SIGTERM, SIGRTMIN};  // under nohup
  return {SIGINT, SIGTERM, SIGRTMIN, SIGHUP};
}

/// Returns whether any worker can be on another machine.
bool prepare_process(const RunOptions& options, std::size_t local_workers) {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  if (options.listen || options.cluster || local_workers > 100) os::allow_many_files();
  return options.listen || options.cluster || local_workers == 0;
}

}  // namespace

HeadProcess::HeadProcess(const RunOptions& options, const std::vector<msg::Machine>& machines,
                         Seconds worker_timeout, ControlServer::Owner& owner, HeadMirror& mirror,
                         Events events)
    : options_(options),
      mirror_(mirror),
      events_(std::move(events)),
      remote_(prepare_process(options, machines.size())),
      head_(loop_, worker_timeout, owner, events_.head,
            mirror.get() != nullptr ? &mirror.get()->backlog() : nullptr),
      workers_(
          head_.start_workers({"worker", "--local", head_.local_endpoint(), "--scratch", options.scratch},
                              machines, options.adapt_worker)),
      signals_(loop_.on_signals(stop_signals(), [this](int signal) { on_signal(signal); })),
      join_{os::host_name(), head_.local_endpoint()},
      notifier_(events_.warn),
      rounds_(loop_, [this] { look_around(); }) {}

void HeadProcess::show(const mirror::Mirror::News& news) const {
  (news.is_warning ? events_.warn : events_.say)(news.text);
}

void HeadProcess::look_around() {
  notifier_.review(head_.core());
  rounds_.set_in(mirror_.get() != nullptr ? 0.25 : 1);
  if (mirror_.get() == nullptr) return;
  try {
    for (const mirror::Mirror::News& news : mirror_.get()->take_news()) show(news);
  } catch (const mirror::TakenOver&) {
    if (fleet_) fleet_->leave();
    throw;
  }
  head_.lend_arrived();
  mirror_.get()->drop_lost();
}

void HeadProcess::on_signal(int signal) {
  if (signal_ != 0) {
    if (signal != SIGINT || std::exchange(signal_, SIGINT) == SIGRTMIN) return;
    events_.on_abort();
    if (fleet_) fleet_->name_leftovers();
    ::_exit(128 + signal);
  }
  signal_ = signal;
  events_.say("saving the running trials; Ctrl-C again exits at once");
  workers_.stop_replacing();
  events_.on_stop();
}

void HeadProcess::listen() {
  if (!options_.listen && !(options_.cluster && providers::needs_listener(*options_.cluster))) return;
  const RunOptions::Listen where = options_.listen.value_or(RunOptions::Listen{"0.0.0.0"});
  const std::filesystem::path file = store::Folder(options_.dir).root() / "head-keys.json";
  const std::optional<transport::Identity> before = transport::Identity::read(file);
  transport::Identity identity = before.value_or(transport::Identity{0, transport::Keys::generate()});
  const auto bind = [&](int port) {
    identity.port = head_.listener().listen(where.host, port, identity.keys);
  };
  try {
    bind(where.port == 0 ? identity.port : where.port);
  } catch (const std::system_error& error) {
    if (where.port != 0 || identity.port == 0) throw InputError(error.what());
    bind(0);  // the old port is taken; workers that can read the new join.json will follow
  }
  if (!before || before->port != identity.port) identity.write(file);

  const bool everywhere = where.host == "0.0.0.0" || where.host == "::" || where.host == "*";
  std::string host = options_.advertise;
  if (host.empty()) host = everywhere ? os::host_name() : where.host;
  if (host.find(':') != std::string::npos && !host.starts_with('[')) host = fmt::format("[{}]", host);
  join_.address = fmt::format("tcp://{}:{}", host, identity.port);
  join_.keys = identity.keys;
}

void HeadProcess::admit_workers() {
  mirror_.start(events_.warn);
  rounds_.set_in(0);
  const std::filesystem::path file = store::Folder(options_.dir).join_file();
  join_.write(file);
  if (options_.cluster) {
    for (const std::string& remark : options_.cluster->remarks) events_.say(remark);
    fleet_.emplace(loop_, head_.core(),
                   providers::Context{*options_.cluster, mirror_.provider_folder(), join_, file},
                   events_.say);
  } else if (remote_) {
    events_.say("add a machine with: ratchet worker --join " + file.string());
  }
}

std::string HeadProcess::finish(bool dismiss) {
  if (dismiss) head_.core().dismiss_workers();
  head_.finish();
  mirror::Mirror* const mirror = mirror_.get();
  if (fleet_ || mirror != nullptr) signals_.reset();  // so that Ctrl-C can end a long wait
  std::vector<std::string> problems;
  if (fleet_) {
    if (mirror != nullptr) mirror->hurry();  // This machine may have had its own notice.
    problems.push_back(fleet_->release());
    head_.record_money();
  }
  head_.close_stores();
  if (mirror != nullptr)
    problems.push_back(
        mirror->finish(signal_ == 0, [this](const mirror::Mirror::News& news) { show(news); }));
  std::erase(problems, "");
  return fmt::to_string(fmt::join(problems, "; also, "));
}

}  // namespace ratchet::head
