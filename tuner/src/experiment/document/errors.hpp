#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <tuple>

#include "experiment/document/node.hpp"

namespace ratchet::document {

/// Collects a document's mistakes, so that the user hears of all of them at once.
class Errors {
 public:
  /// Throws InputError after a hundred mistakes: such a file is something else, and advice takes time.
  void add(const Place& place, const std::string& message);

  /// Grows with every `add`, so a caller can tell whether what it just read was sound.
  std::size_t count() const { return count_; }

  /// `path` is misspelt or holds a mistake, so what follows from its absence need not be reported too.
  void excuse(std::string path) { excused_.insert(std::move(path)); }
  bool excused(const std::string& path) const { return excused_.contains(path); }

  /// Throws InputError if there is a mistake: a line for each, in the file's order and then the flags'.
  void throw_if_any() const;

  /// For a mistake that reading cannot go on from.
  [[noreturn]] void abandon(const Place& place, const std::string& message);

 private:
  std::string report() const;

  std::set<std::tuple<bool, int, int, std::string>> lines_;
  std::set<std::string> excused_;
  std::size_t count_ = 0;
};

}  // namespace ratchet::document
