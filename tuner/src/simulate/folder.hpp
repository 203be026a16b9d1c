#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <ratchet/experiment.hpp>

#include "core/writes.hpp"

namespace ratchet::simulate {

/// An experiment's database, in memory.
struct Database {
  struct Row {
    std::int64_t order = 0;
    Result result;
  };

  core::ExperimentRecord experiment;
  std::vector<core::TrialRecord> trials;
  std::vector<std::vector<Row>> histories;  ///< by trial
  std::map<core::AttemptKey, core::AttemptRecord> attempts;
  std::map<core::CheckpointName, core::CheckpointRecord> checkpoints;
  std::map<std::string, core::WorkerRecord> workers;
  std::vector<core::Event> events;  ///< as they were committed
  core::Snapshot searcher;
  core::Snapshot scheduler;
  std::vector<core::Note> notes;
  std::vector<core::RequestRecord> requests;
  std::optional<core::RevisionRecord> revision;
  std::map<std::string, core::MachineRecord> machines;
  std::map<WorkerId, core::TrackRecord> track_records;
  core::Amendments amendments;
  std::vector<core::Lesson> lessons;

  void commit(const core::Writes& writes);
  core::Stored load() const;
  /// The one transaction that would make an empty store equal to this.
  core::Writes everything() const;

  const core::TrialRecord& trial(TrialId id) const { return trials.at(static_cast<std::size_t>(id)); }
  const std::vector<Row>& history(TrialId id) const { return histories.at(static_cast<std::size_t>(id)); }
};

/// What outlives a head. A simulated checkpoint is so small that it is its own hash.
struct Folder {
  struct Checkpoint {
    Hash bytes;
    bool synced = false;

    void damage() { bytes = {~std::uint64_t{0}, ~std::uint64_t{0}}; }
  };

  Database database;
  std::map<core::CheckpointName, Checkpoint> checkpoints;
  std::optional<Experiment> settings;
  /// Those that a power loss would bring back. They catch up with the next commit.
  std::optional<Experiment> synced_settings;

  void lose_power();
  /// What a starting head does: removes the checkpoints that have no row.
  void sweep();
};

/// A checkpoint as a message carries it.
Contents pack(const Hash& bytes, bool large);
Hash unpack(const std::string& stream);

}  // namespace ratchet::simulate
