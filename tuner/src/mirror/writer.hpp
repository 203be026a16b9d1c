#pragma once

#include <deque>
#include <functional>
#include <stdexcept>

#include "mirror/history.hpp"

namespace ratchet::mirror {

/// This head must not write to the mirror, now or later.
class Refused : public std::runtime_error {
 public:
  enum class Why {
    foreign,     ///< the mirror is that of another experiment
    behind,      ///< it has a state that this folder lacks
    superseded,  ///< another head has begun a higher term
  };

  explicit Refused(Why cause) : std::runtime_error("the mirror refuses this head"), why(cause) {}

  Why why;
};

/// The mirror has been emptied, or its disk is not mounted.
class ClaimGone : public std::runtime_error {
 public:
  ClaimGone() : std::runtime_error("what this head wrote there is gone") {}
};

/// Throws Refused unless a folder of this lineage may go on in the mirror.
void require_lineage(const Survey& survey, const Lineage& lineage);

/// Throws Refused if the highest term is another, and ClaimGone if there is none.
void require_highest(const Term& term, Storage& storage);

/// One term: its beginning, and the order in which its states are written and old ones removed. It has no
/// file, thread or clock, and the simulation drives it as a head does.
class Writer {
 public:
  /// Must be durable on return.
  using Remember = std::function<void(const Lineage&)>;

  /// The next state. Its new objects are those with the id `next()`.
  struct Update {
    Inventory inventory;
    std::vector<ObjectId> objects;
    bool is_snapshot = false;
    double time = 0;
  };

  Writer(Storage& storage, Remember remember) : storage_(storage), remember_(std::move(remember)) {}

  /// Begins a term for a folder of this lineage; or, with none, for one that is yet to be restored or made.
  /// `nonce` is random. The history that it returns stays in the mirror, since no earlier head prunes once it
  /// has seen the claim.
  History begin(const std::optional<Lineage>& lineage, std::uint64_t nonce, std::uint64_t head);
  /// Follows `begin`, with the state whose pieces the next one may use.
  void build_on(History& history, std::optional<History::Choice> base);

  const Term& term() const { return last_.term; }
  StateId next() const { return {last_.term, last_.number + 1}; }
  const Inventory& inventory() const { return inventory_; }
  /// A snapshot is due once the segments since the last have cost as much as it did, so snapshots at most
  /// double what is sent. One is made sooner at the end, so that the newest state is there twice.
  bool is_snapshot_due(bool is_ending) const;

  /// Writes nothing if nothing is new. After a failure it must be called again with the same update.
  void publish(const Update& update);
  /// Whether the last two states are the same, so that either record may be lost.
  bool is_settled() const { return is_settled_; }
  /// Whether the mirror still lists all that the newest state needs. A bucket's rules may remove old objects.
  bool is_intact();
  /// Removes what no state needs that could be restored. Throws Refused.
  void prune();

 private:
  /// A snapshot and the segments after it. The one before the current is kept, in case that is damaged.
  struct Generation {
    std::set<StateId> states;
    std::set<ObjectId> objects;  ///< but for those of checkpoints
    std::uint64_t snapshot_bytes = 0;
    std::uint64_t segment_bytes = 0;

    void add(const StateId& id, const Record& record);
  };

  Record record_of(const Update& update) const;
  void keep_checkpoints();

  Storage& storage_;
  Remember remember_;
  Lineage lineage_;
  StateId last_;
  std::optional<StateId> previous_;
  Inventory inventory_;
  std::vector<std::string> lost_;  ///< of `previous_`, which the next record must remove
  bool is_settled_ = false;
  Generation current_;
  Generation earlier_;
  std::deque<std::set<ObjectId>> checkpoints_;  ///< of the newest states
  std::set<StateId> states_;                    ///< all that the mirror is known to hold
  std::set<ObjectId> objects_;
};

}  // namespace ratchet::mirror
