#pragma once

#include <functional>
#include <string>
#include <vector>

#include "logic/worker_io.hpp"
#include "script/evidence.hpp"

namespace ratchet::script {

/// Something that the script has done.
struct Sign {
  enum class Kind {
    output,   ///< a piece of it can be read now
    touched,  ///< it has begun to write this file, or has made this folder
    touched_export,
    opened,  ///< these two come only until the first result of a restored attempt
    read,
  };

  Kind kind = Kind::output;
  std::string path;
  bool is_move = false;  ///< it was touched by a rename onto it
};

/// What an `ExportTrail` asks of the exports. The first three are as for the script's own folder.
class ExportIo {
 public:
  enum class Purpose { checkpoint, upload };
  using IsState = std::function<bool(const std::string& path)>;

  /// This one is of the exports as they were at the start, and is there unasked.
  static constexpr SnapshotId kFirstSnapshot = 1;

  virtual ~ExportIo() = default;

  virtual std::vector<FileChange> look() = 0;
  virtual bool take_snapshot(SnapshotId id) = 0;
  virtual void drop_snapshot(SnapshotId id) = 0;

  /// From now on, the exports for this purpose are the state in that snapshot, with the logs and other files
  /// that are there now.
  virtual void hold(Purpose purpose, SnapshotId id, const IsState& is_state) = 0;
  /// From now on, they are taken as they are.
  virtual void release(Purpose purpose) = 0;
};

/// What a `ScriptCore` asks of the script and its folder. No call may call back into the core.
class ScriptIo {
 public:
  virtual ~ScriptIo() = default;

  virtual Seconds now() const = 0;
  /// For how long its processes have computed so far.
  virtual Seconds processor_seconds() const = 0;

  virtual void start() = 0;
  /// Lets it return from `report`.
  virtual void release() = 0;
  /// Sends it SIGINT.
  virtual void interrupt() = 0;

  /// Those since the last call, in the order in which they happened.
  virtual std::vector<Sign> signs() = 0;
  /// Whether `opened` and `read` come at all. They stop after this call.
  virtual bool end_watch_for_reads() = 0;
  /// The piece that the last sign of output stood for. The script cannot print the next one before this call.
  virtual std::string read_output() = 0;
  /// Whether output may arrive later than the writes that followed it.
  virtual bool is_output_relayed() = 0;

  virtual std::vector<FileChange> look() = 0;
  /// Copies what the last look found. False if that is nothing, or if a file has gone since.
  virtual bool take_snapshot(SnapshotId id) = 0;
  virtual void drop_snapshot(SnapshotId id) = 0;

  /// Null unless it has exports and an objective.
  virtual ExportIo* exports() { return nullptr; }

  /// A line for the trial's log.
  virtual void log(const std::string& text) = 0;
};

/// What a `ScriptCore` tells its worker; see docs/runner-protocol.md.
class WorkerLink {
 public:
  virtual ~WorkerLink() = default;

  virtual void result(std::int64_t iteration, const Metrics& metrics, Seconds seconds) = 0;
  virtual void amendment(const Metrics& metrics) = 0;
  virtual void withdrawal(std::int64_t from_iteration) = 0;
  virtual void vacated() = 0;
  virtual void idle(const logic::Idle& idle) = 0;
  virtual void breakdown(const logic::Breakdown& breakdown) = 0;
};

}  // namespace ratchet::script
