#pragma once

#include <map>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "core/journal.hpp"
#include "core/worker_sessions.hpp"
#include "messages/front.hpp"

namespace ratchet::core {

/// One experiment's checkpoints, from their offer until they are pruned. It acknowledges them to their
/// workers.
///
/// A row is written only after its folder is durable, and a folder is removed only after its row is gone, so
/// the store never names a checkpoint that is not there.
class CheckpointTable {
 public:
  struct Retention {
    std::int64_t keep = 2;
    std::optional<std::int64_t> keep_trials;
    bool keeps_front = false;  ///< of several objectives
    bool by_last = false;
  };

  CheckpointTable(Retention retention, std::vector<CheckpointRecord> stored, const Clock& clock, Gate& gate,
                  WorkerSessions& sessions, Journal& journal, CheckpointIo& io);

  /// Takes an offer any number of times. False if it is older than the trial's newest checkpoint.
  bool offer(TrialId trial, WorkerId worker, const msg::Offer& offer);
  /// The trial's worker is gone, so only bytes that are already here can count.
  void abandon(TrialId trial);
  /// Gives a new trial its own copy of a published checkpoint.
  void copy(const CheckpointName& from, TrialId to);

  /// A script has added metrics to the result of this progress.
  void amend(TrialId trial, const Progress& progress);

  // Each returns the trials that it concerns.
  std::optional<TrialId> on_arrived(TransferId transfer);
  std::optional<TrialId> on_transfer_failed(TransferId transfer);
  std::vector<TrialId> on_published();

  const CheckpointRecord* newest(TrialId trial) const;
  /// The newest that is published, and at or before `iteration`.
  const CheckpointRecord* published(TrialId trial, std::int64_t iteration) const;

  bool arriving(TrialId trial) const;
  /// Whether `newest` is final, and can be handed to a worker now.
  bool restorable(TrialId trial) const;
  /// Whether all that the trial has is published. If not, that is hurried.
  bool settle(TrialId trial);

  /// Makes the newest checkpoint available to an attempt, and keeps it until `end_restore`.
  Contents begin_restore(TrialId trial, AttemptId attempt);
  void end_restore(const CheckpointName& name, AttemptId attempt);
  /// Copies of it that are not made yet go too. Returns their trials.
  std::set<TrialId> drop(const CheckpointName& name);

  /// Drops those at `iteration` and later, arrived or not, since their results are void.
  std::set<TrialId> drop_from(TrialId trial, std::int64_t iteration);
  /// The same on a worker's word, which it takes any number of times.
  std::set<TrialId> withdraw(TrialId trial, const msg::Withdrawal& withdrawal);

  /// The trial has ended with this score, so it keeps fewer checkpoints, or none.
  void retire(TrialId trial, Score score);
  /// An ended trial keeps no checkpoint from now on, except those on the front.
  void outrank(TrialId trial);
  void reopen(TrialId trial);
  /// Some of the losses of the ended trials' front. A result that they cover needs no model.
  std::vector<Losses> safe_front() const;

  /// Publishes what is due. Returns when to call it again.
  Seconds flush();
  bool idle() const { return unpublished_.empty() && publishing_.empty() && arriving_.empty(); }

 private:
  enum class Durability { arrived, publishing, published };

  struct Entry {
    CheckpointRecord record;
    Durability durability = Durability::arrived;
    std::shared_ptr<const std::string> stream;  ///< of a small one, until it is published
    std::optional<CheckpointName> original;     ///< of a copy, until it is published
    std::optional<WorkerId> worker;             ///< that offered it to this head
    bool acknowledged = false;
    std::int64_t pins = 0;
  };

  struct TrialCheckpoints {
    std::vector<Entry> entries;  ///< oldest first
    std::optional<TransferId> arriving;
    std::optional<Score> final_score;  ///< once the trial has ended
    bool outranked = false;            ///< it is not among the `keep_trials` best
  };

  static Publication publication_of(const Entry& entry);
  bool retained(const TrialCheckpoints& owned, std::size_t index) const;
  /// None unless it may be on the front.
  std::optional<Losses> front_losses(const TrialCheckpoints& owned, std::size_t index) const;
  bool is_on_front(const TrialCheckpoints& owned, std::size_t index) const;
  /// Offers an ended trial's published checkpoints to the front, and prunes it and the trials that it
  /// displaces.
  void join_front(TrialId trial);
  const TrialCheckpoints* checkpoints_of(TrialId trial) const;
  Entry* find(const CheckpointName& name);
  void add(Entry entry);
  void acknowledge(TrialCheckpoints& owned);
  void announce_durable(const Entry& entry);
  void unpin(const CheckpointName& name);
  void prune(TrialId trial);
  void unpublish(const CheckpointName& name);
  std::optional<Entry> take_arriving(TransferId transfer);

  Retention retention_;
  const Clock& clock_;
  Gate& gate_;
  WorkerSessions& sessions_;
  Journal& journal_;
  CheckpointIo& io_;
  std::unordered_map<TrialId, TrialCheckpoints> by_trial_;
  std::unordered_map<TransferId, Entry> arriving_;
  std::set<TrialId> unpublished_;
  std::vector<CheckpointName> publishing_;
  std::set<Ranked<TrialId>> best_ended_;
  Front<CheckpointName> front_;  ///< of the published checkpoints of ended trials
  std::int64_t removals_waiting_ = 0;
  bool hurried_ = false;
  Seconds publish_began_at_ = 0;
  Seconds rested_at_ = 0;
};

}  // namespace ratchet::core
