#pragma once

#include <set>
#include <string>
#include <utility>

#include "core/gate.hpp"
#include "core/head_io.hpp"

namespace ratchet::core {

/// Gathers one experiment's next transaction, and its notes.
class Journal {
 public:
  Journal(ExperimentId id, ExperimentRecord record, const Clock& clock, Gate& gate, NoteIo& io)
      : id_(id),
        record_(std::move(record)),
        clock_(clock),
        gate_(gate),
        io_(io),
        clock_offset_(record_.elapsed - clock.now) {}

  ExperimentId id() const { return id_; }
  const ExperimentRecord& record() const { return record_; }
  Seconds elapsed() const { return stopped_ ? record_.elapsed : clock_.now + clock_offset_; }
  void stop_clock() {
    edit().elapsed = elapsed();
    stopped_ = true;
  }

  /// It grows with everything that is written.
  std::int64_t edits() const { return edits_; }

  Writes& writes() {
    dirty_ = true;
    ++edits_;
    gate_.commit_soon();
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
    record_.counted_at = clock_.unix_time;
    writes_.experiment = record_;
    return std::exchange(writes_, {});
  }

  /// A note of the kind `trial` is shown but not stored, because the trial's record says as much.
  void note(Note::Kind kind, std::string text, std::optional<TrialId> trial = {}, std::string worker = {}) {
    Note note{clock_.unix_time, kind, trial, std::move(worker), std::move(text)};
    io_.announce(id_, note);
    if (kind != Note::Kind::trial) writes().notes.push_back(std::move(note));
  }

  /// The note's subject is the trial: "paused" becomes "trial 7 paused".
  void note_on(TrialId trial, Note::Kind kind, const std::string& text, std::string worker = {}) {
    note(kind, "trial " + std::to_string(static_cast<std::int64_t>(trial)) + " " + text, trial,
         std::move(worker));
  }

  /// For news that a power loss could still take back.
  void note_once_durable(TrialId trial, std::string text) {
    gate_.eventually([this, trial, news = std::move(text)] { note_on(trial, Note::Kind::trial, news); });
  }

  enum class Warning {
    no_objective,
    unsaved_pause,
    idle_gpus,
    blind_search,
    missing_metric,
    unused_gpu,
    deadline_at_risk,
    deadline_missed
  };
  /// Returns true the first time in this run.
  bool first_time(Warning warning) { return warned_.insert(warning).second; }

 private:
  ExperimentId id_;
  ExperimentRecord record_;
  const Clock& clock_;
  Gate& gate_;
  NoteIo& io_;
  Seconds clock_offset_;
  bool stopped_ = false;
  bool dirty_ = false;
  std::int64_t edits_ = 0;
  Writes writes_;
  std::set<Warning> warned_;
};

}  // namespace ratchet::core
