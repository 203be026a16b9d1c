#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "core/searcher_host.hpp"
#include "core/writes.hpp"
#include "messages/frames.hpp"

namespace ratchet::core {

/// One transaction for each experiment that has anything to write.
using Commit = std::vector<std::pair<ExperimentId, Writes>>;

/// A checkpoint that is to get its folder.
struct Publication {
  CheckpointName name;
  std::shared_ptr<const Manifest> manifest;
  /// A small checkpoint's stream, the folder that `receive` filled, or a published checkpoint to copy.
  std::variant<std::shared_ptr<const std::string>, TransferId, CheckpointName> source;
};

/// A large checkpoint to fetch from a worker.
struct Intake {
  TransferId transfer{};
  WorkerId worker{};
  std::shared_ptr<const Manifest> manifest;
  /// The trial's previous checkpoint, whose unchanged files need not travel. It may be moved or pruned
  /// meanwhile.
  std::optional<Publication> previous;
};

// What a `HeadCore` asks of the world, in one interface for each part that asks. No call may call back into
// the core before it returns; answers are the core's `on_` members. A write that fails has no answer, and the
// head must then stop.

class SessionIo {
 public:
  virtual ~SessionIo() = default;
  /// May drop the frame.
  virtual void send(msg::Route route, const msg::HeadFrame& frame) = 0;
};

class CheckpointIo {
 public:
  virtual ~CheckpointIo() = default;

  /// Answer: `on_arrived` or `on_transfer_failed`, exactly one of them.
  virtual void receive(ExperimentId experiment, Intake intake) = 0;
  /// Asks for nothing more of it. It still arrives if all of its bytes are here and prove right.
  virtual void abandon(TransferId transfer) = 0;
  /// Removes a folder that has arrived and will not be published.
  virtual void discard(ExperimentId experiment, TransferId transfer) = 0;

  /// Answer: `on_published`, once every folder is whole and durable under its name. An experiment has one
  /// batch at a time. Its `publish` and `remove` calls take effect in order.
  virtual void publish(ExperimentId experiment, std::vector<Publication> batch) = 0;
  virtual void remove(ExperimentId experiment, const CheckpointName& name) = 0;

  /// Lets workers fetch a published checkpoint.
  virtual void lend(ExperimentId experiment, TransferId transfer, const CheckpointRecord& checkpoint) = 0;
  virtual void withdraw(TransferId transfer) = 0;
};

class SearcherIo {
 public:
  virtual ~SearcherIo() = default;
  /// Runs `work` off the loop. Answer: `on_answer`. An experiment has one question at a time.
  virtual void think(ExperimentId experiment, std::function<Answer()> work) = 0;
};

class NoteIo {
 public:
  virtual ~NoteIo() = default;
  virtual void announce(ExperimentId experiment, const Note& note) = 0;
};

class HeadIo : public SessionIo, public CheckpointIo, public SearcherIo, public NoteIo {
 public:
  /// Answer: `on_committed`, once it is all durable. There is one commit at a time.
  virtual void commit(Commit commit) = 0;
  /// Answer: `on_logged`.
  virtual void append_log(ExperimentId experiment, TrialId trial, std::string bytes, WorkerId from) = 0;
  /// This worker has been silent for too long. If it is the head's own child, it should be replaced.
  virtual void give_up_on(const msg::Machine& machine) = 0;
};

}  // namespace ratchet::core
