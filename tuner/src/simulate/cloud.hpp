#pragma once

#include <memory>

#include "scaling/autoscaler.hpp"
#include "simulate/cluster.hpp"
#include "simulate/spot_market.hpp"

namespace ratchet::simulate {

/// An engine that rents out machines, and the real autoscaler that a simulated head runs against it.
class Cloud {
 public:
  struct Terms {
    scaling::Autoscaler::Policy policy;
    Resources each_trial;  ///< a worker has just this of whatever its type does not state
    double spot_availability = 1;
    Seconds outage = 3600;
    double preemptions_per_hour = 0;  ///< of each spot worker, beside the outages
    Seconds notice = 0;
    Seconds change_over = 0;
    Seconds horizon = kForever;  ///< the deadline, by which the head chooses how often it looks
    Seconds call = 0;            ///< what each call of the engine takes
    double trouble = 0;          ///< the chance that one fails
  };

  struct Machine {
    const scaling::WorkerType* type = nullptr;
    std::string zone;
    Seconds started_at = 0;
    Worker* worker = nullptr;
    bool is_preempted = false;
    bool has_ended = false;
  };

  Cloud(Cluster& cluster, Terms terms, std::uint64_t seed);

  /// Gives a new head an autoscaler, which takes over the machines.
  void serve(Head& head);
  /// The head has ended in good order, and gives back every machine that it knows of. Returns the money
  /// that it had not counted yet.
  double release();
  void on_exit(const Worker& worker);

  const std::map<std::string, Machine>& machines() const { return machines_; }
  /// Both count the machines that have been given back.
  double bill() const { return bill_; }
  Seconds worker_seconds() const { return worker_seconds_; }
  std::int64_t preemptions() const { return preemptions_; }
  /// A type without zones is one of its own, under its name.
  std::map<std::string, std::vector<SpotMarket::Outage>> outages(Seconds until);

 private:
  Seconds now() const { return cluster_.timeline.now(); }
  void tick(Head& head);
  void carry_out(Head& head, const scaling::Order& order);
  /// Returns why not, if it is refused.
  std::string start(const scaling::Order& order);
  void boot(const std::string& name);
  void preempt(const std::string& name);
  void stop(const std::string& name);
  std::vector<Instance> list() const;

  Cluster& cluster_;
  const Terms terms_;
  SpotMarket market_;
  core::Tokens luck_;
  std::int64_t named_ = 0;
  std::unique_ptr<scaling::Autoscaler> autoscaler_;
  std::map<std::string, Machine> machines_;
  double bill_ = 0;
  Seconds worker_seconds_ = 0;
  std::int64_t preemptions_ = 0;
};

}  // namespace ratchet::simulate
