#pragma once

#include <filesystem>

#include "script/script_io.hpp"
#include "script/setup.hpp"
#include "script/state_folder.hpp"

namespace ratchet::script {

/// An attempt's real exports, seen as one folder that has each under its name.
class ExportFolders final : public ExportIo {
 public:
  /// It reads them, which must not pass for the script's own reading, so make it before that is watched.
  ExportFolders(const Setup::Exports& exports, const std::filesystem::path& work_dir);

  const std::filesystem::path& path() const { return folder_.path(); }
  const std::set<std::string>& names() const { return names_; }

  std::vector<FileChange> look() override { return folder_.look(); }
  bool take_snapshot(SnapshotId id) override;
  void drop_snapshot(SnapshotId id) override;
  void hold(Purpose purpose, SnapshotId id, const IsState& is_state) override;
  void release(Purpose purpose) override;

 private:
  std::filesystem::path place_of(SnapshotId id) const;
  const std::string& place_for(Purpose purpose) const;

  Setup::Exports exports_;
  std::set<std::string> names_;
  StateFolder folder_;
};

}  // namespace ratchet::script
