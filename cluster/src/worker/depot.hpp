#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "messages/plan.hpp"
#include "os/scratch.hpp"
#include "transfer/fetcher.hpp"
#include "transfer/lender.hpp"

namespace ratchet::worker {

/// A worker's disk: the checkpoints that its attempts save and restore, and the `files` of experiments.
class Depot {
 public:
  using Done = os::Lane::Done;

  /// `send` takes a fetch or a chunk to the head.
  Depot(os::Loop& loop, const std::filesystem::path& parent, std::function<void(const msg::Packet&)> send);

  void on_fetch(const msg::Fetch& fetch);
  void on_chunk(msg::Chunk chunk) { fetcher_.on_chunk(std::move(chunk)); }
  void on_connected() { fetcher_.repeat(); }

  /// It is not made: few trainables use it.
  std::filesystem::path work_dir(AttemptId attempt) const;

  /// Puts a checked copy in the folder that it returns. `done` comes later, from the loop.
  std::filesystem::path restore(AttemptId attempt, const Contents& contents, Done done);

  /// The same for an experiment's `files`, which its attempts share.
  std::filesystem::path fetch_files(AttemptId attempt, ExperimentId experiment, const Contents& contents,
                                    Done done);

  /// An empty folder for a save. Throws std::system_error.
  std::filesystem::path begin_save(AttemptId attempt, std::int64_t number);
  void cancel_save(AttemptId attempt, std::int64_t number);
  /// Hashes it and lends it. For a small one `done` is called at once.
  void pack(AttemptId attempt, std::int64_t number,
            std::function<void(const std::exception_ptr&, Contents)> done);
  void discard(AttemptId attempt, std::int64_t number);

  /// No callback of this attempt's downloads comes after this.
  void cancel_downloads(AttemptId attempt);
  void forget(AttemptId attempt, bool keep_newest);

  /// True if the disk has so little room that a write may just have failed.
  bool nearly_full() const;
  /// Calls back once there is more room than the write that has just failed had. `attempt` made that write.
  void await_room(AttemptId attempt, os::Task on_room);

 private:
  struct Files {
    transfer::Holding holding;
    bool whole = false;
    std::map<AttemptId, Done> waiting;
  };

  struct Possessions {
    std::map<std::int64_t, transfer::Holding> saves;  ///< without a manifest until packed
    std::optional<transfer::Holding> restored;
    std::optional<transfer::Holding> newest;  ///< a discarded save, which may yet spare a download
    Done on_restored;
  };

  std::filesystem::path new_name();
  void download(TransferId transfer, const transfer::Holding& target, const Contents& contents,
                std::vector<transfer::Holding> known, Done done);
  void remove(const std::filesystem::path& folder);
  void recycle(const std::filesystem::path& folder, const Manifest& manifest);
  void drop_spares();
  void check_room();

  os::Loop& loop_;
  std::function<void(const msg::Packet&)> send_;
  os::Scratch scratch_;
  std::uint64_t names_ = 0;
  std::map<AttemptId, Possessions> attempts_;
  std::map<ExperimentId, Files> files_;
  std::vector<std::filesystem::path> empty_folders_;
  std::deque<transfer::Holding> spares_;  ///< newest checkpoints of trials that may come back
  os::Timer spares_timer_;
  std::uint64_t room_needed_ = 0;
  os::Task on_room_;
  os::Timer room_timer_;
  transfer::Lender lender_;
  transfer::Fetcher fetcher_;
  os::Lane hashing_;
  os::Lane cleaning_;
};

}  // namespace ratchet::worker
