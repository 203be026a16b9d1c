#include <algorithm>

#include "providers/cloud.hpp"
#include "providers/hosts.hpp"
#include "providers/vm_scripts.hpp"
#include "providers/worker_host.hpp"

namespace ratchet::providers {
namespace {

using State = Instance::State;

/// A worker is a VM of its own, and then a process on a host like any other.
class VmProvider final : public Provider {
 public:
  explicit VmProvider(Context context) : context_(std::move(context)), cloud_(context_) {}

  void start(const std::string& name, const Cluster& cluster) override {
    if (const std::string fault = missing_mount(cluster); !fault.empty()) throw std::runtime_error(fault);
    {
      const std::lock_guard lock(mutex_);
      worker_hosts_[name] = nullptr;
    }
    cloud_.create({name, VmRole::worker, cluster, public_key_for(cluster), watchdog_script(cluster, name)});
    try {
      set_up(name, cluster);
    } catch (const std::runtime_error& error) {
      throw SetUpFailed(error.what());
    }
  }

  std::vector<Instance> list() override {
    std::vector<Instance> instances;
    std::map<std::size_t, std::shared_ptr<WorkerHost>> watched;
    for (const Vm& vm : cloud_.list(VmRole::worker)) {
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
    cloud_.remove(name);
    decltype(worker_hosts_)::node_type removed;  // destroyed after the lock is released
    const std::lock_guard lock(mutex_);
    removed = worker_hosts_.extract(name);
  }

  std::string describe(const std::string& name, const Cluster& cluster) const override {
    return cloud_.describe({name, VmRole::worker, cluster, kSomePublicKey, watchdog_script(cluster, name)}) +
           describe_launch(cluster, name, notice_flags(cluster));
  }

 private:
  void set_up(const std::string& name, const Cluster& cluster) {
    const Vm vm = await_login(cloud_, name, VmRole::worker, context_);
    const std::shared_ptr<WorkerHost> worker_host = worker_host_at(vm);
    worker_host->reserve(name);
    {
      const std::lock_guard lock(mutex_);
      worker_hosts_[name] = worker_host;
    }
    WorkerLaunch launch{.name = name, .flags = notice_flags(cluster), .power_off = true};
    launch.flags.insert(launch.flags.end(), {"--advertise", vm.internal_address});
    worker_host->start(cluster, std::move(launch));
  }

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

  static std::vector<std::string> notice_flags(const Cluster& cluster) {
    if (!cluster.spot) return {};
    const std::string& url = cluster.hosts.notice_url;
    if (url.empty()) return {"--notice", cluster.cloud};
    return {"--notice", cluster.cloud, "--notice-url", url};
  }

  const Context context_;
  Cloud cloud_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<WorkerHost>> worker_hosts_;  ///< null until the VM lets us in
};

}  // namespace

std::unique_ptr<Provider> make_vm_provider(Context context) {
  return std::make_unique<VmProvider>(std::move(context));
}

}  // namespace ratchet::providers
