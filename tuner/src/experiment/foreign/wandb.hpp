#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace ratchet::experiment {

struct ConvertedSweep {
  std::string name;                  ///< of the experiment
  std::string text;                  ///< its file, which has the remarks as comments
  std::vector<std::string> remarks;  ///< a line for each thing that is left out, or differs from the sweep
};

/// Turns a Weights & Biases sweep into an experiment file that is to be written at `target`. Throws
/// InputError for a mistake in the sweep, and if the result would not be a valid experiment.
ConvertedSweep convert_wandb_sweep(const std::filesystem::path& sweep, const std::filesystem::path& target);

}  // namespace ratchet::experiment
