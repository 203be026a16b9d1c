#pragma once

#include <map>
#include <string>
#include <vector>

#include "job/spec.hpp"
#include "messages/to_worker.hpp"

namespace ratchet::script {

/// Stands in commands for `Setup::root`, which may need quotes.
inline constexpr std::string_view kRootWord = "ratchet_job_folder";

/// What the runner of a script is told when it starts.
struct Setup {
  Script script;
  std::string objective;
  bool saves = true;
  bool spot = false;
  std::vector<job::Step> steps;      ///< in place of the script's command
  std::vector<std::string> folders;  ///< to make first
  std::string root;
  /// Folders that are part of its checkpoints, by their names there.
  std::map<std::string, std::string> outputs;
  std::int64_t processes = 1;
  msg::Node node;

  std::string to_json() const;
};

}  // namespace ratchet::script
