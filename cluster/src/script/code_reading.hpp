#pragma once

#include <string>
#include <vector>

#include "script/code_traits.hpp"
#include "script/setup.hpp"

namespace ratchet::script {

/// Reads the commands, and the project's code that they name. The working folder is the project's.
CodeTraits read_code(const Setup& setup);

/// What is needed to follow a clone's parameters through its script.
struct CloneCode {
  bool is_readable = false;  ///< it uses no program and no package that might restore something unseen
  std::vector<job::Step> steps;
  std::vector<std::string> files;
  std::string python = "python3";  ///< the script's own, which knows its syntax
};

CloneCode read_clone_code(const Setup& setup);

}  // namespace ratchet::script
