#pragma once

#include "core/appetite.hpp"
#include "core/arbiter.hpp"
#include "core/attempt_starter.hpp"
#include "core/reviewer.hpp"

namespace ratchet::core {

/// Fills free slots. First come the trials that lost their place, then those that the scheduler resumes,
/// then repeats, and then new ones, which it has the searcher choose.
class Dispatcher {
 public:
  Dispatcher(const Rules& rules, Tokens& tokens, Pool& pool, const Placements& placements,
             const Appetite& appetite, const Scheduler& scheduler, const SearcherDriver& searcher,
             const PendingFailures& failures, const WorkerHealth& health, const CheckpointTable& checkpoints,
             Journal& journal, TrialTable& trials, EventLog& events, Lifecycle& lifecycle,
             AttemptStarter& starter, Reviewer& reviewer)
      : rules_(rules),
        tokens_(tokens),
        pool_(pool),
        placements_(placements),
        appetite_(appetite),
        scheduler_(scheduler),
        searcher_(searcher),
        failures_(failures),
        health_(health),
        checkpoints_(checkpoints),
        journal_(journal),
        trials_(trials),
        events_(events),
        lifecycle_(lifecycle),
        starter_(starter),
        reviewer_(reviewer) {}

  /// With an `award`, it has only those slots, and leaves there the ones that it does not use. Without one
  /// it has the pool to itself.
  void dispatch(Award* award);

  /// Learns how long attempts take. While they are shorter than a commit, each slot is given several in
  /// advance.
  void on_ended(const msg::Ended& ended);

 private:
  std::int64_t ahead() const;
  std::int64_t room(const Award* award, std::int64_t limit) const;
  std::optional<NodeSlots> take_slots(Award* award, const std::set<WorkerId>& shunned);
  std::optional<NodeSlots> slots_for(const Trial& trial, Award* award);
  bool may_kill_workers(const Trial& trial) const;
  void fill_slots(Award* award);
  bool is_sequential() const;
  bool awaits_last_trial();
  bool resume_one();
  bool repeat_one();
  bool follows_results() const;
  void start(Trial& trial, const NodeSlots& slots, bool waits);
  std::optional<SlotId> slot_to_stock() const;
  void stock_slots();
  void ask(const Award* award);

  const Rules& rules_;
  Tokens& tokens_;
  Pool& pool_;
  const Placements& placements_;
  const Appetite& appetite_;
  const Scheduler& scheduler_;
  const SearcherDriver& searcher_;
  const PendingFailures& failures_;
  const WorkerHealth& health_;
  const CheckpointTable& checkpoints_;
  Journal& journal_;
  TrialTable& trials_;
  EventLog& events_;
  Lifecycle& lifecycle_;
  AttemptStarter& starter_;
  Reviewer& reviewer_;
  Seconds typical_attempt_ = kForever;
  std::int64_t passed_over_ = 0;  ///< ready trials that would take none of the free slots
  std::int64_t depth_ = 1;        ///< attempts in a slot
};

}  // namespace ratchet::core
