#pragma once

#include <string>

#include "script/code_lines.hpp"

namespace ratchet::script {

struct AfterRestore {
  std::string doubt;  ///< why the old value may come back, in words; empty if it does not
  /// A callback or a scheduler notes the first value in each save, where it does no harm.
  bool may_record_old_value = false;
};

/// Whether the code restores through one of Ratchet's callbacks, which keep a clone's own values.
bool restores_by_callback(const Lines& lines);

/// What becomes of a parameter's value when this code restores a checkpoint that was saved with another.
AfterRestore after_restore(const Lines& lines, const std::string& parameter);

}  // namespace ratchet::script
