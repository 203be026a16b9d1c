#pragma once

#include <filesystem>
#include <map>
#include <string>

#include <ratchet/config.hpp>

#include "script/setup.hpp"

namespace ratchet::script {

/// A clone goes on from a checkpoint that was saved under another config, and restoring it may bring that
/// config's values back. This throws `Ambiguity` unless the script's code or its user rules that out, and
/// also if its first save shows it.
class InheritedConfig {
 public:
  /// `saved` is the config of the checkpoint in `restored`, as JSON. It is empty if that is not known.
  InheritedConfig(const Setup& setup, const std::string& saved, Config own,
                  const std::filesystem::path& restored);

  /// Checks the files of a save that the script has written. Returns the config that it stands for, as JSON.
  std::string check(const std::filesystem::path& save);

 private:
  std::string saved_;
  Config own_;
  std::map<std::string, double> telling_;  ///< earlier values to look for
  std::map<std::string, std::filesystem::file_time_type> inherited_;
};

}  // namespace ratchet::script
