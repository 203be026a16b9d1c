#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

/// Reads YAML and JSON as people type them. Nothing here knows the keys of any one kind of file.
namespace ratchet::document {

struct Place {
  std::shared_ptr<const std::string> origin;  ///< a file's name, or a flag as it was typed
  int line = 0;                               ///< from 1; 0 in a flag
  int column = 0;

  bool in_flag() const { return line == 0; }
};

struct Node;

/// Nodes never change, so an alias shares its anchor's node.
using NodePtr = std::shared_ptr<const Node>;

struct Entry {
  std::string key;
  Place place;  ///< of the key
  NodePtr value;
};

struct Node {
  enum class Kind { empty, scalar, list, map };

  Kind kind = Kind::empty;
  Place place;
  std::string text;
  bool quoted = false;  ///< the scalar is text, whatever it looks like
  std::vector<NodePtr> items;
  std::vector<Entry> entries;  ///< in the file's order; merge keys are resolved, and no key repeats

  const Entry* find(std::string_view key) const {
    const auto found = std::find_if(entries.begin(), entries.end(), [&](auto& e) { return e.key == key; });
    return found == entries.end() ? nullptr : &*found;
  }
};

}  // namespace ratchet::document
