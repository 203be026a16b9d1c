#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include <ratchet/scheduler.hpp>

#include "core/journal.hpp"
#include "core/model.hpp"

namespace ratchet::core {

/// An experiment's searcher and scheduler, and the record of all that they were told.
///
/// The scheduler is called at once. The searcher gets the same events later, in batches, with each question.
class Strategy {
 public:
  struct Parts {
    Model::Factory searcher;
    std::function<std::unique_ptr<Scheduler>()> scheduler;
    /// Whether the stored snapshot was made under other settings.
    bool searcher_changed = false;
    bool scheduler_changed = false;
  };

  Strategy(Commons& head, Journal& journal, const Parts& parts, const Stored& stored);

  const Scheduler& scheduler() const { return *scheduler_; }
  bool learns() const { return learns_; }

  Decision report(const Report& report);
  void rollback(TrialId trial, std::int64_t iteration);
  void end(const Outcome& outcome);
  void pause(TrialId trial);
  void resume(TrialId trial);

  /// `clone` was made in place of `replaced`. Not while `choosing`, since trial ids are then spoken for.
  void cloned(const TrialRecord& clone, TrialId replaced);
  bool was_replaced(TrialId trial) const { return replaced_.contains(trial); }

  /// Asks for `count` configs, for the trials from `first` on, unless a question is open. With a count of 0
  /// it asks only if the scheduler is owed advice, or many events have gathered.
  void ask(TrialId first, std::int64_t count);
  bool asking() const { return open_.has_value(); }
  bool choosing() const { return open_ && open_->count > 0; }
  bool exhausted() const { return exhausted_; }
  /// Whether the searcher has been told any result.
  bool informed() const { return informed_; }

  /// The caller must make a trial of each config, in order, in the same transaction.
  void on_answer(const Answer& answer);

 private:
  struct OpenQuestion {
    TrialId first{};
    std::int64_t count = 0;
    std::int64_t order = 0;  ///< of the event before its first suggestion
  };

  void restore_scheduler(const Parts& parts, const Stored& stored);
  Decision record(Event event, const TrialRecord* trial = nullptr);
  Decision apply(const Event& event, const TrialRecord* trial);
  void remember(const Event& event, const TrialRecord* trial);

  Commons& head_;
  Journal& journal_;
  std::shared_ptr<Model> model_;
  bool learns_;
  std::unique_ptr<Scheduler> scheduler_;
  std::vector<std::int64_t> rungs_;
  std::set<TrialId> replaced_;

  std::int64_t order_ = 0;
  Question next_;
  std::optional<OpenQuestion> open_;
  bool exhausted_ = false;
  bool informed_ = false;
  bool advice_owed_ = false;
  std::int64_t scheduler_saved_ = 0;
  std::int64_t searcher_saved_ = 0;
  Seconds thinking_since_ = 0;
  Seconds unsaved_thought_ = 0;
};

}  // namespace ratchet::core
