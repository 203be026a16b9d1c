#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <ratchet/searcher.hpp>

#include "core/records.hpp"

namespace ratchet::core {

/// A batch of work for the searcher.
struct Question {
  /// A snapshot to begin from; the events that it covers are passed too, in case it cannot be used.
  std::optional<Snapshot> resume_from;
  /// False if the events came from other settings, so that repeating their suggestions would gain nothing.
  bool repeat_suggestions = true;
  /// `bytes` holds the trial's config in those that start one.
  std::vector<Event> events;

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

/// The searcher's side of an experiment. Fitting takes long, so this alone runs off the head's loop.
class Model {
 public:
  using Factory = std::function<std::unique_ptr<Searcher>()>;

  explicit Model(Factory factory) : factory_(std::move(factory)), searcher_(factory_()) {}

  bool learns() const { return searcher_->learns(); }
  Answer answer(const Question& question);

 private:
  void catch_up(const Question& question);
  void apply(const Event& event, bool repeat_suggestion);

  Factory factory_;
  std::unique_ptr<Searcher> searcher_;
};

inline Report report_of(const Event& event) {
  return {event.trial, event.iteration, event.loss, event.best_loss};
}
inline Outcome outcome_of(const Event& event) {
  return {event.trial, event.ending, event.iteration, event.loss};
}

}  // namespace ratchet::core
