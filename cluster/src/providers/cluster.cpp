#include "providers/cluster.hpp"

#include <algorithm>

namespace ratchet::providers {

Cluster Cluster::at(const scaling::Source& where) const {
  Cluster shaped = *this;
  static_cast<WorkerSettings&>(shaped) =
      std::ranges::find(types, where.type, [](const Type& type) { return type.terms.name; })->settings;
  shaped.source = where;
  if (where.zone.empty()) return shaped;
  if (auto* gcp = std::get_if<GcpOptions>(&shaped.provider)) gcp->zone = where.zone;
  if (auto* aws = std::get_if<AwsOptions>(&shaped.provider)) aws->zones = {where.zone};
  if (auto* slurm = std::get_if<SlurmOptions>(&shaped.provider)) slurm->partition = where.zone;
  if (auto* kubernetes = std::get_if<KubernetesOptions>(&shaped.provider))
    kubernetes->node_selector["topology.kubernetes.io/zone"] = where.zone;
  return shaped;
}

std::vector<Cluster> Cluster::at_every_source() const {
  std::vector<Cluster> all;
  for (const Type& type : types) {
    for (const std::string& zone : type.terms.zones) all.push_back(at({type.terms.name, zone}));
  }
  return all;
}

scaling::Autoscaler::Policy Cluster::policy() const {
  scaling::Catalogue catalogue{{}, min_workers, max_workers};
  for (const Type& type : types) catalogue.types.push_back(type.terms);
  return {catalogue, upscaling_speed, idle_timeout, spot_wait, head_timeout};
}

}  // namespace ratchet::providers
