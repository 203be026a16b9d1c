#pragma once

#include <filesystem>

#include "experiment/document/node.hpp"

namespace ratchet::experiment {

/// Throws InputError for a Weights & Biases sweep, with the command that converts it.
void refuse_wandb_sweep(const document::Node& root, const std::filesystem::path& path);

/// Throws InputError for a Katib experiment, with the keys that stand for its parts.
void refuse_katib_experiment(const document::Node& root, const std::filesystem::path& path);

}  // namespace ratchet::experiment
