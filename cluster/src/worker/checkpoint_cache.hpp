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

/// Keeps on a worker's disk the checkpoints that its attempts save and restore, and the `files` of
/// experiments.
class CheckpointCache {
 public:
  using Done = os::TaskThread::Done;

  /// `send` takes a fetch or a chunk to the head.
  CheckpointCache(os::Loop& loop, const std::filesystem::path& parent,
                  std::function<void(const msg::Packet&)> send);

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
  /// Gives up a fetch of `files` for which no attempt waits.
  void abandon_files(ExperimentId experiment) { fetcher_.abandon(files_id(experiment)); }
  /// Removes its `files`, unless another experiment shares the copy. False while they are being fetched.
  bool drop_files(ExperimentId experiment);
  /// Removes a folder inside the scratch folder. Its name is free at once.
  void drop_folder(const std::filesystem::path& folder);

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
  /// Makes the scratch folder again if it has been removed. Returns how often that has happened so far.
  std::int64_t repair();
  /// Calls back once there is more room than `attempt` had in all when its write failed.
  void await_room(AttemptId attempt, os::Task on_room);

 private:
  struct SharedFiles {
    transfer::LocalFolder holding;
    bool whole = false;
    std::map<AttemptId, Done> waiting;
  };

  struct AttemptFolders {
    std::map<std::int64_t, transfer::LocalFolder> saves;  ///< without a manifest until packed
    std::optional<transfer::LocalFolder> restored;
    std::optional<transfer::LocalFolder> newest;  ///< a discarded save, which may yet spare a download
    Done on_restored;
    std::uint64_t unfetched_bytes = 0;  ///< of the experiment's files, if their download has failed
  };

  std::filesystem::path new_name();
  void download(TransferId transfer, const transfer::LocalFolder& target, const Contents& contents,
                std::vector<transfer::LocalFolder> known, Done done);
  void remove(const std::filesystem::path& folder);
  void recycle(const std::filesystem::path& folder, const Manifest& manifest);
  void drop_spares();
  void check_room();

  os::Loop& loop_;
  std::function<void(const msg::Packet&)> send_;
  os::Scratch scratch_;
  std::uint64_t names_ = 0;
  std::map<AttemptId, AttemptFolders> attempts_;
  std::map<ExperimentId, SharedFiles> files_;
  std::vector<std::filesystem::path> empty_folders_;
  std::deque<transfer::LocalFolder> spares_;  ///< newest checkpoints of trials that may come back
  os::Timer spares_timer_;
  std::int64_t repairs_ = 0;
  std::uint64_t room_needed_ = 0;
  os::Task on_room_;
  os::Timer room_timer_;
  transfer::Lender lender_;
  transfer::Fetcher fetcher_;
  os::TaskThread hashing_;
  os::TaskThread cleaning_;
};

}  // namespace ratchet::worker
