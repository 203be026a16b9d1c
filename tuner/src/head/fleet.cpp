#include "head/fleet.hpp"

#include <algorithm>
#include <cstdio>
#include <future>
#include <list>
#include <set>
#include <thread>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/fleet_steering.hpp"
#include "head/rental_file.hpp"
#include "os/machine.hpp"
#include "os/signals_blocked.hpp"
#include "providers/ownership.hpp"
#include "providers/stop_all.hpp"

namespace ratchet::head {
namespace {

using scaling::Order;
using Kind = Order::Kind;

constexpr Seconds kTick = 0.1;
constexpr int kReleaseRounds = 3;

}  // namespace

class Fleet::State {
 public:
  State(os::Loop& loop, core::HeadCore& core, providers::Context context,
        std::function<void(std::string)> say)
      : core_(core),
        say_(std::move(say)),
        context_(std::move(context)),
        prefix_(providers::instance_prefix(context_.cluster.name, providers::head_id(context_.folder))),
        earlier_prefixes_(providers::earlier_prefixes(context_.cluster.name, context_.folder)),
        rental_file_(context_.folder),
        autoscaler_(
            context_.cluster.policy(),
            [this, id = providers::cluster_id(context_.cluster)] {
              return providers::instance_name(prefix_, id, os::random_bits());
            },
            own(rental_file_.read(context_.cluster, core_.paid_until()))),
        provider_(make_provider(&interruption_)),
        timer_(loop, [this] { tick(); }) {
    core_.set_supply({autoscaler_.catalogue()});
    timer_.set_in(0);
  }

  ~State() {
    if (!is_released_) name_leftovers();
    abandon_calls();
  }

  void name_leftovers() const {
    if (const std::set<std::string> names = held(); !names.empty())
      std::fputs(("ratchet: " + leftovers(names) + '\n').c_str(), stderr);
  }

  void leave() { is_released_ = true; }

  std::string release() {
    timer_.set(kForever);
    is_released_ = true;
    const std::set<std::string> names = held();
    if (!names.empty())
      say_(fmt::format("giving back {}; if that is cut short, {}", fmt::join(names, ", "), advice()));
    abandon_calls();
    const std::set<std::string> failed = stop_all(names);
    core_.charge(autoscaler_.roster().close(os::now(), failed));
    rental_file_.write(autoscaler_.roster().rentals());
    return failed.empty() ? "" : leftovers(failed);
  }

 private:
  std::string leftovers(const std::set<std::string>& names) const {
    return fmt::format("these workers are left: {}; run this again, or {}", fmt::join(names, ", "), advice());
  }

  /// Also stops those of this head that only a list shows. Returns the ones that are left.
  std::set<std::string> stop_all(std::set<std::string> asked) const {
    const std::unique_ptr<providers::Provider> provider = make_provider(nullptr);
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
      if (left.empty()) return {};
      if (!failures.empty()) std::this_thread::sleep_for(std::chrono::seconds(round));
      failures = providers::stop_all(*provider, left);
    }
    std::set<std::string> left;
    for (const auto& [name, reason] : failures) {
      say_(fmt::format("cannot give back {}: {}", name, reason));
      left.insert(name);
    }
    return left;
  }

  std::set<std::string> held() const {
    std::set<std::string> names;
    for (const auto& [name, rental] : autoscaler_.roster().rentals()) names.insert(name);
    return names;
  }

  bool is_inherited(const std::string& name) const {
    return std::ranges::any_of(earlier_prefixes_,
                               [&](const std::string& prefix) { return name.starts_with(prefix); });
  }

  bool is_own(const std::string& name) const { return name.starts_with(prefix_) || is_inherited(name); }

  /// A copy of a head's folder names the machines of the original.
  scaling::Rentals own(scaling::Rentals rentals) const {
    std::erase_if(rentals, [this](const auto& entry) { return !is_own(entry.first); });
    return rentals;
  }

  struct Call {
    Order order;
    std::future<std::vector<Instance>> answer;
  };

  std::unique_ptr<providers::Provider> make_provider(const os::Interruption* interruption) const {
    providers::Context context = context_;
    context.interruption = interruption;
    context.prefix = prefix_;
    return providers::make_provider(context);
  }

  std::string advice() const {
    return fmt::format("run `ratchet down {}`", os::shell_word(context_.cluster.file.string()));
  }

  std::vector<Instance> own_instances(providers::Provider& provider) const {
    std::vector<Instance> instances = provider.list();
    std::erase_if(instances, [this](const Instance& instance) { return !is_own(instance.name); });
    // Its worker has the keys of a head that is lost, so it can never join.
    for (Instance& instance : instances) {
      if (is_inherited(instance.name)) instance.state = Instance::State::ended;
    }
    return instances;
  }

  void abandon_calls() {
    interruption_.raise();
    calls_.clear();  // each waits for its thread
  }

  void tick() {
    calls_.remove_if([this](Call& call) { return collect(call); });
    const std::vector<Order> orders = core::steer_fleet(core_, autoscaler_, os::now(), kTick);
    rental_file_.write(autoscaler_.roster().rentals());
    for (const Order& order : orders) {
      const os::SignalsBlocked blocked;
      calls_.push_back({order, std::async(std::launch::async, [this, order] { return carry_out(order); })});
    }
    if (const std::string problem = autoscaler_.problem(); problem != problem_) {
      problem_ = problem;
      if (!problem.empty() && core_.needs().empty()) say_(problem);  // trials that wait say it themselves
    }
    timer_.set_in(kTick);
  }

  /// Off the loop.
  std::vector<Instance> carry_out(const Order& order) const {
    if (order.kind == Kind::list) return own_instances(*provider_);
    order.kind == Kind::start ? provider_->start(order.name, context_.cluster.at(order.source))
                              : provider_->stop(order.name);
    return {};
  }

  /// False while the call goes on.
  bool collect(Call& call) {
    if (call.answer.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return false;
    const Order& order = call.order;
    try {
      const std::vector<Instance> instances = call.answer.get();
      if (order.kind == Kind::list) autoscaler_.roster().on_listed(instances);
      if (order.kind == Kind::start) autoscaler_.roster().on_started(order.name);
      if (order.kind == Kind::stop) autoscaler_.roster().on_stopped(order.name);
    } catch (const std::exception& error) {
      autoscaler_.roster().on_failed(
          order, error.what(), dynamic_cast<const providers::Provider::SetUpFailed*>(&error) != nullptr);
      if (order.kind == Kind::stop)
        say_(fmt::format("cannot give back {} yet: {}", order.name, error.what()));
    }
    return true;
  }

  core::HeadCore& core_;
  std::function<void(std::string)> say_;
  providers::Context context_;
  std::string prefix_;
  std::vector<std::string> earlier_prefixes_;
  RentalFile rental_file_;
  scaling::Autoscaler autoscaler_;
  bool is_released_ = false;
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

std::string Fleet::release() { return state_->release(); }

void Fleet::leave() { state_->leave(); }

void Fleet::name_leftovers() const { state_->name_leftovers(); }

}  // namespace ratchet::head
