#include "providers/cloud.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "providers/hosts.hpp"
#include "providers/worker_host.hpp"

namespace ratchet::providers {
namespace {

namespace fs = std::filesystem;
using State = Instance::State;

/// A new VM may be missing from a list for this long.
constexpr Seconds kListLag = 60;

// In the home folder, so that `down` needs no head's folder.
fs::path key_file(const Cluster& cluster) { return home_folder() / cluster_folder(cluster) / "ssh_key"; }

/// Every head of a cluster has had the same name.
std::optional<Vm> find_vm(CloudApi& cloud, const std::string& name, VmRole role) {
  for (const Vm& vm : cloud.list(role)) {
    if (vm.name == name && !(vm.deleted && role == VmRole::head)) return vm;
  }
  return std::nullopt;
}

/// Covers a head that dies before it starts the worker, a reboot, and a user who may not use sudo.
std::string watchdog(const Cluster& cluster, const std::string& name) {
  // The brackets keep the pattern from finding itself.
  const std::string script = fmt::format(
      "sleep {}; while grep -qsa '[/]{}' /proc/[0-9]*/cmdline; do sleep 60; done; shutdown -h now",
      std::llround(std::ceil(cluster.hosts.start_timeout)), supervisor_mark(name).substr(1));
  return "setsid sh -c \"" + script + "\" </dev/null >/dev/null 2>&1 &\n";
}

/// A worker is a VM of its own, and then a process on a host like any other.
class VmProvider final : public Provider {
 public:
  explicit VmProvider(Context context) : context_(std::move(context)), cloud_(make_cloud(context_)) {}

  void start(const std::string& name) override {
    const Cluster& cluster = context_.cluster;
    if (const std::string fault = missing_mount(cluster); !fault.empty()) throw std::runtime_error(fault);
    {
      const std::lock_guard lock(mutex_);
      worker_hosts_[name] = nullptr;
    }
    cloud_->create({name, VmRole::worker, public_key_for(cluster), watchdog(cluster, name)});
    const Vm vm = await_login(*cloud_, name, VmRole::worker, context_);
    const std::shared_ptr<WorkerHost> worker_host = worker_host_at(vm);
    worker_host->reserve(name);
    {
      const std::lock_guard lock(mutex_);
      worker_hosts_[name] = worker_host;
    }
    WorkerLaunch launch{.name = name, .flags = notice_flags(), .power_off = true};
    launch.flags.insert(launch.flags.end(), {"--advertise", vm.internal_address});
    worker_host->start(std::move(launch));
  }

  std::vector<Instance> list() override {
    std::vector<Instance> instances;
    std::map<std::size_t, std::shared_ptr<WorkerHost>> watched;
    for (const Vm& vm : cloud_->list(VmRole::worker)) {
      const std::lock_guard lock(mutex_);
      const bool known = worker_hosts_.contains(vm.name);
      if (vm.deleted && !known) continue;
      instances.push_back(static_cast<const Instance&>(vm));
      if (vm.state != State::running || !is_own(vm.name, context_)) continue;
      if (!known) worker_hosts_[vm.name] = worker_host_at(vm);
      if (worker_hosts_[vm.name]) {
        watched[instances.size() - 1] = worker_hosts_[vm.name];
      } else {
        instances.back() = {vm.name, State::pending, "waiting for ssh"};
      }
    }
    std::vector<WorkerHost*> worker_hosts;
    for (const auto& [index, worker_host] : watched) worker_hosts.push_back(worker_host.get());
    const std::vector<WorkerHost::View> views = survey_all(worker_hosts, context_);
    auto view = views.begin();
    for (const auto& [index, worker_host] : watched) judge(instances[index], *view++);
    return instances;
  }

  void stop(const std::string& name) override {
    cloud_->remove(name);
    decltype(worker_hosts_)::node_type removed;  // destroyed after the lock is released
    const std::lock_guard lock(mutex_);
    removed = worker_hosts_.extract(name);
  }

  std::string describe(const std::string& name) const override {
    return cloud_->describe({name, VmRole::worker, kSomePublicKey, watchdog(context_.cluster, name)}) +
           describe_launch(context_.cluster, name, notice_flags());
  }

 private:
  /// A VM that runs is only as good as the worker on it.
  static void judge(Instance& instance, const WorkerHost::View& view) {
    const auto worker = std::find_if(view.workers.begin(), view.workers.end(),
                                     [&instance](const Instance& one) { return one.name == instance.name; });
    if (worker != view.workers.end()) {
      instance = *worker;
    } else if (view.seen) {
      instance = {instance.name, State::ended, "no worker was started on this VM"};
    } else if (!view.problem.empty()) {
      instance = {instance.name, State::pending, view.problem};
    }
  }

  std::shared_ptr<WorkerHost> worker_host_at(const Vm& vm) const {
    return std::make_shared<WorkerHost>(context_,
                                        host_at(address_of(vm, context_.cluster), vm.id, context_.cluster));
  }

  std::vector<std::string> notice_flags() const {
    if (!context_.cluster.spot) return {};
    const std::string& url = context_.cluster.hosts.notice_url;
    if (url.empty()) return {"--notice", cloud_->name()};
    return {"--notice", cloud_->name(), "--notice-url", url};
  }

  const Context context_;
  const std::unique_ptr<CloudApi> cloud_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<WorkerHost>> worker_hosts_;  ///< null until the VM lets us in
};

}  // namespace

std::unique_ptr<CloudApi> make_cloud(const Context& context) {
  return std::holds_alternative<GcpOptions>(context.cluster.provider) ? make_gcp_cloud(context)
                                                                      : make_aws_cloud(context);
}

std::unique_ptr<Provider> make_gcp(Context context) {
  return std::make_unique<VmProvider>(std::move(context));
}

std::unique_ptr<Provider> make_aws(Context context) {
  return std::make_unique<VmProvider>(std::move(context));
}

std::string public_key_for(const Cluster& cluster) {
  const fs::path key = key_file(cluster);
  fs::create_directories(key.parent_path());
  const os::File lock(key.string() + ".lock", O_RDWR | O_CREAT);
  ::flock(lock.descriptor(), LOCK_EX);
  if (!fs::exists(key))
    os::output_of({.argv = {"ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "ratchet", "-f", key}});
  const std::string line = os::output_of({.argv = {"ssh-keygen", "-y", "-f", key}});
  return line.substr(0, line.find('\n'));
}

std::string address_of(const Vm& vm, const Cluster& cluster) {
  return cluster.hosts.use_internal_ips || vm.external_address.empty() ? vm.internal_address
                                                                       : vm.external_address;
}

Host host_at(const std::string& address, const std::string& vm_id, const Cluster& cluster) {
  // A VM makes its host key as it boots, and gets an address that another has had.
  const fs::path key = key_file(cluster);
  return {address,
          cluster.hosts.auth,
          {"-i", key, "-o", "IdentitiesOnly=yes", "-o", "StrictHostKeyChecking=accept-new", "-o",
           "HostKeyAlias=vm-" + vm_id, "-o", "CheckHostIP=no", "-o",
           fmt::format("UserKnownHostsFile=\"{}\"", (key.parent_path() / "known_hosts").string())}};
}

Vm await_login(CloudApi& cloud, const std::string& name, VmRole role, const Context& context) {
  constexpr Seconds kLongestBoot = 600;
  constexpr Seconds kListInterval = 15;  // once it runs: it may be preempted meanwhile
  const Seconds began_at = os::now();
  std::string problem = "it has not booted";
  std::optional<Vm> vm;
  Seconds listed_at = 0;
  for (Seconds pause = 0.25;; pause = std::min(pause * 1.5, 5.0)) {
    if (!vm || vm->state != State::running || os::now() > listed_at + kListInterval) {
      vm = find_vm(cloud, name, role);
      listed_at = os::now();
    }
    if (!vm && os::now() - began_at > kListLag) throw std::runtime_error("the VM " + name + " is gone");
    if (vm && vm->state == State::ended) throw std::runtime_error(name + " cannot be used: " + vm->detail);
    if (vm && vm->state == State::running) {
      try {
        host_at(address_of(*vm, context.cluster), vm->id, context.cluster)
            .under(context.interruption)
            .run(":");
        return *vm;
      } catch (const Host::Unreachable& error) {
        problem = error.what();
      }
    }
    if (os::now() - began_at > std::min(kLongestBoot, context.cluster.hosts.start_timeout)) {
      throw std::runtime_error(fmt::format(
          "cannot log in to the VM {} ({}); check auth.ssh_user, and that its firewall lets ssh in", name,
          problem));
    }
    Host().under(context.interruption).pause(pause);
  }
}

std::string boot_script(const std::string& ours, const std::string& theirs) {
  std::string script = "#!/bin/bash\n" + ours;
  if (theirs.empty()) return script;
  return script + "own=$(mktemp)\n" + write_command(theirs, "\"$own\"") + "chmod +x \"$own\"\n\"$own\"\n";
}

}  // namespace ratchet::providers
