#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "messages/front.hpp"
#include "messages/ids.hpp"
#include "messages/keep.hpp"
#include "messages/manifest.hpp"
#include "messages/plan.hpp"
#include "messages/progress.hpp"
#include "messages/resources.hpp"

// What the head tells a worker. A session brings an experiment's `Plan` before its first `Start`.
namespace ratchet::msg {

/// Answers `Hello`. Each attempt listed there then gets a `Lease` or a `Drop`.
struct Welcome {
  std::string name;
  Seconds heartbeat = 1;
};

/// One worker's part in a trial that spans several. Node 0 reports and saves; the others only run, until
/// their command ends or the head drops them.
struct Node {
  std::int64_t rank = 0;
  std::int64_t count = 1;
  std::string master_address;  ///< node 0's `Machine::address`
  std::int64_t master_port = 0;
};

struct Start {
  AttemptId attempt{};
  ExperimentId experiment{};
  SlotId slot{};
  Resources resources;  ///< that its slot was granted
  std::int64_t trial = 0;
  std::string config;  ///< JSON
  std::uint64_t seed = 0;
  Progress progress;
  std::optional<Contents> restore;  ///< unless it is small, it is lent under `restore_id`
  std::int64_t lease = 0;
  Score best;  ///< a result that beats this may be the best of the whole experiment
  Node node;
  std::string memo;           ///< that came with the checkpoint to restore
  std::int64_t revision = 0;  ///< a runner of an earlier one has the old code loaded
  std::vector<Losses> front;  ///< with several objectives: results whose models are safe
};

/// Run to this iteration.
struct Lease {
  AttemptId attempt{};
  std::int64_t until = 0;
};

/// This many of the attempt's results are committed.
struct Stored {
  AttemptId attempt{};
  std::int64_t results = 0;
  Score best;
  std::vector<Losses> front;
};

/// The next save may start.
struct Received {
  AttemptId attempt{};
  std::int64_t number = 0;
};

/// The head has no more use for this checkpoint's copy on the worker, or for earlier ones.
struct Durable {
  AttemptId attempt{};
  std::int64_t number = 0;
};

/// Save and end: the scheduler has stopped or paused the trial.
struct Finish {
  AttemptId attempt{};
};

/// Save and end as soon as possible, in the middle of a step if the trainable can.
struct HandBack {
  AttemptId attempt{};
  bool ends_trial = false;  ///< so its outputs are uploaded
};

/// Kill the attempt if it still runs, and forget it. This also acknowledges `Ended`.
struct Drop {
  AttemptId attempt{};
  bool trial_goes_on = false;  ///< so the newest checkpoint's copy may save a download
};

struct Logged {};

/// From `kill-random-node`: act as on a notice, or die at once.
struct Evict {
  bool hard = false;
};

/// There will be no more work.
struct Dismiss {};

using ToWorker = std::variant<Welcome, Plan, Start, Lease, Stored, Received, Durable, Finish, HandBack, Drop,
                              Logged, Evict, Dismiss, Keep>;

}  // namespace ratchet::msg
