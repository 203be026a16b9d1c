#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include <ratchet/metrics.hpp>

#include "core/opening.hpp"
#include "logic/worker_io.hpp"

namespace ratchet::core {
class HeadCore;
}

namespace ratchet::logic {
class WorkerCore;
}

// What the user of a simulated cluster supplies: a trainable, the machines' ways, and someone to watch.
namespace ratchet::simulate {

class Worker;

/// The trainable. All that it remembers is one number, which starts as 0.
class Workload {
 public:
  struct Traits {
    bool saves = true;     ///< as the runner's hello says
    bool has_save = true;  ///< if not, it answers `cannot_save`
    bool large = false;    ///< its checkpoints do not travel with the results
    /// If set, it checks `should_yield`, which turns true after this long at the latest.
    std::optional<Seconds> yields_after;
  };

  /// One call of a hook. It may take for ever.
  struct Call {
    Seconds seconds = 0;
    std::optional<logic::Breakdown> breakdown;
  };

  struct Step {
    Call call;
    Metrics metrics;
    std::uint64_t state = 0;
  };

  virtual ~Workload() = default;

  virtual Traits traits() const { return {}; }
  /// Includes `load`, if the attempt restores.
  virtual Call setup(const msg::Start& /*start*/) { return {}; }
  /// The step that leads to `iteration`.
  virtual Step step(const msg::Start& start, std::int64_t iteration, std::uint64_t state) = 0;
  virtual Call save(const msg::Start& /*start*/) { return {}; }
};

/// The network and the disks. By default they are perfect, and take no time.
class Conditions {
 public:
  enum class Chore {
    frame,
    connect,
    transfer,  ///< of a checkpoint, in either direction
    hash,
    write,  ///< of a commit or a batch of folders, or a removal
    sync,
    think,
    process,  ///< to start a runner, or to end its trial
  };

  /// What becomes of one frame.
  struct Fate {
    bool arrives = true;
    /// A copy arrives this much later, whatever has been sent since.
    std::optional<Seconds> straggler;
  };

  virtual ~Conditions() = default;

  virtual Seconds time_for(Chore /*chore*/) { return 0; }
  virtual Fate fate() { return {}; }
};

/// Is told what happens. Only `on_exit` and `on_given_up` may act on the cluster.
class Witness {
 public:
  virtual ~Witness() = default;

  /// Must make the call, which is all that the head's core does for one event, or at the end of a turn.
  enum class Turn { event, flush };
  virtual void around_head(Turn /*part*/, const std::function<void()>& call) { call(); }

  /// At the end of each turn of a head or a worker.
  virtual void inspect(const core::HeadCore& /*core*/) {}
  virtual void inspect(const logic::WorkerCore& /*core*/) {}
  /// A head opens the experiment, or opens it again. The adaptation has been committed.
  virtual void on_opening(const core::Opening& /*opening*/) {}
  virtual void before_commit(const core::Writes& /*writes*/) {}
  virtual void after_commit(const core::Writes& /*writes*/) {}
  virtual void on_removed(const core::CheckpointName& /*name*/) {}
  virtual void on_note(const core::Note& /*note*/) {}

  virtual void on_sent(const msg::HeadFrame& /*frame*/) {}
  virtual void on_sent(const msg::WorkerFrame& /*frame*/) {}

  virtual void on_launch(const Worker& /*worker*/, const msg::Start& /*start*/) {}
  virtual void on_step(const msg::Start& /*start*/, std::int64_t /*iteration*/) {}
  virtual void on_breakdown(const msg::Start& /*start*/, const logic::Breakdown& /*breakdown*/) {}

  /// The worker has ended, for whatever reason.
  virtual void on_exit(Worker& /*worker*/) {}
  virtual void on_given_up(const msg::Machine& /*machine*/) {}
};

}  // namespace ratchet::simulate
