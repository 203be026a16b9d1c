#include "experiment/cluster/worker_types.hpp"

#include <algorithm>
#include <cmath>

#include "experiment/cluster/clouds.hpp"
#include "experiment/cluster/engines.hpp"
#include "experiment/cluster/fields.hpp"
#include "experiment/read/readers.hpp"

namespace ratchet::experiment {
namespace {

using providers::Cluster;
using Type = Cluster::Type;

constexpr std::size_t kMostTypes = 64;
constexpr std::size_t kMostZones = 64;

constexpr auto kTypeHints = std::to_array<Hint>({
    {"zone", "here that is `zones`, a list"},
    {"cost", "here that is `price`, for an hour"},
    {"node_config", "here that is `node`"},
    {"resources", "write `cpu`, `gpu` and `memory` in the type itself"},
    {"partition", "that is a key of the provider; write `provider: {partition: NAME}`"},
    {"node_selector", "that is a key of the provider; write `provider: {node_selector: {...}}`"},
});

/// Names go into command lines and variables.
void check_name(const Field& field, const std::string& name) {
  constexpr std::string_view kAllowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-";
  if (name.empty() || name.size() > 63 || name.front() == '-' ||
      name.find_first_not_of(kAllowed) != std::string::npos)
    field.fail("needs a name of up to 63 letters, digits, dots, hyphens and underscores");
}

void read_limits(const Field& field, scaling::WorkerType& terms) {
  terms.min_workers = read_worker_count(field["min_workers"]).value_or(0);
  terms.max_workers = read_worker_count(field["max_workers"]).value_or(terms.max_workers);
  if (terms.min_workers > terms.max_workers)
    field["min_workers"].refuse("it must be at most max_workers, " + std::to_string(terms.max_workers));
}

void read_offer(const Field& field, Type& type) {
  type.settings.worker = read_size(field);
  if (const double gpus = type.settings.worker.gpu.value_or(0); std::trunc(gpus) != gpus)
    field["gpu"].refuse("a worker has whole GPUs; a trial may ask for a part of one");
  type.settings.spot = field["spot"].boolean().value_or(false);
  type.terms.price = field["price"].number().value_or(0);
  if (type.terms.price < 0 || type.terms.price > 1e12) field["price"].refuse("it must be from 0 to 1e12");
}

/// Adds the type, with what follows from its settings. `body` and `zones` may be empty.
void add(Type type, const Field& body, const Field& zones, const Field& provider, Cluster& cluster) {
  providers::WorkerSettings& settings = type.settings;
  std::vector<std::string> names = texts_of(zones);
  if (settings.is_cloud()) {
    settings.hosts.worker_nodes =
        read_body(body.require("describe a worker's VM, as the cloud's own API does"), settings);
    settings.spot = settings.spot || asks_for_spot(body);
    names = zones_of_vms(zones, body, settings);
    if (auto* gcp = std::get_if<providers::GcpOptions>(&settings.provider)) gcp->zone = names.front();
  }
  for (const Field& zone : zones.items()) check_name(zone, zone.text().value_or(""));
  if (names.size() > kMostZones) zones.abandon("has more than 64 zones");
  if (!names.empty()) type.terms.zones = std::move(names);
  require_provider_keys(provider, settings);

  providers::WorkerSize& size = settings.worker;
  // A pod would otherwise offer all of its node, which it shares.
  if (settings.uses<providers::KubernetesOptions>())
    size = {size.cpu.value_or(1), size.gpu.value_or(0), size.memory};
  if (size.cpu) type.terms.resources = Resources::of_machine(std::llround(*size.cpu * kWhole));
  if (size.gpu) type.terms.resources.add_devices(kGpu, std::llround(*size.gpu));
  if (size.memory) type.terms.resources.add_memory(*size.memory);
  type.terms.spot = settings.spot;
  cluster.types.push_back(std::move(type));
}

void read_type(const Field& field, const Field& root, const Field& provider, Cluster& cluster) {
  field.allow_keys({"cpu", "gpu", "memory", "spot", "price", "zones", "min_workers", "max_workers",
                    "provider", "node", "image"},
                   kTypeHints);
  Type type{{field.key()}, cluster};
  read_offer(field, type);
  read_limits(field, type.terms);
  if (field["provider"]["type"]) field["provider"]["type"].fail("cannot differ between types; remove it");
  read_provider(field["provider"], type.settings, cluster);
  if (field["image"] && cluster.uses<providers::SlurmOptions>())
    field["image"].fail("cannot be used with Slurm");
  take(field["image"], type.settings.image);
  if (field["node"] && !cluster.is_cloud()) field["node"].fail("is only for the VMs of gcp and aws");
  if (field["spot"].is("false") && asks_for_spot(field["node"]))
    field["spot"].refuse("its `node` asks for a spot VM");
  add(std::move(type), field["node"] || !root["worker_nodes"] ? field["node"] : root["worker_nodes"],
      field["zones"], provider, cluster);
}

void read_ray_resources(const Field& resources, providers::WorkerSize& size, Cluster& cluster) {
  for (const Field& entry : resources.entries("{CPU: 4, GPU: 1}")) {
    const bool is_count = entry.key() == "CPU" || entry.key() == "GPU";
    const std::int64_t amount = is_count || entry.key() == "memory" ? entry.integer(0).value_or(0) : 0;
    if (is_count && amount > 1000) {
      entry.refuse("it must be at most 1000");
    } else if (entry.key() == "CPU") {
      size.cpu =
          amount > 0 ? std::optional(static_cast<double>(amount)) : entry.refuse("a worker needs a CPU");
    } else if (entry.key() == "GPU") {
      size.gpu = static_cast<double>(amount);
    } else if (entry.key() == "memory" && amount >= 1 << 20) {
      size.memory = static_cast<std::uint64_t>(amount);
    } else {
      pass_over(resources, {entry.key().c_str()}, cluster);
    }
  }
}

// As in Ray, the head's type has no workers unless it says how many.
void read_ray_type(const Field& field, bool is_head, const Field& provider, Cluster& cluster) {
  field.allow_keys({"node_config", "resources", "min_workers", "max_workers", "labels", "idle_timeout_s",
                    "initialization_commands", "worker_setup_commands", "docker", "price", "zones"});
  pass_over(field, {"labels", "idle_timeout_s"}, cluster);
  Type type{{field.key()}, cluster};
  if (is_head) type.terms.max_workers = 0;
  read_limits(field, type.terms);
  if (type.terms.max_workers == 0) return;
  read_offer(field, type);
  read_ray_resources(field["resources"], type.settings.worker, cluster);
  providers::HostSettings& hosts = type.settings.hosts;
  take(field["initialization_commands"], hosts.initialization_commands);
  if (field["worker_setup_commands"]) hosts.setup_commands.clear();
  take(field["worker_setup_commands"], hosts.worker_setup_commands);
  const Field docker = field["docker"];
  docker.allow_keys({"worker_image", "worker_run_options", "pull_before_run"});
  pass_over(docker, {"pull_before_run"}, cluster);
  take(docker["worker_image"], type.settings.image);
  for (std::string& option : texts_of(docker["worker_run_options"]))
    hosts.run_options.push_back(std::move(option));
  add(std::move(type), field["node_config"], field["zones"], provider, cluster);
}

void read_head(const Field& root, const Field& provider, Cluster& cluster) {
  const Field name = root["head_node_type"];
  const Field type = root["available_node_types"][name.text().value_or("")];
  if (name && !type) name.refuse("available_node_types has no type of that name");
  const Field body = name ? type["node_config"] : root["head_node"];
  // Ray's files of some years ago have both keys, and leave the older one empty.
  if (body.is_map() && body.entries("").empty() && root["available_node_types"]) return;
  cluster.hosts.head_node = read_body(body, cluster);
  if (!body.is_map() || cluster.types.empty()) return;
  if (auto* gcp = std::get_if<providers::GcpOptions>(&cluster.provider); gcp != nullptr && gcp->zone.empty())
    gcp->zone = cluster.types.front().terms.zones.front();
  require_provider_keys(provider, cluster);
  if (cluster.uses<providers::AwsOptions>() && !body["IamInstanceProfile"] && !body["LaunchTemplate"]) {
    cluster.remarks.emplace_back(
        "Ratchet makes no role and no security group: for `up`, the head's VM needs an IamInstanceProfile "
        "that may run "
        "instances, and every VM needs SecurityGroupIds that let ssh in");
  }
}

}  // namespace

void read_worker_types(const Field& root, const Field& provider, Cluster& cluster) {
  const Field all = either(root["worker_types"], root["available_node_types"]);
  if (!all) {
    root["worker"].allow_keys({"cpu", "gpu", "memory", "spot", "price"});
    Type type{{}, cluster};
    read_offer(root["worker"], type);
    add(std::move(type), root["worker_nodes"], root["zones"], provider, cluster);
  } else if (root["worker"]) {
    root["worker"].fail("cannot go with `" + all.key() + "`; make it one of the types");
  }
  const std::vector<Field> fields = all.entries("{small: {cpu: 4, price: 0.2}}");
  if (fields.size() > kMostTypes) all.abandon("has more than 64 types");
  for (const Field& field : fields) {
    check_name(field, field.key());
    if (all.key() == "worker_types") {
      read_type(field, root, provider, cluster);
    } else if (cluster.is_cloud()) {
      read_ray_type(field, root["head_node_type"].text() == field.key(), provider, cluster);
    }
  }
  if (all.is_map() && cluster.types.empty() && !all.has_mistake())
    all.fail("has no type for workers; the head's VM runs no trials");
  if (cluster.is_cloud()) read_head(root, provider, cluster);
}

}  // namespace ratchet::experiment
