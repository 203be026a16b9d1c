#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "core/loss_history.hpp"
#include "core/records.hpp"

namespace ratchet::core {

/// Adds results to the end of a trial's history. They are numbered from `order`, across the experiment.
struct Append {
  TrialId trial{};
  std::int64_t order = 0;
  std::vector<Result> results;
};

/// Drops a trial's results after `iteration`.
struct Truncate {
  TrialId trial{};
  std::int64_t iteration = 0;
};

/// Copies `parent`'s results up to `iteration` to a new trial. Iteration i is numbered `order` + i - 1.
struct Inherit {
  TrialId trial{};
  TrialId parent{};
  std::int64_t iteration = 0;
  std::int64_t order = 0;
};

using AttemptKey = std::pair<TrialId, std::int64_t>;

/// One transaction. A record replaces any with the same key; an empty optional in a map removes it.
struct Writes {
  ExperimentRecord experiment;
  std::map<TrialId, TrialRecord> trials;
  std::map<AttemptKey, std::optional<AttemptRecord>> attempts;
  std::vector<std::variant<Append, Truncate, Inherit>> history;  ///< applied in order
  std::map<CheckpointName, std::optional<CheckpointRecord>> checkpoints;
  std::map<std::string, std::optional<WorkerRecord>> workers;
  std::map<WorkerId, std::optional<TrackRecord>> track_records;
  std::vector<Event> events;  ///< not always in order
  std::optional<Snapshot> searcher;
  std::optional<Snapshot> scheduler;
  std::vector<Note> notes;
  std::vector<RequestRecord> requests;
  std::vector<RevisionRecord> revisions;
  std::vector<MachineRecord> machines;  ///< applied in order
  Payments payments;                    ///< added to the stored ones

  // Only a change of settings writes these.
  std::optional<Amendments> amendments;
  std::optional<std::vector<Lesson>> lessons;  ///< in place of all
  bool replaces_events = false;                ///< `events` take the place of all
  std::optional<Objective> reassessment;       ///< every stored result gets its criteria from this
};

/// What a head needs from the store to go on.
struct Stored {
  ExperimentRecord experiment;
  std::deque<TrialRecord> trials;             ///< trial N at index N
  std::vector<AttemptRecord> attempts;        ///< only those that have no end, or an unconfirmed one
  std::vector<CheckpointRecord> checkpoints;  ///< by name
  std::vector<std::string> workers;
  std::deque<Event> events;  ///< all, in order
  Snapshot searcher;         ///< order 0 and no bytes if there is none
  Snapshot scheduler;
  std::vector<RequestRecord> requests;  ///< request N at index N
  /// Only for an experiment with a `command`.
  std::map<TrialId, LossHistory> losses;
  std::optional<RevisionRecord> revision;  ///< the newest
  std::vector<MachineRecord> machines;     ///< only those that are not active
  std::vector<TrackRecord> track_records;
  Amendments amendments;
  std::vector<Lesson> lessons;  ///< those of a source are together
};

}  // namespace ratchet::core
