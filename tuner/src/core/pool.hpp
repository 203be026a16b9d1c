#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/records.hpp"
#include "messages/frames.hpp"

namespace ratchet::core {

/// One slot for each node of a trial, on different workers.
using NodeSlots = std::vector<SlotId>;

/// Whether the machine, with nothing else to do, could be a node of such a trial.
bool suits(const Demand& demand, const msg::Machine& machine);

/// Why these machines could never run such a trial, such as "needs 2 GPUs, but the largest worker has 1;
/// ...". None if they could.
std::optional<std::string> misfit(const Demand& demand, const std::vector<const msg::Machine*>& machines);

/// The workers, and who has which of their resources.
class Pool {
 public:
  struct Worker {
    std::string name;
    msg::Machine machine;
    msg::Availability availability = msg::Availability::open;
    std::optional<msg::Evict> eviction;
    Resources free;
    std::multiset<std::int64_t> slots;  ///< their numbers, of which a new head may take one up twice
    bool retired = false;
    bool reserved = false;  ///< its room is being saved up for a large trial
    Health health = Health::active;
    std::string reason;  ///< why it is not active
  };

  struct Slot {
    WorkerId worker{};
    Resources granted;
    std::optional<std::int64_t> number;  ///< on its worker; the pool gives it the lowest free one
  };

  void add(WorkerId id, std::string name, msg::Machine machine);
  /// Its slots must have been released.
  void remove(WorkerId id);
  void set_availability(WorkerId id, msg::Availability availability);
  void mark_evicted(WorkerId id, msg::Evict order);
  void retire(WorkerId id);
  void set_health(WorkerId id, Health health, std::string reason);
  void set_reserved(WorkerId id, bool reserved);
  bool expects_more() const { return expects_more_; }
  void set_expects_more(bool expects) { expects_more_ = expects; }

  const std::map<WorkerId, Worker>& workers() const { return workers_; }
  const Worker& worker(WorkerId id) const { return workers_.at(id); }
  bool has_name(const std::string& name) const { return names_.contains(name); }
  bool takes_trials(WorkerId id) const;

  /// How many more such trials fit now, counted up to `limit`.
  std::int64_t room(const Demand& demand, std::int64_t limit) const;

  /// Makes a slot on the emptiest worker that has room. False if none has.
  bool acquire(SlotId id, const Demand& demand) { return acquire(NodeSlots{id}, demand); }
  /// All of them or none, and none on the `shunned` workers.
  bool acquire(const NodeSlots& slots, const Demand& demand, const std::set<WorkerId>& shunned = {});
  /// Whether workers other than these could run such a trial, once they have room or have joined.
  bool has_others(const Demand& demand, const std::set<WorkerId>& shunned) const;
  /// Whether its worker has room for exactly this slot.
  bool fits(const Slot& slot) const;
  /// Records a slot that a worker already has, whether or not it fits.
  void adopt(SlotId id, Slot slot);
  void release(SlotId id);
  std::size_t slot_count() const { return slots_.size(); }
  bool has_slot(SlotId id) const { return slots_.contains(id); }
  const Slot& slot(SlotId id) const { return slots_.at(id); }

  /// The largest part of any one resource of the whole pool that one such slot takes.
  double share_of(const Demand& demand) const;

 private:
  /// The workers that have room for one kind of trial.
  struct Ranking {
    std::set<std::pair<std::int64_t, WorkerId>> workers;  ///< by their room, negated: the emptiest first
    std::int64_t room = 0;

    void enter(WorkerId id, std::int64_t places);
    void leave(WorkerId id, std::int64_t places);
  };

  template <class Change>
  void change(WorkerId id, const Change& apply);
  const Ranking& ranking(const Demand& demand) const;

  std::map<WorkerId, Worker> workers_;
  bool expects_more_ = false;
  std::set<std::string> names_;
  std::map<std::string, Milli> totals_;  ///< by resource
  std::unordered_map<SlotId, Slot> slots_;
  mutable std::map<Demand, Ranking> rankings_;  ///< each is made when it is first needed
};

}  // namespace ratchet::core
