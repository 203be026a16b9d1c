#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "messages/ids.hpp"
#include "messages/instance.hpp"
#include "messages/resources.hpp"

namespace ratchet::logic {

/// Decides which instances a head starts and gives back. It does no I/O and reads no clock.
///
/// Call `decide` a few times a second, and answer each order but `retire` once, in any order.
class Autoscaler {
 public:
  /// What one worker of the cluster has.
  struct Offer {
    Resources resources;
    bool spot = false;
    bool seen = false;  ///< a worker has shown it; until then, a resource that is not listed is unknown
  };

  struct Policy {
    std::int64_t min_workers = 0;
    std::int64_t max_workers = 1;
    double upscaling_speed = 1;
    Seconds idle_timeout = 300;
    Offer offer;
  };

  struct Worker {
    bool busy = false;
    bool leaving = false;
    Offer offer;
  };
  /// By the name of their instance.
  using Workers = std::map<std::string, Worker>;

  struct Order {
    enum class Kind { list, start, retire, stop };

    Kind kind{};
    std::string name;
  };

  static constexpr Seconds kJoinTimeout = 900;  ///< from when an instance runs; it covers `setup`
  static constexpr Seconds kReturnTimeout = 60;
  static constexpr Seconds kLongestBackoff = 300;

  Autoscaler(Policy policy, std::function<std::string()> new_name);

  std::vector<Order> decide(Seconds now, const std::vector<Need>& needs, const Workers& workers);

  /// Of this head only. Those in the first list are adopted, and strangers in a later one are stopped.
  void on_listed(const std::vector<Instance>& instances);
  void on_started(const std::string& name);
  void on_stopped(const std::string& name);
  void on_failed(const Order& order, const std::string& reason);

  /// Why workers do not come, in the engine's words. Empty if nothing is known to be wrong.
  std::string problem() const;
  /// Whether it has asked for a worker that has not joined yet.
  bool is_starting_any() const;
  /// Every instance that may still hold something.
  std::vector<std::string> names() const;

 private:
  enum class Phase {
    starting,
    awaited,  ///< started, and its worker has yet to join
    working,
    leaving,  ///< its worker has a notice or is retired
    absent,   ///< its worker is lost, and may return
    unwanted,
    stopping,
  };

  struct Backoff {
    int failures = 0;
    Seconds failed_at = -kForever;
    Seconds until = -kForever;

    void fail(Seconds now);
  };

  struct Record {
    Phase phase = Phase::starting;
    Seconds asked_at = 0;
    Seconds since = 0;  ///< in this phase
    Seconds give_up_at = kForever;
    Seconds busy_at = 0;
    bool adopted = false;
    std::optional<Instance> seen;
    Seconds seen_at = 0;
    Backoff stops;

    bool is_pending() const {
      return phase == Phase::awaited && seen && seen->state == Instance::State::pending;
    }
  };

  void enter(Record& record, Phase phase, Seconds patience = kForever);
  void give_up(const std::string& name, Record& record, const std::string& how);
  void fail_launch(const Record& record, std::string reason);
  void observe(const std::string& name, Record& record, const Worker* worker);
  void review(const std::string& name, Record& record, const Instance* instance);
  std::int64_t count(Phase phase) const;
  std::int64_t wanted(const std::vector<Need>& needs, const Workers& workers);
  void grow(std::int64_t shortfall, std::vector<Order>& orders);
  void cancel_pending(std::int64_t surplus);
  void retire_idle(std::int64_t surplus, const Workers& workers, std::vector<Order>& orders);
  void stop_unwanted(std::vector<Order>& orders);
  void list_if_due(std::vector<Order>& orders);

  Policy policy_;
  std::function<std::string()> new_name_;
  Seconds now_ = 0;
  std::map<std::string, Record> records_;
  Seconds changed_at_ = 0;
  Seconds joined_at_ = -kForever;
  Seconds surplus_since_ = kForever;
  Backoff launches_;
  std::string launch_problem_;
  std::string size_problem_;

  bool listing_ = false;
  bool has_listed_ = false;
  Seconds list_began_at_ = -kForever;
  Backoff lists_;
  std::string list_problem_;
};

}  // namespace ratchet::logic
