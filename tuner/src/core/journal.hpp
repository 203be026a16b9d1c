#pragma once

#include <optional>
#include <set>
#include <string>
#include <utility>

#include "core/commons.hpp"

namespace ratchet::core {

/// Gathers one experiment's next transaction, and its notes.
class Journal {
 public:
  Journal(Commons& head, ExperimentId id, ExperimentRecord record)
      : head_(head), id_(id), record_(std::move(record)), clock_offset_(record_.elapsed - head.clock.now) {}

  ExperimentId id() const { return id_; }
  const ExperimentRecord& record() const { return record_; }
  Seconds elapsed() const { return stopped_ ? record_.elapsed : head_.clock.now + clock_offset_; }

  void stop_clock() {
    edit().elapsed = elapsed();
    stopped_ = true;
  }

  Writes& writes() {
    dirty_ = true;
    head_.gate.commit_soon();
    return writes_;
  }

  ExperimentRecord& edit() {
    writes();
    return record_;
  }

  /// Reserves places in the order of all results, and returns the first.
  std::int64_t number_results(std::int64_t count) {
    return std::exchange(edit().results_recorded, record_.results_recorded + count);
  }

  std::optional<Writes> take() {
    if (!std::exchange(dirty_, false)) return std::nullopt;
    record_.elapsed = elapsed();
    writes_.experiment = record_;
    return std::exchange(writes_, {});
  }

  void note(Note::Kind kind, std::string text, std::optional<TrialId> trial = {}, std::string worker = {}) {
    Note note{head_.clock.unix_time, kind, trial, std::move(worker), std::move(text)};
    head_.io.announce(id_, note);
    if (kind != Note::Kind::trial)
      writes().notes.push_back(std::move(note));  // the trial's record says as much
  }

  enum class Warning { no_objective, cannot_save, idle_gpus, blind_search };

  /// True the first time in this run.
  bool first_time(Warning warning) { return warned_.insert(warning).second; }

 private:
  Commons& head_;
  ExperimentId id_;
  ExperimentRecord record_;
  Seconds clock_offset_;
  bool stopped_ = false;
  bool dirty_ = false;
  Writes writes_;
  std::set<Warning> warned_;
};

}  // namespace ratchet::core
