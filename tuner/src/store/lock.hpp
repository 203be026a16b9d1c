#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "store/file.hpp"
#include "store/folder.hpp"

namespace ratchet::store {

/// The head that holds a folder's lock.
struct Owner {
  std::string host;
  std::int64_t pid = 0;
  bool on_this_host = false;

  bool operator==(const Owner&) const = default;
};

/// A head's sole right to a folder. It ends with this object or with the process, and no program that the
/// process starts inherits it.
class Lock {
 public:
  /// A command that only edits the folder holds it briefly, and others wait for that.
  enum class Term { lasting, brief };

  /// Creates the folder if need be. Throws InputError, naming the owner, if another head has the lock.
  explicit Lock(const Folder& folder, Term term = Term::lasting);

 private:
  File file_;
};

/// None if no head is live. It takes no lock and writes nothing.
std::optional<Owner> owner_of(const Folder& folder);

}  // namespace ratchet::store
