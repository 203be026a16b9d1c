#include "head/fleet.hpp"

#include <cmath>
#include <future>
#include <list>
#include <set>
#include <thread>

#include <fmt/format.h>

#include "logic/autoscaler.hpp"
#include "os/machine.hpp"
#include "providers/ownership.hpp"
#include "providers/stop_all.hpp"

namespace ratchet::head {
namespace {

using logic::Autoscaler;
using Kind = Autoscaler::Order::Kind;

constexpr Seconds kTick = 0.1;
constexpr int kReleaseRounds = 3;

Autoscaler::Policy policy_of(const providers::Cluster& cluster) {
  Autoscaler::Offer offer{.spot = cluster.spot};
  if (cluster.worker.cpu) offer.resources = Resources::of_machine(std::llround(*cluster.worker.cpu * kWhole));
  if (cluster.worker.gpu) offer.resources.add_devices(kGpu, std::llround(*cluster.worker.gpu));
  return {cluster.min_workers, cluster.max_workers, cluster.upscaling_speed, cluster.idle_timeout, offer};
}

}  // namespace

class Fleet::State {
 public:
  State(os::Loop& loop, core::HeadCore& core, providers::Context context,
        std::function<void(std::string)> say)
      : core_(core),
        say_(std::move(say)),
        context_(std::move(context)),
        prefix_(providers::instance_prefix(context_.cluster.name, providers::head_id(context_.folder))),
        autoscaler_(policy_of(context_.cluster),
                    [this, id = providers::cluster_id(context_.cluster)] {
                      return providers::instance_name(prefix_, id, os::random_bits());
                    }),
        provider_(make_provider(&interruption_)),
        timer_(loop, [this] { tick(); }) {
    core_.set_supply({machine_of(context_.cluster), {}});
    timer_.set_in(0);
  }

  ~State() { abandon_calls(); }

  void release() {
    timer_.set(kForever);
    abandon_calls();
    const std::unique_ptr<providers::Provider> provider = make_provider(nullptr);
    const std::vector<std::string> known = autoscaler_.names();
    if (!known.empty())
      say_(fmt::format("giving back {} worker{}", known.size(), known.size() > 1 ? "s" : ""));
    std::set<std::string> asked(known.begin(), known.end());
    std::map<std::string, std::string> failures = providers::stop_all(*provider, asked);
    for (int round = 1; round < kReleaseRounds; ++round) {
      std::set<std::string> left;
      for (const auto& [name, reason] : failures) left.insert(name);
      try {
        for (const Instance& instance : own_instances(*provider)) {
          if (asked.insert(instance.name).second) left.insert(instance.name);
        }
      } catch (const std::exception& error) {
        if (round == 1)
          say_(fmt::format("cannot check that no worker is left: {}; {}", error.what(), advice()));
      }
      if (left.empty()) return;
      if (!failures.empty()) std::this_thread::sleep_for(std::chrono::seconds(round));
      failures = providers::stop_all(*provider, left);
    }
    for (const auto& [name, reason] : failures)
      say_(fmt::format("cannot give back {}: {}; {}", name, reason, advice()));
  }

 private:
  struct Call {
    Autoscaler::Order order;
    std::future<std::vector<Instance>> answer;
  };

  std::unique_ptr<providers::Provider> make_provider(const os::Interruption* interruption) const {
    providers::Context context = context_;
    context.interruption = interruption;
    context.prefix = prefix_;
    return providers::make_provider(std::move(context));
  }

  std::string advice() const {
    return fmt::format("run `ratchet down {}`", os::shell_word(context_.cluster.file.string()));
  }

  std::vector<Instance> own_instances(providers::Provider& provider) const {
    std::vector<Instance> instances = provider.list();
    std::erase_if(instances,
                  [this](const Instance& instance) { return !instance.name.starts_with(prefix_); });
    return instances;
  }

  void abandon_calls() {
    interruption_.raise();
    calls_.clear();  // each waits for its thread
  }

  void tick() {
    calls_.remove_if([this](Call& call) { return collect(call); });
    const std::vector<Need> needs = core_.needs();
    Autoscaler::Workers workers;
    std::map<std::string, WorkerId> ids;
    for (const auto& [id, worker] : core_.pool().workers()) {
      const msg::Machine& machine = worker.machine;
      ids[machine.instance] = id;
      const bool is_unwanted = worker.health != core::Health::active && machine.instance.starts_with(prefix_);
      if (is_unwanted && worker.slots == 0 && !worker.retired) core_.retire(id);
      workers[machine.instance] = {
          worker.slots > 0,
          worker.availability == msg::Availability::leaving || worker.eviction || is_unwanted,
          {machine.resources, machine.spot}};
    }
    for (const Autoscaler::Order& order : autoscaler_.decide(os::now(), needs, workers)) {
      if (order.kind == Kind::retire) {
        core_.retire(ids.at(order.name));
      } else {
        calls_.push_back({order, std::async(std::launch::async, [this, order] { return carry_out(order); })});
      }
    }
    core_.set_expects_workers(autoscaler_.is_starting_any());
    if (const std::string problem = autoscaler_.problem(); problem != problem_) {
      problem_ = problem;
      core_.set_supply({machine_of(context_.cluster), problem});
      if (!problem.empty() && needs.empty()) say_(problem);  // trials that wait say it themselves
    }
    timer_.set_in(kTick);
  }

  /// Off the loop.
  std::vector<Instance> carry_out(const Autoscaler::Order& order) const {
    if (order.kind == Kind::list) return own_instances(*provider_);
    order.kind == Kind::start ? provider_->start(order.name) : provider_->stop(order.name);
    return {};
  }

  /// False while the call goes on.
  bool collect(Call& call) {
    if (call.answer.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return false;
    const Autoscaler::Order& order = call.order;
    try {
      const std::vector<Instance> instances = call.answer.get();
      if (order.kind == Kind::list) autoscaler_.on_listed(instances);
      if (order.kind == Kind::start) autoscaler_.on_started(order.name);
      if (order.kind == Kind::stop) autoscaler_.on_stopped(order.name);
    } catch (const std::exception& error) {
      autoscaler_.on_failed(order, error.what());
      if (order.kind == Kind::stop)
        say_(fmt::format("cannot give back {} yet: {}", order.name, error.what()));
    }
    return true;
  }

  core::HeadCore& core_;
  std::function<void(std::string)> say_;
  providers::Context context_;
  std::string prefix_;
  Autoscaler autoscaler_;
  std::string problem_;
  os::Interruption interruption_;
  std::unique_ptr<providers::Provider> provider_;
  std::list<Call> calls_;
  os::Timer timer_;
};

Fleet::Fleet(os::Loop& loop, core::HeadCore& core, providers::Context context,
             std::function<void(std::string)> say)
    : state_(std::make_unique<State>(loop, core, std::move(context), std::move(say))) {}

Fleet::~Fleet() = default;

void Fleet::release() { state_->release(); }

std::optional<msg::Machine> machine_of(const providers::Cluster& cluster) {
  const Autoscaler::Offer offer = policy_of(cluster).offer;
  if (!offer.resources.lists(kCpu) || !offer.resources.lists(kGpu)) return std::nullopt;
  msg::Machine machine{.resources = offer.resources, .spot = cluster.spot};
  machine.resources.add_memory(std::uint64_t{1} << 50);  // Only a worker that joins shows how much it has.
  return machine;
}

}  // namespace ratchet::head
