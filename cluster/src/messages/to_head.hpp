#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "messages/ids.hpp"
#include "messages/keep.hpp"
#include "messages/manifest.hpp"
#include "messages/progress.hpp"
#include "messages/resources.hpp"

// What a worker tells the head. A new session repeats whatever has not been acknowledged, so the head must
// take each of these any number of times.
namespace ratchet::msg {

/// A worker, and what it offers.
struct Machine {
  std::string host;
  std::int64_t pid = 0;
  Resources resources;
  std::int64_t max_trials = 0;  ///< 0: as many as fit
  bool spot = false;
  bool local = false;    ///< a child of the head, which ends with it
  std::string instance;  ///< the name under which a provider started it, if one did
  std::string address;   ///< at which other workers reach it; empty on the head's own machine
  std::string name;      ///< from `worker --name`
  std::string type;      ///< of the cluster file's `worker_types`
  std::string zone;
};

/// The names w0, w1 and so on are the head's to give.
inline bool is_worker_name(const std::string& name) {
  return !name.empty() && name.size() < 64 && name.front() != '-' &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-") ==
             std::string::npos &&
         (name.front() != 'w' || name.find_first_not_of("0123456789", 1) != std::string::npos);
}

struct HeldAttempt {
  AttemptId attempt{};
  SlotId slot{};
  Resources resources;  ///< that its slot was granted
  std::optional<Keep> kept;
};

/// Opens a session.
struct Hello {
  Machine machine;
  std::string name;                   ///< what a head last called this worker, if any did
  std::vector<HeldAttempt> attempts;  ///< in the order in which they were given
};

enum class Availability {
  open,
  full,     ///< no room on its disk, for now
  leaving,  ///< it has had a notice
};

struct Available {
  Availability availability = Availability::open;
};

/// A runner has taken the attempt.
struct Started {
  AttemptId attempt{};
  std::string program;  ///< a hash of the files that the runner was started from
};

struct Results {
  AttemptId attempt{};
  std::int64_t before = 0;  ///< how many results of this attempt come before these
  std::vector<Result> results;
  Seconds save_seconds = 0;  ///< spent so far by this attempt on saving and on waiting to save
};

/// The memos of a checkpoint that holds no state, but the outputs that could not be uploaded. An attempt that
/// restores one only uploads them.
inline constexpr std::string_view kOutputs = "outputs";
inline constexpr std::string_view kOutputsAfterExit = "outputs after its exit";

inline bool holds_outputs(std::string_view memo) { return memo == kOutputs || memo == kOutputsAfterExit; }

/// A checkpoint. It follows every result that it covers. Unless it is small, it is lent under `upload_id`.
struct Offer {
  AttemptId attempt{};
  std::int64_t number = 0;  ///< counts from 1 within the attempt
  Progress progress;
  bool mid_step = false;  ///< saved inside the step after `progress`
  Contents contents;
  std::string memo;  ///< what a runner needs to know when it restores this; only the runner reads it
};

/// Later evidence has shown that some of a script's checkpoints are not those of their iterations.
struct Withdrawal {
  AttemptId attempt{};
  std::int64_t from_iteration = 0;
  std::int64_t up_to_number = 0;  ///< later offers stand
};

/// The attempt's script has exited, so its slot is free. Its `Ended` will say whether that was its end.
struct Vacated {
  AttemptId attempt{};
};

/// Some process has written a file in the working folder while this attempt ran. It is never repeated, and it
/// comes before the `Ended` of any attempt on this worker that could have written the file.
struct Rewritten {
  AttemptId attempt{};
  std::string path;             ///< absolute
  std::int64_t modified = 0;    ///< tells this write from others
  bool was_read = false;        ///< the file has been replaced, and also read
  bool overlaps = false;        ///< this worker runs several of the experiment's trials
  bool is_model = false;        ///< by its name
  bool was_read_first = false;  ///< an attempt has read what an earlier one left, before this write
};

/// The trainable has no `save`.
struct CannotSave {
  AttemptId attempt{};
};

/// The attempt was given a GPU, but its worker has none, or none of its processes has one open.
struct UnusedGpu {
  AttemptId attempt{};
};

/// An attempt's last word. It follows the attempt's results and its final offer.
struct Ended {
  enum class How {
    finished,     ///< a stop condition held, or the head said `Finish`
    handed_back,  ///< the head said `HandBack`
    notice,
    unstarted,  ///< it was still waiting in its slot
    no_room,    ///< the worker's disk is full
    damaged,    ///< the checkpoint to restore does not match its hashes
    failed,
    timed_out,
    infeasible,
    refused,   ///< its script cannot be understood, so the run must stop and ask the user
    unable,    ///< the worker has had trouble of its own, such as a lost scratch folder
    gpu_full,  ///< it ran out of memory on a GPU of its own, so it is infeasible if that GPU is sound
  };

  AttemptId attempt{};
  How how = How::finished;
  std::string cause;     ///< from `damaged` on; with `finished`, why its outputs were not uploaded
  std::string log_tail;  ///< for `failed`, `timed_out` and `infeasible`
  Seconds seconds = 0;   ///< for which it had its slot
  Seconds save_seconds = 0;
  bool exited = false;  ///< with `finished`: its script came to its own end
};

/// Output of a runner. The next comes after `Logged`, except when an attempt ends. It is never repeated.
struct Log {
  AttemptId attempt{};
  std::string bytes;
};

using ToHead = std::variant<Hello, Available, Started, Results, Offer, CannotSave, Ended, Log, Withdrawal,
                            Vacated, Rewritten, UnusedGpu>;

}  // namespace ratchet::msg
