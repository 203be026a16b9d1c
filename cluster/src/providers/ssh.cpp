// The providers whose hosts are there already: `local` and `ssh`.
#include <algorithm>
#include <cstdio>

#include "providers/hosts.hpp"
#include "providers/station.hpp"

namespace ratchet::providers {
namespace {

class Local final : public Provider {
 public:
  explicit Local(Context context) : context_(std::move(context)), station_(context_, Host()) {}

  void start(const std::string& name) override { station_.start({name}); }
  void stop(const std::string& name) override { station_.stop(name); }

  std::vector<Instance> list() override {
    station_.look();
    Station::View view = station_.view(kForever);
    if (!view.problem.empty()) throw std::runtime_error(view.problem);
    return std::move(view.workers);
  }

  std::string describe(const std::string& name) const override {
    return "a process on this machine\n" + describe_launch(context_.cluster, name);
  }

 private:
  const Context context_;
  Station station_;
};

bool is_free(const Station::View& view) {
  return view.seen && view.problem.empty() &&
         std::all_of(view.workers.begin(), view.workers.end(),
                     [](const Instance& worker) { return worker.state == Instance::State::ended; });
}

bool is_unknown(Station* station) {
  const Station::View view = station->view();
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
      owned_.push_back(std::make_unique<Station>(context_, Host(address, context_.cluster.hosts.auth)));
      stations_.push_back(owned_.back().get());
    }
  }

  void start(const std::string& name) override {
    if (const std::string fault = missing_mount(context_.cluster); !fault.empty())
      throw std::runtime_error(fault);
    Station* station = reserve(name);
    // What is known of the hosts may be old, or nothing yet.
    constexpr Seconds kPatience = 12;
    const Seconds give_up_at = os::now() + kPatience;
    if (station == nullptr) look_at(stations_, context_);
    while (station == nullptr && (station = reserve(name)) == nullptr) {
      if (os::now() > give_up_at || !any_unknown()) throw std::runtime_error(why_none_is_free());
      stations_.front()->host().pause(0.05);
    }
    station->start({.name = name, .flags = {"--advertise", station->host().network_name()}});
  }

  std::vector<Instance> list() override {
    std::vector<Instance> all;
    for (const Station::View& view : look_at(stations_, context_)) {
      if (!context_.join && !view.problem.empty()) warn_once(view.problem);
      for (const Instance& worker : view.workers) {
        if (!has(all, worker.name)) all.push_back(worker);  // one host may have two names
      }
    }
    return all;
  }

  void stop(const std::string& name) override {
    for (Station* station : stations_) {
      if (is_unknown(station)) station->look();
    }
    for (bool more_to_come = true; more_to_come; stations_.front()->host().pause(0.02)) {
      more_to_come = any_unknown();
      for (Station* station : stations_) {
        if (has(station->view().workers, name)) return station->stop(name);
      }
    }
  }

  std::string describe(const std::string& name) const override {
    std::string text = "a process on one of these hosts, through ssh:";
    for (const Station* station : stations_) text.append(" ").append(station->host().address());
    return text + '\n' + describe_launch(context_.cluster, name);
  }

 private:
  /// The hosts take turns, so one whose set-up fails keeps no other from being tried.
  Station* reserve(const std::string& name) {
    const std::lock_guard lock(mutex_);
    for (std::size_t tries = 0; tries < stations_.size(); ++tries) {
      Station* station = stations_[turn_++ % stations_.size()];
      if (!is_free(station->view())) continue;
      station->reserve(name);
      return station;
    }
    return nullptr;
  }

  bool any_unknown() const { return std::any_of(stations_.begin(), stations_.end(), is_unknown); }

  std::string why_none_is_free() const {
    std::string problems;
    for (Station* station : stations_) {
      const Station::View view = station->view();
      if (!view.problem.empty()) {
        problems += "; " + view.problem;
      } else if (!view.seen) {
        problems += "; " + station->host().address() + " does not answer";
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
  std::vector<std::unique_ptr<Station>> owned_;
  std::vector<Station*> stations_;
  std::mutex mutex_;
  std::size_t turn_ = 0;
  std::set<std::string> warned_;
};

}  // namespace

std::unique_ptr<Provider> make_local(Context context) { return std::make_unique<Local>(std::move(context)); }

std::unique_ptr<Provider> make_ssh(Context context) { return std::make_unique<Ssh>(std::move(context)); }

}  // namespace ratchet::providers
