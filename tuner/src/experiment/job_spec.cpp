#include "experiment/settings.hpp"
#include "job/spec.hpp"

namespace ratchet::experiment {

std::string job_spec(const Experiment& experiment) {
  job::Spec spec{.name = experiment.name,
                 .is_job = experiment.is_job(),
                 .steps = experiment.run,
                 .image = experiment.image,
                 .imports = experiment.imports,
                 .mounts = experiment.mounts,
                 .exports = experiment.exports,
                 .protect = experiment.termination_protect.has_value(),
                 .processes = experiment.processes};
  for (const auto& [name, value] : experiment.secrets) spec.secrets.push_back(name);
  const bool has_ranks = experiment.processes > 1 || experiment.nodes > 1;
  return spec.needs_proxy() || has_ranks || !spec.secrets.empty() ? spec.to_json() : "";
}

}  // namespace ratchet::experiment
