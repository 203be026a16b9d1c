#pragma once

#include <optional>
#include <set>

#include "messages/instance.hpp"
#include "scaling/orders.hpp"

namespace ratchet::scaling {

/// Follows each machine of one head from its start to its release, and counts what it costs. It stops those
/// that are of no use, but does not decide which are wanted.
class Roster {
 public:
  static constexpr Seconds kJoinTimeout = 900;  ///< from when an instance runs; it covers `setup`
  static constexpr Seconds kReturnTimeout = 60;

  enum class Phase {
    starting,
    awaited,  ///< started, and its worker has yet to join
    working,
    draining,  ///< its worker takes no more trials
    leaving,   ///< its worker has a notice or is retired
    absent,    ///< its worker is lost, and may return
    unwanted,
    stopping,
  };

  struct Machine {
    Sources::Request request;
    double price = 0;
    bool is_probe = false;  ///< no trial waits for it; it is to take a steady worker's place
    bool adopted = false;
    Phase phase = Phase::starting;
    Seconds since = 0;  ///< in this phase
    Seconds give_up_at = kForever;
    Seconds busy_at = 0;  ///< -kForever if it is to go as soon as it is idle
    Seconds paid_until = 0;
    std::optional<Instance> seen;
    Seconds seen_at = 0;
    Seconds queued_at = -kForever;    ///< the last time that it was seen waiting for room
    Seconds young_until = -kForever;  ///< if it is lost before then, that counts against its source
    bool is_doomed = false;           ///< it has had a notice, or the engine says that it has ended
    Backoff stops;

    bool is_launching() const { return phase <= Phase::awaited; }
    bool is_pending() const {
      return phase == Phase::awaited && seen && seen->state == Instance::State::pending;
    }
    bool is_queued() const { return is_pending() && seen->is_queued; }
    /// Whether it counts towards `max_workers`.
    bool is_held() const { return !is_doomed || stops.failures > 0; }
  };

  /// `earlier` are the machines of an earlier head, whose workers ended within `head_timeout` of it.
  Roster(Catalogue& catalogue, Sources& sources, Rentals earlier, Seconds head_timeout)
      : catalogue_(catalogue), sources_(sources), earlier_(std::move(earlier)), head_timeout_(head_timeout) {}

  void observe(Seconds now, const Workers& workers);
  /// Adds the orders that are due: to retire, to stop and to list.
  void tend(const Workers& workers, std::vector<Order>& orders);

  /// Null if the name is taken.
  Machine* launch(const std::string& name, const Source& source, bool is_probe);
  void drain(Machine& machine) { enter(machine, Phase::draining); }
  void cancel(Machine& machine) { enter(machine, Phase::unwanted); }
  /// Stops it, and counts that against its source if its worker never joined.
  void give_up(const std::string& name, Machine& machine, const std::string& how);

  void on_listed(const std::vector<Instance>& instances);
  void on_started(const std::string& name) { enter(machines_.at(name), Phase::awaited); }
  void on_stopped(const std::string& name);
  void on_failed(const Order& order, const std::string& reason, bool had_machine);

  std::map<std::string, Machine>& machines() { return machines_; }
  const std::map<std::string, Machine>& machines() const { return machines_; }
  bool has_listed() const { return has_listed_; }
  const std::string& list_problem() const { return list_problem_; }
  /// The engine's reason for a machine that is pending, unless a worker has joined since it was given.
  std::string pending_reason() const;
  /// How long a worker has lately taken from its start until it joined. None before the first.
  std::optional<Seconds> change_over() const { return change_over_; }
  Seconds joined_at() const { return joined_at_; }

  Rentals rentals() const;
  std::vector<Charge> take_charges(Seconds now);
  /// The head has given back all machines but `left`. Returns the last charges, also for an earlier head's.
  std::vector<Charge> close(Seconds now, const std::set<std::string>& left);

 private:
  void enter(Machine& machine, Phase phase, Seconds patience = kForever);
  void follow(const std::string& name, Machine& machine, const Worker* worker);
  void welcome(Machine& machine, const Worker& worker);
  void adopt(const std::string& name);
  void adopt_unlisted();
  void review(const std::string& name, Machine& machine, const Instance* instance);
  void list_if_due(std::vector<Order>& orders);
  double settle(Machine& machine) const;

  Catalogue& catalogue_;
  Sources& sources_;
  Rentals earlier_;
  Seconds head_timeout_;
  Seconds now_ = 0;
  std::map<std::string, Machine> machines_;
  std::vector<Charge> final_charges_;
  Seconds changed_at_ = 0;
  Seconds joined_at_ = -kForever;
  std::optional<Seconds> change_over_;

  bool listing_ = false;
  bool has_listed_ = false;
  Seconds list_began_at_ = -kForever;
  Backoff lists_;
  std::string list_problem_;
};

}  // namespace ratchet::scaling
