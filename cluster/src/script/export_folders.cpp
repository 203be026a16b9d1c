#include "script/export_folders.hpp"

#include "os/scratch.hpp"
#include "transfer/folder_writer.hpp"

namespace ratchet::script {
namespace {

namespace fs = std::filesystem;

std::set<std::string> names_of(const Setup::Exports& exports) {
  std::set<std::string> names;
  for (const auto& [name, folder] : exports.folders) names.insert(name);
  return names;
}

fs::path link_all(const Setup::Exports& exports, const fs::path& root) {
  for (const auto& [name, folder] : exports.folders) {
    fs::create_directories((root / name).parent_path());
    fs::create_directory_symlink(folder, root / name);
  }
  return root;
}

/// The script may remove a file meanwhile.
void link_entry(const fs::path& from, const ManifestEntry& entry, const fs::path& to) {
  std::error_code gone;
  fs::create_directories((to / entry.path).parent_path());
  if (!transfer::create_unless_file(to, entry))
    fs::create_hard_link(from / entry.path, to / entry.path, gone);
  if (gone && fs::exists(from / entry.path)) fs::copy_file(from / entry.path, to / entry.path);
}

}  // namespace

ExportFolders::ExportFolders(const Setup::Exports& exports, const fs::path& work_dir)
    : exports_(exports),
      names_(names_of(exports)),
      folder_(link_all(exports, work_dir / "exports"), names_, {}) {
  folder_.copy_as_it_is(place_of(kFirstSnapshot), {});
}

fs::path ExportFolders::place_of(SnapshotId id) const { return path().native() + '-' + std::to_string(id); }

const std::string& ExportFolders::place_for(Purpose purpose) const {
  return purpose == Purpose::upload ? exports_.held_for_upload : exports_.held_for_checkpoint;
}

bool ExportFolders::take_snapshot(SnapshotId id) {
  return folder_.copy_as_it_is(place_of(id), place_of(id - 1));
}

void ExportFolders::drop_snapshot(SnapshotId id) { os::remove_quietly(place_of(id)); }

void ExportFolders::hold(Purpose purpose, SnapshotId id, const IsState& is_state) {
  const auto is_from_snapshot = [&](const ManifestEntry& entry) {
    return entry.kind != ManifestEntry::Kind::folder && is_state(entry.path);
  };
  release(purpose);
  for (const auto& [name, stamp] : StateFolder::list(path(), names_)) {
    if (!is_from_snapshot(stamp.entry)) link_entry(path(), stamp.entry, place_for(purpose));
  }
  for (const auto& [name, stamp] : StateFolder::list(place_of(id))) {
    if (is_from_snapshot(stamp.entry)) link_entry(place_of(id), stamp.entry, place_for(purpose));
  }
}

void ExportFolders::release(Purpose purpose) { os::remove_quietly(place_for(purpose)); }

}  // namespace ratchet::script
