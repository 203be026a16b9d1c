#include "mirror/pins.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace ratchet::mirror {
namespace {

namespace fs = std::filesystem;

bool pin_folder(const fs::path& from, const transfer::LocalFolder& to) {
  fs::create_directories(to.folder);
  return std::ranges::all_of(*to.manifest, [&](const ManifestEntry& entry) {
    return transfer::create_unless_file(to.folder, entry) ||
           pin_file(from / entry.path, to.folder / entry.path);
  });
}

}  // namespace

std::string version_of(const core::CheckpointRecord& checkpoint) {
  return fmt::format("{:x}.{}", static_cast<std::uint64_t>(checkpoint.attempt), checkpoint.number);
}

bool pin_file(const fs::path& file, const fs::path& name) {
  std::error_code error;
  fs::create_hard_link(file, name, error);
  if (error) fs::copy_file(file, name, error);
  if (error && fs::exists(file)) throw fs::filesystem_error("cannot copy", file, name, error);
  return !error;
}

// The head removes a row before its files. So files that are missing while a later reader still has their row
// were not pruned, but are damaged.
Moment pin_moment(const store::Folder& folder, const store::Reopen& reopen,
                  const std::function<bool(const core::CheckpointRecord&)>& is_wanted, const fs::path& into) {
  constexpr int kTries = 100;
  std::map<std::pair<core::CheckpointName, std::string>, std::optional<transfer::LocalFolder>> tried;
  for (int tries = 0; tries < kTries; ++tries) {
    Moment moment{reopen()};
    bool is_whole = true;
    moment.reader.for_each_checkpoint([&](const core::CheckpointRecord& checkpoint) {
      if (!is_wanted(checkpoint)) return;
      const auto [entry, is_new] = tried.try_emplace({checkpoint.name, version_of(checkpoint)});
      std::optional<transfer::LocalFolder>& pinned = entry->second;
      if (is_new) {
        pinned = {into / std::to_string(tried.size()),
                  std::make_shared<const Manifest>(moment.reader.manifest(checkpoint.name))};
        if (!pin_folder(folder.checkpoint(checkpoint.name), *pinned)) pinned.reset();
        is_whole = is_whole && pinned;
      }
      if (pinned) moment.checkpoints[checkpoint.name] = *pinned;
    });
    if (is_whole) return moment;
  }
  throw std::runtime_error("the checkpoints in " + folder.root().string() +
                           " are replaced faster than they can be copied");
}

}  // namespace ratchet::mirror
