#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>

#include "store/reader.hpp"
#include "transfer/folder_writer.hpp"

// The consistent copy of a live folder, from which backups and a mirror's states are made.
namespace ratchet::mirror {

/// Differs between two checkpoints that have had the same name.
std::string version_of(const core::CheckpointRecord& checkpoint);

/// Gives a file a second name, which outlasts its first. Where that cannot be, it makes a copy. False if the
/// file is not there.
bool pin_file(const std::filesystem::path& file, const std::filesystem::path& name);

/// One moment of an experiment: its database, and the files of the checkpoints that this lists.
struct Moment {
  store::Reader reader;
  /// Of those that were wanted. One whose files were missing, though it had its row, is left out.
  std::map<core::CheckpointName, transfer::LocalFolder> checkpoints;
};

/// A live head prunes checkpoints at any time, and never waits for a reader. So this pins their files in
/// `into`, and takes a newer reader whenever one has gone, until it has all that one reader lists.
Moment pin_moment(const store::Folder& folder, const store::Reopen& reopen,
                  const std::function<bool(const core::CheckpointRecord&)>& is_wanted,
                  const std::filesystem::path& into);

}  // namespace ratchet::mirror
