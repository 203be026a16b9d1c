#pragma once

#include <sys/inotify.h>

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "os/file.hpp"

namespace ratchet::os {

/// One inotify(7) instance. A user may have only so many, and without one it reports nothing.
class Inotify {
 public:
  struct Event {
    std::uint32_t mask = 0;
    std::string path;  ///< the name under which its watch was added, and then the entry's own name
  };

  Inotify();
  ~Inotify();

  explicit operator bool() const { return static_cast<bool>(descriptor_); }
  int descriptor() const { return descriptor_.get(); }

  /// Adds a watch, or changes one. For a folder, `name` is empty or ends with a slash. False if it cannot.
  /// A folder that is in several `tree`s gives each event once for each of its names.
  bool watch(const std::filesystem::path& path, std::string name, std::uint32_t mask, int tree = 0);
  /// All that have happened, in order. It never blocks.
  std::vector<Event> take();

 private:
  Descriptor descriptor_;
  std::map<int, std::map<int, std::string>> names_;  ///< by watch and tree
};

}  // namespace ratchet::os
