#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <ratchet/searcher.hpp>

#include "core/records.hpp"

namespace ratchet::core {

/// What earlier heads told the searcher. A `bytes` holds the trial's config in the events that start one.
struct SearchPast {
  /// False if another searcher, seed or space made these suggestions, or if the events have been revised.
  bool same_searcher = true;
  Snapshot snapshot;  ///< empty if the searcher has loaded it already, and the events are those since
  std::deque<Event> events;
  std::vector<std::string> metrics;  ///< of each trial's newest result, as JSON
  std::vector<Observation> lessons;  ///< of other experiments
  bool has_changed = false;          ///< some trials may be of an earlier space
};

/// A batch of work for the searcher.
struct Question {
  std::optional<SearchPast> past;  ///< comes with a head's first question
  std::vector<Event> events;       ///< since the last question, in the same form as those of the past
  TrialId first{};
  std::int64_t count = 0;           ///< of configs wanted, for the trials from `first` on
  std::vector<std::int64_t> rungs;  ///< if there are any, advice is wanted
  bool snapshot = false;
};

struct Answer {
  std::vector<Config> configs;  ///< fewer than were wanted if the space is used up
  std::optional<Advice> advice;
  std::string snapshot;
  std::string error;  ///< if the searcher threw
};

/// Holds an experiment's searcher, and makes every call of it. Fitting a model takes long, so this is the one
/// part of the core that runs off the head's loop.
class SearcherHost {
 public:
  using Factory = std::function<std::unique_ptr<Searcher>()>;

  /// A config that breaks a rule of `space` is passed over, since a user's searcher may not know the rules.
  explicit SearcherHost(Factory factory, const Space& space = {})
      : factory_(std::move(factory)), searcher_(factory_()), space_(space), rules_(space) {}

  bool learns() const { return searcher_->learns(); }
  /// False if the searcher cannot use it. It is quick, and may be called on the loop before any question.
  bool load(const Snapshot& snapshot);
  Answer answer(const Question& question);

 private:
  void take_up(const SearchPast& past);
  void teach(const SearchPast& past);
  void repeat(const Event& event);
  std::optional<Config> suggest(TrialId trial);

  Factory factory_;
  std::unique_ptr<Searcher> searcher_;
  Space space_;
  ConfigRules rules_;
};

/// Sums up the past as one observation for each trial, in the order of their ids. Rollbacks are applied.
std::vector<Observation> observations_of(const SearchPast& past);

inline Report as_report(const Event& event) {
  return {event.trial, event.iteration, event.loss, event.best_loss, event.criteria, event.best_criteria};
}
inline Outcome as_outcome(const Event& event) {
  return {event.trial, event.ending, event.iteration, event.loss, event.criteria};
}

}  // namespace ratchet::core
