// The providers whose hosts are there already: `local` and `ssh`.
#include <algorithm>
#include <cstdio>

#include "providers/hosts.hpp"
#include "providers/worker_host.hpp"

namespace ratchet::providers {
namespace {

class Local final : public Provider {
 public:
  explicit Local(Context context) : context_(std::move(context)), worker_host_(context_, Host()) {}

  void start(const std::string& name, const Cluster& cluster) override {
    worker_host_.start(cluster, {name});
  }
  void stop(const std::string& name) override { worker_host_.stop(name); }

  std::vector<Instance> list() override {
    worker_host_.begin_survey();
    WorkerHost::View view = worker_host_.view(kForever);
    if (!view.problem.empty()) throw std::runtime_error(view.problem);
    return std::move(view.workers);
  }

  std::string describe(const std::string& name, const Cluster& cluster) const override {
    return "a process on this machine\n" + describe_launch(cluster, name);
  }

 private:
  const Context context_;
  WorkerHost worker_host_;
};

bool is_free(const WorkerHost::View& view) {
  return view.seen && view.problem.empty() &&
         std::all_of(view.workers.begin(), view.workers.end(),
                     [](const Instance& worker) { return worker.state == Instance::State::ended; });
}

bool is_unknown(WorkerHost* worker_host) {
  const WorkerHost::View view = worker_host->view();
  return !view.seen && view.problem.empty();
}

bool has(const std::vector<Instance>& workers, const std::string& name) {
  return std::any_of(workers.begin(), workers.end(),
                     [&name](const Instance& one) { return one.name == name; });
}

class Ssh final : public Provider {
 public:
  explicit Ssh(Context context) : context_(std::move(context)) {
    for (const std::string& address : std::get<SshOptions>(context_.cluster.provider).hosts) {
      owned_.push_back(std::make_unique<WorkerHost>(context_, Host(address, context_.cluster.hosts.auth)));
      worker_hosts_.push_back(owned_.back().get());
    }
  }

  void start(const std::string& name, const Cluster& cluster) override {
    if (const std::string fault = missing_mount(context_.cluster); !fault.empty())
      throw std::runtime_error(fault);
    WorkerHost* worker_host = reserve(name);
    // What is known of the hosts may be old, or nothing yet.
    constexpr Seconds kPatience = 12;
    const Seconds give_up_at = os::now() + kPatience;
    if (worker_host == nullptr) survey_all(worker_hosts_, context_);
    while (worker_host == nullptr && (worker_host = reserve(name)) == nullptr) {
      if (os::now() > give_up_at || !any_unknown()) throw std::runtime_error(why_none_is_free());
      worker_hosts_.front()->host().pause(0.05);
    }
    worker_host->start(cluster, {.name = name, .flags = {"--advertise", worker_host->host().network_name()}});
  }

  std::vector<Instance> list() override {
    std::vector<Instance> all;
    for (const WorkerHost::View& view : survey_all(worker_hosts_, context_)) {
      if (!context_.join && !view.problem.empty()) warn_once(view.problem);
      for (const Instance& worker : view.workers) {
        if (!has(all, worker.name)) all.push_back(worker);  // one host may have two names
      }
    }
    return all;
  }

  void stop(const std::string& name) override {
    for (WorkerHost* worker_host : worker_hosts_) {
      if (is_unknown(worker_host)) worker_host->begin_survey();
    }
    for (bool more_to_come = true; more_to_come; worker_hosts_.front()->host().pause(0.02)) {
      more_to_come = any_unknown();
      for (WorkerHost* worker_host : worker_hosts_) {
        if (has(worker_host->view().workers, name)) return worker_host->stop(name);
      }
    }
  }

  std::string describe(const std::string& name, const Cluster& cluster) const override {
    std::string text = "a process on one of these hosts, through ssh:";
    for (const WorkerHost* worker_host : worker_hosts_)
      text.append(" ").append(worker_host->host().address());
    return text + '\n' + describe_launch(cluster, name);
  }

 private:
  /// The hosts take turns, so one whose set-up fails keeps no other from being tried.
  WorkerHost* reserve(const std::string& name) {
    const std::lock_guard lock(mutex_);
    for (std::size_t tries = 0; tries < worker_hosts_.size(); ++tries) {
      WorkerHost* worker_host = worker_hosts_[turn_++ % worker_hosts_.size()];
      if (!is_free(worker_host->view())) continue;
      worker_host->reserve(name);
      return worker_host;
    }
    return nullptr;
  }

  bool any_unknown() const { return std::any_of(worker_hosts_.begin(), worker_hosts_.end(), is_unknown); }

  std::string why_none_is_free() const {
    std::string problems;
    for (WorkerHost* worker_host : worker_hosts_) {
      const WorkerHost::View view = worker_host->view();
      if (!view.problem.empty()) {
        problems += "; " + view.problem;
      } else if (!view.seen) {
        problems += "; " + worker_host->host().address() + " does not answer";
      }
    }
    return problems.empty() ? "every host has a worker already" : "no host is free" + problems;
  }

  void warn_once(const std::string& problem) {
    const std::lock_guard lock(mutex_);
    if (warned_.insert(problem).second)
      std::fputs(("ratchet: " + problem + "; a worker there exits by itself\n").c_str(), stderr);
  }

  const Context context_;
  std::vector<std::unique_ptr<WorkerHost>> owned_;
  std::vector<WorkerHost*> worker_hosts_;
  std::mutex mutex_;
  std::size_t turn_ = 0;
  std::set<std::string> warned_;
};

}  // namespace

std::unique_ptr<Provider> make_local(Context context) { return std::make_unique<Local>(std::move(context)); }

std::unique_ptr<Provider> make_ssh(Context context) { return std::make_unique<Ssh>(std::move(context)); }

}  // namespace ratchet::providers
