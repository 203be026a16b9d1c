#include "head/checkpoint_files.hpp"

#include <fcntl.h>

#include <cinttypes>
#include <cstdio>
#include <string>
#include <system_error>

#include <fmt/format.h>

#include "os/file.hpp"

namespace ratchet::head {

namespace fs = std::filesystem;

fs::path CheckpointFiles::incoming(TransferId transfer) const {
  return folder_.staging() / fmt::format("in-{:016x}", static_cast<std::uint64_t>(transfer));
}

std::vector<transfer::LocalFolder> CheckpointFiles::places_of(const core::Publication& checkpoint) const {
  std::vector<transfer::LocalFolder> places;
  if (const auto* transfer = std::get_if<TransferId>(&checkpoint.source))
    places.push_back({incoming(*transfer), checkpoint.manifest});
  places.push_back({folder_.checkpoint(checkpoint.name), checkpoint.manifest});
  return places;
}

fs::path CheckpointFiles::new_name() { return folder_.staging() / std::to_string(names_++); }

fs::path CheckpointFiles::draft(const core::Publication& checkpoint) {
  if (const auto* transfer = std::get_if<TransferId>(&checkpoint.source)) return incoming(*transfer);
  fs::path path = new_name();
  if (const auto* original = std::get_if<core::CheckpointName>(&checkpoint.source)) {
    // A file that the original lacks is found out as damage when the copy is restored.
    transfer::copy_folder({folder_.checkpoint(*original), checkpoint.manifest}, path);
  } else {
    transfer::unpack({checkpoint.manifest, std::get<std::shared_ptr<const std::string>>(checkpoint.source)},
                     path);
  }
  return path;
}

void CheckpointFiles::publish(const std::vector<core::Publication>& batch) {
  std::vector<fs::path> drafts;
  std::vector<fs::path> contents;
  std::set<fs::path> parents;
  for (const core::Publication& checkpoint : batch) {
    const fs::path& path = drafts.emplace_back(draft(checkpoint));
    for (const ManifestEntry& entry : *checkpoint.manifest) {
      if (entry.kind != ManifestEntry::Kind::link) contents.push_back(path / entry.path);
    }
    const TrialId trial = checkpoint.name.trial;
    parents.insert(folder_.checkpoints(trial));
    if (!rooted_.insert(trial).second) continue;
    fs::create_directories(folder_.checkpoints(trial));
    parents.insert({folder_.trial(trial), folder_.trials(), folder_.root()});
  }
  if (contents.size() > 1) {
    for (const fs::path& path : contents) os::File(path, O_RDONLY).start_sync();
  }
  for (const fs::path& path : contents) os::sync(path);
  for (const fs::path& path : drafts) os::sync(path);
  for (std::size_t i = 0; i < batch.size(); ++i) fs::rename(drafts[i], folder_.checkpoint(batch[i].name));
  for (const fs::path& path : parents) os::sync(path);
}

fs::path CheckpointFiles::set_aside(const core::CheckpointName& name) {
  fs::path path = new_name();
  std::error_code error;
  fs::rename(folder_.checkpoint(name), path, error);
  if (error && error != std::errc::no_such_file_or_directory)
    throw std::system_error(error, "cannot remove " + folder_.checkpoint(name).string());
  return path;
}

void CheckpointFiles::keep_only(const std::set<core::CheckpointName>& names) const {
  std::error_code missing;
  for (const fs::directory_entry& trial : fs::directory_iterator(folder_.trials(), missing)) {
    std::int64_t id = -1;
    std::sscanf(trial.path().filename().c_str(), "%" SCNd64, &id);
    std::vector<fs::path> strays;
    for (const fs::directory_entry& found : fs::directory_iterator(trial.path() / "checkpoints", missing)) {
      core::CheckpointName name{TrialId{id}};
      std::sscanf(found.path().filename().c_str(), "%" SCNd64 ".%" SCNd64, &name.iteration, &name.part);
      // What has a name that Ratchet would not give is the user's.
      if (found.path() == folder_.checkpoint(name) && !names.contains(name)) strays.push_back(found.path());
    }
    for (const fs::path& stray : strays) fs::remove_all(stray);
  }
}

}  // namespace ratchet::head
