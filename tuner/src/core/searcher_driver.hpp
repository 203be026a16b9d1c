#pragma once

#include <set>

#include "core/journal.hpp"
#include "core/searcher_host.hpp"

namespace ratchet::core {

/// The searcher, as the head's loop sees it. It gathers events, and passes them on with the next question.
class SearcherDriver {
 public:
  /// `rungs` are those for which the scheduler takes advice.
  SearcherDriver(SearcherHost::Factory factory, const Space& space, std::vector<std::int64_t> rungs,
                 const Snapshot& snapshot, const Clock& clock, Journal& journal, SearcherIo& io);
  /// Takes the stored events, for the searcher to hear before the first question.
  void take_up(Stored& stored);

  bool learns() const { return learns_; }
  bool is_asking() const { return open_.has_value(); }
  /// While it chooses configs, the next trial ids are spoken for.
  bool is_choosing() const { return open_ && open_->count > 0; }
  bool owes_advice() const { return unadvised_ > 0; }
  bool is_exhausted() const { return exhausted_; }
  /// Whether the searcher has been told any result.
  bool is_informed() const { return informed_; }

  /// `config` is that of the event's trial. It is needed only for an event that starts one.
  void tell(const Event& event, const std::string& config);

  /// Asks for `count` configs, for the trials from `first` on. `order` is that of the newest event. With a
  /// count of 0 it asks only if the scheduler is owed advice, or if many events have gathered. Advice is owed
  /// after `advice_spacing` results.
  void ask(TrialId first, std::int64_t count, std::int64_t order, std::int64_t advice_spacing = 1);
  /// Stores the suggestions in the `count` places after `order`. Returns the trial of the first one.
  TrialId on_answer(const Answer& answer);

 private:
  struct OpenQuestion {
    TrialId first{};
    std::int64_t count = 0;
    std::int64_t order = 0;
    Seconds asked_at = 0;
  };

  bool is_withheld(const Event& event) const;
  void prepare(Event& event, const std::string& config);

  const Clock& clock_;
  Journal& journal_;
  SearcherIo& io_;
  std::shared_ptr<SearcherHost> host_;
  bool learns_;
  std::vector<std::int64_t> rungs_;

  std::set<TrialId> forgotten_;
  Question next_;
  std::optional<OpenQuestion> open_;
  bool exhausted_ = false;
  bool informed_ = false;
  std::int64_t unadvised_ = 0;  ///< results since the last advice, if the scheduler takes any
  std::int64_t saved_order_ = 0;
  Seconds unsaved_thought_ = 0;
};

}  // namespace ratchet::core
