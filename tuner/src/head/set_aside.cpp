#include "head/set_aside.hpp"

#include <cinttypes>
#include <cstdio>
#include <set>
#include <string>
#include <system_error>

namespace ratchet::head {

namespace fs = std::filesystem;

std::vector<fs::path> unrecorded_folders(const store::Folder& folder, const core::Stored& stored) {
  std::set<core::CheckpointName> recorded;
  for (const core::CheckpointRecord& checkpoint : stored.checkpoints) recorded.insert(checkpoint.name);

  std::vector<fs::path> unrecorded;
  std::error_code missing;
  for (const fs::directory_entry& trial : fs::directory_iterator(folder.trials(), missing)) {
    std::int64_t id = -1;
    std::sscanf(trial.path().filename().c_str(), "%" SCNd64, &id);
    if (trial.path() != folder.trial(TrialId{id})) continue;
    // Another trial will get this number, and must inherit neither the log nor the checkpoints.
    if (id >= std::ssize(stored.trials)) {
      unrecorded.push_back(trial.path());
      continue;
    }
    for (const fs::directory_entry& found :
         fs::directory_iterator(folder.checkpoints(TrialId{id}), missing)) {
      core::CheckpointName name{TrialId{id}};
      std::sscanf(found.path().filename().c_str(), "%" SCNd64 ".%" SCNd64, &name.iteration, &name.part);
      if (found.path() == folder.checkpoint(name) && !recorded.contains(name))
        unrecorded.push_back(found.path());
    }
  }
  return unrecorded;
}

fs::path set_aside(const store::Folder& folder, const std::vector<fs::path>& paths) {
  fs::path aside;
  for (int number = 1; aside.empty() || !fs::create_directories(aside); ++number)
    aside = folder.root() / "set-aside" / std::to_string(number);
  for (const fs::path& path : paths) {
    const fs::path place = aside / path.lexically_relative(folder.root());
    fs::create_directories(place.parent_path());
    fs::rename(path, place);
  }
  return aside;
}

}  // namespace ratchet::head
