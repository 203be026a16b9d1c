#pragma once

#include "experiment/document/field.hpp"
#include "providers/engine_options.hpp"

// Each reads a cluster file's `provider`.
namespace ratchet::experiment {

providers::CommandOptions read_command_options(const document::Field& provider);
providers::SlurmOptions read_slurm_options(const document::Field& provider);
providers::KubernetesOptions read_kubernetes_options(const document::Field& provider);

}  // namespace ratchet::experiment
