#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <ratchet/experiment.hpp>

#include "experiment/document/errors.hpp"
#include "experiment/document/node.hpp"

namespace ratchet::experiment {

/// An experiment file that has been read once, as a pipe must be. Each override is `a.b=value`, as for
/// `--set`.
class ExperimentFile {
 public:
  /// Throws InputError if it cannot be read.
  explicit ExperimentFile(std::filesystem::path path);

  /// The `name` that `load` would give, even if the file has mistakes.
  std::string name(const std::vector<std::string>& overrides) const;
  Experiment load(const std::vector<std::string>& overrides, Experiment::Purpose purpose) const;

 private:
  std::filesystem::path path_;
  document::Errors errors_;
  document::NodePtr root_;
};

}  // namespace ratchet::experiment
