#pragma once

#include <filesystem>

#include "os/file.hpp"

namespace ratchet::os {

/// A private folder that goes with its owner. If the owner is killed, `sweep` removes it later: the folder is
/// locked for as long as its owner lives.
class Scratch {
 public:
  /// Makes `parent` too, if need be.
  explicit Scratch(const std::filesystem::path& parent);
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  const std::filesystem::path& path() const { return path_; }

  /// Makes the folder again if someone has removed it. Returns whether it had to.
  bool repair();

  /// Removes the folders in `parent` that this user's dead processes on this host have left.
  static void sweep(const std::filesystem::path& parent);

 private:
  std::filesystem::path path_;
  Descriptor lock_;
};

/// Removes what it can.
void remove_quietly(const std::filesystem::path& path);

}  // namespace ratchet::os
