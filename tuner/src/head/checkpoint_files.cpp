#include "head/checkpoint_files.hpp"

#include <fcntl.h>

#include <algorithm>
#include <string>
#include <system_error>

#include <fmt/format.h>

#include "head/set_aside.hpp"
#include "os/file.hpp"
#include "transfer/pack.hpp"

namespace ratchet::head {

namespace fs = std::filesystem;

bool holds_exactly(const fs::path& folder, const Manifest& manifest) {
  const auto same = [](const ManifestEntry& one, const ManifestEntry& other) {
    return one.path == other.path && one.size == other.size && one.hash == other.hash;
  };
  try {
    return std::ranges::equal(*transfer::pack(folder).manifest, manifest, same);
  } catch (const std::runtime_error&) {
    return false;
  }
}

CheckpointFiles::CheckpointFiles(store::Folder folder, const std::vector<core::CheckpointRecord>& stored)
    : folder_(std::move(folder)) {
  for (const core::CheckpointRecord& record : stored) inherited_[record.name] = record.manifest;
}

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

CheckpointFiles::Removed CheckpointFiles::remove(const core::CheckpointName& name) {
  const fs::path checkpoint = folder_.checkpoint(name);
  if (const auto row = inherited_.extract(name);
      row && fs::exists(checkpoint) && !holds_exactly(checkpoint, *row.mapped()))
    return {set_aside(folder_, {checkpoint}), true};

  const fs::path path = new_name();
  std::error_code error;
  fs::rename(checkpoint, path, error);
  if (error && error != std::errc::no_such_file_or_directory)
    throw std::system_error(error, "cannot remove " + checkpoint.string());
  return {path};
}

}  // namespace ratchet::head
