#pragma once

#include <set>
#include <string>
#include <vector>

#include "script/code_lines.hpp"

namespace ratchet::script {

using Names = std::set<std::string>;

/// One way in which code gives names their values: with `=`, with a call such as `update` or
/// `load_state_dict`, as the arguments of a function, or as its result. Scopes are not told apart.
struct Assignment {
  Names targets;
  std::string member_of;        ///< the class, if the target is a member of `self`
  std::string value;            ///< its text, without conditions and without the calls that read a file
  Names sources;                ///< the words of `value`
  bool loads = false;           ///< it reads a file
  bool is_choice = false;       ///< it takes one source or another
  bool is_update = false;       ///< as in `weight = weight - lr * slope`, which is training
  bool is_in_training = false;  ///< it is made anew in every step, so no restore can undo it
};

/// In `Assignment::targets`, for a statement that may set any name, such as the shell's `source`. It is no
/// variable's name.
inline constexpr const char* kAnyName = "0";

std::vector<Assignment> assignments_of(const Lines& lines);

Names words_in(const std::string& text);

}  // namespace ratchet::script
