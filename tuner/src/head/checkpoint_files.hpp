#pragma once

#include <cstdint>
#include <filesystem>
#include <set>
#include <vector>

#include "core/head_io.hpp"
#include "store/folder.hpp"
#include "transfer/folder_writer.hpp"

namespace ratchet::head {

/// The checkpoint folders of one experiment. Its calls block on the disk, and come one at a time.
class CheckpointFiles {
 public:
  explicit CheckpointFiles(store::Folder folder) : folder_(std::move(folder)) {}

  /// Where a large checkpoint is put as it arrives. Any thread may ask.
  std::filesystem::path incoming(TransferId transfer) const;
  /// Everywhere that this checkpoint's files may be, now or in a moment. Any thread may ask.
  std::vector<transfer::LocalFolder> places_of(const core::Publication& checkpoint) const;

  /// Writes, syncs, renames, and syncs the parents: each step for the whole batch, so that they share the
  /// syncs.
  void publish(const std::vector<core::Publication>& batch);

  /// Frees the checkpoint's name at once. Returns where its files now are, for the caller to remove at
  /// leisure.
  std::filesystem::path set_aside(const core::CheckpointName& name);

  /// Removes every checkpoint folder but these: a killed head leaves some that have no row.
  void keep_only(const std::set<core::CheckpointName>& names) const;

 private:
  std::filesystem::path new_name();
  std::filesystem::path draft(const core::Publication& checkpoint);

  store::Folder folder_;
  std::uint64_t names_ = 0;
  std::set<TrialId> rooted_;  ///< trials whose folders are known to be durable
};

}  // namespace ratchet::head
