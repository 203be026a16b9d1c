#pragma once

#include <functional>

#include "scaling/roster.hpp"

namespace ratchet::scaling {

/// Decides which machines a head starts and gives back. It does no I/O and reads no clock.
///
/// Call `decide` a few times a second. Answer each `list`, `start` and `stop` once, to the roster, in any
/// order.
class Autoscaler {
 public:
  struct Policy {
    Catalogue catalogue;
    double upscaling_speed = 1;
    Seconds idle_timeout = 300;
    Seconds spot_wait = 600;
    Seconds head_timeout = 600;
  };

  Autoscaler(Policy policy, std::function<std::string()> new_name, Rentals earlier = {});
  Autoscaler(const Autoscaler&) = delete;
  Autoscaler& operator=(const Autoscaler&) = delete;

  /// `needs` are the trials that could run now, but have no slot.
  std::vector<Order> decide(Seconds now, std::vector<Need> needs, const Workers& workers);
  /// The workers that are idle now, or as they join, need not wait for `idle_timeout`.
  void expire_idle();

  Roster& roster() { return roster_; }
  const Roster& roster() const { return roster_; }
  /// With what the workers have shown of their types.
  const Catalogue& catalogue() const { return policy_.catalogue; }
  /// Why workers do not come, in the engine's words. Empty if nothing is known to be wrong.
  std::string problem() const;
  /// Whether it has asked for a worker that has not joined yet.
  bool is_starting_any() const;

 private:
  using Machine = Roster::Machine;
  using Phase = Roster::Phase;
  using Types = std::vector<const WorkerType*>;

  /// A machine that is idle or on its way.
  struct Spare {
    std::string name;
    Machine* machine = nullptr;
    double share = 1;  ///< of it that no need has taken yet
  };

  /// A need, with the nodes that still have no machine.
  struct Lack {
    Need need;
    double nodes = 0;
    bool is_starving = false;  ///< none of the head's machines could hold one
  };

  /// How many machines there are, of each type by its name.
  struct Census {
    std::map<std::string, std::int64_t> held;     ///< these count towards `max_workers`
    std::map<std::string, std::int64_t> staying;  ///< they work, or are on their way
    std::int64_t all_held = 0;
    std::int64_t all_staying = 0;
    std::int64_t launching = 0;
    std::int64_t working_spot = 0;
    std::int64_t departing = 0;  ///< they are held, and will soon make room
  };

  void take_stock(const Workers& workers);
  std::vector<Lack> lacks_of(std::vector<Need> needs, const Workers& workers);
  std::int64_t holds(const Machine& machine, const Demand& demand) const;
  void assign(Spare& spare, Lack& lack);
  Types types_for(const Need& need) const;
  Types with_room(Types types) const;
  Spare* launch(const Types& types, Urgency urgency, bool is_probe = false);
  void grow(std::vector<Lack>& lacks);
  void stop_waiting(Spare& spare, const Need& need);
  void keep_minimum();
  void make_room(const std::vector<Lack>& lacks, const Workers& workers);
  void widen(const std::vector<Lack>& lacks);
  std::optional<Need> movable_work(const Machine& machine, const Worker& worker) const;
  bool return_to_spot(const Workers& workers);
  void shrink(bool is_short_of_room);
  bool is_above_minimum(const Machine& machine) const;
  void drain(const std::string& name, Machine& machine);

  Policy policy_;
  std::function<std::string()> new_name_;
  Sources sources_;
  Roster roster_;
  Seconds surplus_since_ = kForever;
  Seconds sought_at_ = -kForever;  ///< the last time that a spot worker was of use
  Seconds probed_at_ = -kForever;
  std::optional<Seconds> probe_cost_ = 0;  ///< from the last probe until a worker joined; none until then

  // Of one call of `decide`.
  Seconds now_ = 0;
  Census census_;
  std::vector<Spare> spares_;
  std::vector<Order> orders_;
  bool is_searching_ = false;
  bool is_saving_money_ = false;  ///< some trials wait, though a steady type could hold them
};

}  // namespace ratchet::scaling
