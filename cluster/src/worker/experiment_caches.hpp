#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <set>

#include "messages/plan.hpp"
#include "worker/checkpoint_cache.hpp"

namespace ratchet::worker {

/// Decides how long a worker keeps what the attempts of an experiment share: the copy of its `files`, and its
/// cached imports. Nothing goes while an attempt uses it.
class ExperimentCaches {
 public:
  /// `on_freed` hears of each experiment whose caches have gone.
  ExperimentCaches(os::Loop& loop, CheckpointCache& cache, std::function<void(ExperimentId)> on_freed);

  void use(AttemptId attempt, const Plan& plan);
  void release(AttemptId attempt);
  void on_ended(ExperimentId experiment);

 private:
  struct Entry {
    bool has_files = false;
    std::set<std::filesystem::path> imports;
    std::set<AttemptId> users;
    Seconds used_at = 0;
    bool ended = false;
  };

  void tidy();
  /// False if its files are still being fetched.
  bool try_to_free(ExperimentId experiment);

  CheckpointCache& cache_;
  std::function<void(ExperimentId)> on_freed_;
  std::map<ExperimentId, Entry> entries_;
  os::Timer timer_;
};

}  // namespace ratchet::worker
