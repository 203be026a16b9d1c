#include "experiment/settings.hpp"
#include "job/spec.hpp"

namespace ratchet::experiment {
namespace {

std::vector<job::Data> data_of(const std::vector<Experiment::Data>& entries) {
  std::vector<job::Data> data;
  data.reserve(entries.size());
  for (const auto& [place, url, revision, commit] : entries) data.push_back({place, url, revision, commit});
  return data;
}

}  // namespace

std::string job_spec(const Experiment& experiment) {
  job::Spec spec{.name = experiment.name,
                 .is_job = experiment.is_job(),
                 .image = experiment.image,
                 .imports = data_of(experiment.imports),
                 .mounts = data_of(experiment.mounts),
                 .exports = data_of(experiment.exports),
                 .protect = experiment.termination_protect.has_value(),
                 .processes = experiment.processes};
  for (const auto& [command, workdir, wait] : experiment.run)
    spec.steps.push_back({command, workdir, wait ? wait->count() : 0});
  for (const auto& [name, value] : experiment.secrets) spec.secrets.push_back(name);
  const bool has_ranks = experiment.processes > 1 || experiment.nodes > 1;
  return spec.staged() || has_ranks || !spec.secrets.empty() ? spec.to_json() : "";
}

}  // namespace ratchet::experiment
