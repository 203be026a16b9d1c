#pragma once

#include <string>

#include "mirror/restore.hpp"
#include "os/scratch.hpp"

namespace ratchet::mirror {

/// An experiment as its mirror has it, in a temporary folder. Nothing is written to the mirror.
class View {
 public:
  /// `path` is a mirror's address, or for an entry of a lasting head ADDRESS/NAME. A lasting head's own
  /// stands for its newest entry. Throws InputError if there is no such mirror or entry.
  View(const std::string& path, const Warn& warn);

  /// It has the database, and no checkpoint or log.
  const store::Folder& folder() const { return folder_; }
  /// Of the experiment, with the entry's name if it is one.
  const std::string& address() const { return address_; }
  double time() const { return state_.time; }

  /// Adds these checkpoints to the folder. Throws DamagedPiece.
  void fetch(const std::set<core::CheckpointName>& checkpoints);

 private:
  os::Scratch scratch_;
  store::Folder head_;
  store::Folder folder_;
  std::optional<Archive> archive_;
  History::Choice state_;
  std::string prefix_;
  std::string address_;
};

}  // namespace ratchet::mirror
