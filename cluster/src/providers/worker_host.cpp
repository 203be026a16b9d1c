#include "providers/worker_host.hpp"

#include <algorithm>
#include <chrono>

#include <fmt/format.h>

#include "os/signals_blocked.hpp"
#include "providers/vm_scripts.hpp"

namespace ratchet::providers {
namespace {

namespace fs = std::filesystem;
using State = Instance::State;

constexpr Seconds kLongestSurvey = 60;
/// After this long without an answer, a host's workers count as ended. A tunnel tells for itself.
constexpr Seconds kLongestSilence = 30;

fs::path socket_of(const transport::JoinFile& join) {
  return join.local.substr(std::string_view("ipc://").size());
}

void forget(std::vector<Instance>& workers, const std::string& name) {
  std::erase_if(workers, [&name](const Instance& worker) { return worker.name == name; });
}

}  // namespace

WorkerHost::WorkerHost(const Context& context, const Host& host)
    : context_(context), host_(host.under(context.interruption)) {}

WorkerHost::~WorkerHost() {
  closing_.raise();
  if (survey_.valid()) survey_.wait();
}

void WorkerHost::reserve(const std::string& name) {
  const std::lock_guard lock(mutex_);
  if (!starting_.insert(name).second) return;
  ++changes_;
  view_.workers.push_back({name, State::pending, "being set up"});
}

std::string WorkerHost::attach(const Host& host, const std::string& name) {
  const transport::JoinFile& head = context_.join.value();
  const bool tunnels = context_.cluster.hosts.tunnel.value_or(head.address.empty());
  const std::string script =
      fmt::format("umask 077\nd={}/{}\n", workers_folder(context_.cluster), os::shell_word(name));
  transport::JoinFile join = head;
  std::string socket_folder;
  std::unique_ptr<SocketForward> tunnel;
  if (tunnels) {
    // Not in the home folder, whose path may be too long for a socket. sshd does not replace an old one.
    const std::vector<std::string> answers = host.run(script + R"sh(
[ -d "$d" ] || fail 'the worker has been stopped'
[ -O "$(cat "$d/socket" 2>/dev/null)" ] || mktemp -d "${TMPDIR:-/tmp}/ratchet-tunnel-XXXXXXXX" >"$d/socket" || exit
rm -f "$(cat "$d/socket")/head"
answer "$(cat "$d/socket")"; answer "$(uname -n)")sh");
    socket_folder = answers.at(0);
    join = {answers.at(1), "ipc://" + socket_folder + "/head"};
    tunnel = std::make_unique<SocketForward>(
        host, socket_of(join), socket_of(head),
        context_.cluster.is_cloud() ? "cd\n" + script + std::string(kHoldLogin) : "");
  }
  host.run(script + write_command(join.text(), "\"$d/join.new\"") + R"(mv "$d/join.new" "$d/join.json")");
  const std::lock_guard lock(mutex_);
  attached_[name] = std::move(tunnel);
  return socket_folder;
}

bool WorkerHost::is_attached(const std::string& name) {
  const std::lock_guard lock(mutex_);
  const auto found = attached_.find(name);
  return starting_.contains(name) ||
         (found != attached_.end() && (!found->second || found->second->is_open()));
}

void WorkerHost::start(const Cluster& cluster, WorkerLaunch launch) {
  reserve(launch.name);
  std::vector<HostSettings::Mount> mounts = cluster.hosts.file_mounts;
  for (const HostSettings::Mount& mount : cluster.hosts.cluster_synced_files) {
    if (fs::exists(mount.local)) mounts.push_back(mount);
  }
  const HostFacts facts = facts_of(host_);
  launch.home = launch.start_in = facts.home;
  launch.folder = facts.home / cluster_folder(cluster) / "workers" / facts.name / launch.name;
  launch.installation = provision(host_, facts, cluster, mounts);
  launch.join_file = launch.folder / "join.json";
  host_.run("umask 077; mkdir -p " + os::shell_word(launch.folder.string()));
  if (host_.is_local()) {
    launch.start_in = cluster.file.parent_path();
    launch.join_file = fs::absolute(context_.join_file);
    // The next head's socket is in another folder beside this one's.
    launch.volumes = {launch.join_file.parent_path(), socket_of(*context_.join).parent_path().parent_path()};
  } else {
    const std::string socket_folder = attach(host_, launch.name);
    if (!socket_folder.empty()) launch.volumes.emplace_back(socket_folder);
    for (const HostSettings::Mount& mount : mounts) {
      if (mount.remote.starts_with('/')) launch.volumes.emplace_back(mount.remote);
    }
  }
  host_.run(launch_script(cluster, launch), cluster.hosts.start_timeout);

  const std::lock_guard lock(mutex_);
  if (starting_.erase(launch.name) == 0) return;  // it was stopped meanwhile
  ++changes_;
  forget(view_.workers, launch.name);
  view_.workers.push_back({launch.name, State::running});
}

void WorkerHost::stop(const std::string& name) {
  try {
    host_.run(stop_script(context_.cluster, name));
  } catch (const Host::Unreachable& error) {
    const std::lock_guard lock(mutex_);
    view_.problem = error.what();
  }
  const std::lock_guard lock(mutex_);
  ++changes_;
  starting_.erase(name);
  attached_.erase(name);
  forget(view_.workers, name);
}

void WorkerHost::survey(std::uint64_t changes_before) {
  const Host host = host_.under(&closing_);
  std::vector<Instance> workers;
  std::string problem;
  try {
    for (const std::string& answer : host.run(survey_script(context_.cluster), kLongestSurvey))
      workers.push_back(surveyed(answer));
    for (const Instance& worker : workers) {
      if (is_own(worker.name, context_) && !host.is_local() && worker.state != State::ended &&
          !is_attached(worker.name))
        attach(host, worker.name);
    }
  } catch (const std::exception& error) {
    problem = error.what();
  }

  const std::lock_guard lock(mutex_);
  view_.problem = problem;
  if (problem.empty()) answered_at_ = os::now();
  if (changes_ != changes_before) return;
  if (!problem.empty() && workers.empty()) {
    workers = view_.workers;
    for (Instance& worker : workers) {
      const auto way = attached_.find(worker.name);
      const bool has_tunnel = way != attached_.end() && way->second;
      if (has_tunnel ? !way->second->is_open() : os::now() - answered_at_ > kLongestSilence)
        worker = {worker.name, State::ended, problem};
    }
  } else {
    view_.seen = true;
  }
  for (const std::string& name : starting_) {
    forget(workers, name);
    workers.push_back({name, State::pending, "being set up"});
  }
  view_.workers = std::move(workers);
}

bool WorkerHost::is_surveying() {
  const std::lock_guard lock(mutex_);
  return survey_.valid() && survey_.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
}

void WorkerHost::begin_survey() {
  const std::lock_guard lock(mutex_);
  const os::SignalsBlocked blocked;
  if (!survey_.valid() || survey_.wait_for(std::chrono::seconds(0)) == std::future_status::ready)
    survey_ = std::async(std::launch::async, &WorkerHost::survey, this, changes_);
}

WorkerHost::View WorkerHost::view(Seconds until) {
  while (os::now() < until && is_surveying()) host_.pause(0.005);
  const std::lock_guard lock(mutex_);
  return view_;
}

std::vector<WorkerHost::View> survey_all(const std::vector<WorkerHost*>& worker_hosts,
                                         const Context& context) {
  constexpr Seconds kMoment = 3;
  const Seconds until = os::now() + kMoment;
  for (WorkerHost* worker_host : worker_hosts) worker_host->begin_survey();
  std::vector<WorkerHost::View> views;
  for (WorkerHost* worker_host : worker_hosts) {
    const bool is_silent = !worker_host->view().problem.empty();
    views.push_back(worker_host->view(is_silent ? 0 : context.join ? until : kForever));
  }
  return views;
}

}  // namespace ratchet::providers
