#include "experiment/cluster/cluster_file.hpp"

#include <algorithm>
#include <map>

#include "experiment/cluster/engines.hpp"
#include "experiment/cluster/fields.hpp"
#include "experiment/cluster/hosts.hpp"
#include "experiment/cluster/worker_types.hpp"
#include "experiment/document/parse.hpp"
#include "experiment/document/wording.hpp"
#include "experiment/duration.hpp"
#include "experiment/read/readers.hpp"

namespace ratchet::experiment {
namespace {

using providers::Cluster;

enum class Type { local, ssh, slurm, kubernetes, gcp, aws, command };

constexpr std::array<document::Word<Type>, 9> kTypes = {{{"local", Type::local},
                                                         {"ssh", Type::ssh},
                                                         {"slurm", Type::slurm},
                                                         {"kubernetes", Type::kubernetes},
                                                         {"k8s", Type::kubernetes},
                                                         {"gcp", Type::gcp},
                                                         {"gce", Type::gcp},
                                                         {"aws", Type::aws},
                                                         {"command", Type::command}}};

constexpr std::array<Hint, 3> kHints = {{
    {"workers", "write `max_workers`"},
    {"resources", "what one worker offers is `worker: {cpu: 8, gpu: 1}`"},
    {"available_node_types", "that is for gcp and aws; write `worker_types`"},
}};

constexpr std::array<Hint, 3> kTypeHints = {{
    {"azure", "reach other clouds through `command`"},
    {"vsphere", "reach other engines through `command`"},
    {"external", "reach other engines through `command`"},
}};

enum class CloudName { aws, gcp };
constexpr std::array<document::Word<CloudName>, 2> kClouds = {
    {{"aws", CloudName::aws}, {"gcp", CloudName::gcp}}};

/// With the parts that an instance's name adds, it must fit a DNS label.
constexpr std::size_t kLongestName = 40;

std::string read_name(const Field& field, const std::filesystem::path& file) {
  std::string name = document::lower_case(field.text().value_or(file.stem().string()));
  std::replace_if(
      name.begin(), name.end(), [](char c) { return c == '_' || c == '.'; }, '-');
  if (!name.empty() && name.size() <= kLongestName && name.front() >= 'a' && name.back() != '-' &&
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string::npos)
    return name;
  const std::string rule = "up to 40 letters, digits and hyphens, from a letter to a letter or digit";
  if (field.is_scalar()) field.refuse("machines are named after it, so it must be " + rule);
  field.require("the file's own name cannot name machines, so give " + rule);
  return name;
}

void read_presets(const Field& root, Cluster& cluster) {
  for (const Field& preset : root["presets"].entries("{large: {cpu: 8, gpu: 1}}")) {
    preset.allow_keys({"cpu", "gpu", "memory"});
    cluster.presets[preset.key()] = read_size(preset);
  }
}

Seconds read_idle_timeout(const Field& root, Seconds fallback) {
  const Field field = either(root["idle_timeout"], root["idle_timeout_minutes"]);
  if (field.is("0") || field.is("0s")) return 0;
  if (field.key() == "idle_timeout") {
    const auto time = read_duration(field);
    return time ? time->count() : fallback;
  }
  const auto minutes = field.number();
  if (minutes && *minutes < 0) field.refuse("it must be at least 0");
  return minutes ? *minutes * 60 : fallback;
}

/// A host has one worker. Returns how many hosts there are.
std::int64_t limit_to_hosts(const Field& root, Cluster& cluster) {
  std::map<std::string, const std::vector<std::string>*> lists;
  for (Cluster::Type& type : cluster.types) {
    const std::vector<std::string>& hosts = std::get<providers::SshOptions>(type.settings.provider).hosts;
    type.terms.max_workers = std::min<std::int64_t>(type.terms.max_workers, std::ssize(hosts));
    for (const std::string& host : hosts) {
      if (*lists.emplace(host, &hosts).first->second != hosts)
        root["worker_types"].fail("has the host " + document::ticked(host) +
                                  " in two lists; give each type its own");
    }
  }
  return std::ssize(lists);
}

void read_counts(const Field& root, Cluster& cluster) {
  std::int64_t least = 0;
  std::int64_t most = 0;
  std::int64_t limit = 0;
  for (const Cluster::Type& type : cluster.types) {
    limit += type.terms.max_workers;
    least += type.terms.min_workers;
    const bool is_limited = type.terms.max_workers < scaling::WorkerType().max_workers;
    most += is_limited ? type.terms.max_workers : std::max<std::int64_t>(type.terms.min_workers, 1);
  }
  cluster.min_workers = read_worker_count(root["min_workers"]).value_or(0);
  const std::optional<std::int64_t> given = read_worker_count(root["max_workers"]);
  cluster.max_workers = given.value_or(std::max(cluster.min_workers, most));
  if (cluster.min_workers > cluster.max_workers)
    root["min_workers"].refuse("it must be at most max_workers, " + std::to_string(cluster.max_workers));
  if (cluster.min_workers > limit && !cluster.uses<providers::SshOptions>() && !cluster.types.empty())
    root["min_workers"].refuse("the types' max_workers add up to " + std::to_string(limit));
  if (least > cluster.max_workers)
    root["max_workers"].refuse("the types' min_workers add up to " + std::to_string(least));
  if (!cluster.uses<providers::SshOptions>()) return;
  const std::int64_t hosts = limit_to_hosts(root, cluster);
  if (hosts > 0 && cluster.min_workers > hosts)
    root["min_workers"].refuse("a host has one worker, and provider.hosts lists " + std::to_string(hosts));
  cluster.max_workers = std::min(given.value_or(hosts), hosts);
}

Seconds read_spot_wait(const Field& field, Seconds fallback) {
  if (field.is("never")) return kForever;
  const auto time = field.is_scalar() ? parse_duration(field.text().value_or("")) : std::nullopt;
  if (field && !time) field.refuse("it must be a time such as 10m, or `never`");
  return time ? time->count() : fallback;
}

void read_scaling(const Field& root, Cluster& cluster) {
  cluster.spot_wait = read_spot_wait(root["spot_wait"], cluster.spot_wait);
  cluster.upscaling_speed = root["upscaling_speed"].number().value_or(cluster.upscaling_speed);
  if (cluster.upscaling_speed < 0) root["upscaling_speed"].refuse("it must be at least 0");
  cluster.idle_timeout = read_idle_timeout(root, cluster.idle_timeout);
  if (const auto time = read_duration(root["head_timeout"])) cluster.head_timeout = time->count();
}

/// Returns the field that names the image.
Field read_image(const Field& root, Cluster& cluster) {
  const Field docker = root["docker"];
  docker.allow_keys({"image", "worker_image", "head_image", "container_name", "pull_before_run",
                     "run_options", "head_run_options", "worker_run_options",
                     "disable_automatic_runtime_detection", "disable_shm_size_detection", "use_podman"});
  pass_over(docker,
            {"head_image", "head_run_options", "container_name", "pull_before_run",
             "disable_automatic_runtime_detection", "disable_shm_size_detection"},
            cluster);
  Field image = either(root["image"], docker["worker_image"] ? docker["worker_image"] : docker["image"]);
  cluster.image = image.text().value_or("");
  return image;
}

void read_mirror(const Field& field, Cluster& cluster) {
  cluster.mirror = field.text().value_or("");
  const std::string& text = cluster.mirror;
  if (text.empty() || text.find(':') < text.find('/') || text.starts_with('/') || text.starts_with('~'))
    return;
  if (!cluster.hosts.head_node.empty())
    field.refuse("the head is on a VM, so write a URL or an absolute path there");
  cluster.mirror = cluster.file.parent_path() / text;
}

std::vector<std::string_view> keys_for(std::optional<Type> type) {
  std::vector<std::string_view> keys = {"name", "provider", "min_workers", "max_workers", "upscaling_speed"};
  keys.insert(keys.end(), {"idle_timeout", "head_timeout", "worker", "worker_types", "spot_wait", "presets",
                           "setup", "image", "cloud", "mirror"});
  keys.insert(keys.end(), {"cluster_name", "idle_timeout_minutes", "docker", "head_start_ray_commands",
                           "worker_start_ray_commands", "no_restart", "metadata"});
  if (type == Type::slurm || type == Type::kubernetes || type == Type::command) return keys;
  for (const std::string_view key : host_keys()) keys.push_back(key);
  return keys;
}

providers::WorkerSettings settings_for(Type type) {
  using namespace providers;
  // clang-format off
  switch (type) {
    case Type::ssh: return {SshOptions()};
    case Type::slurm: return {SlurmOptions()};
    case Type::kubernetes: return {KubernetesOptions()};
    case Type::gcp: return {GcpOptions()};
    case Type::aws: return {AwsOptions()};
    case Type::command: return {CommandOptions()};
    case Type::local: break;
  }
  // clang-format on
  return {};
}

void read_workers(const Field& root, Type type, const Field& image, Cluster& cluster) {
  // A bare name stands for {type: name}, and has no keys to read.
  const Field provider = root["provider"].is_map() ? root["provider"] : root["provider"]["type"];
  cluster.provider = settings_for(type).provider;
  if (type != Type::command && type != Type::slurm && type != Type::kubernetes) read_hosts(root, cluster);
  read_provider(provider, cluster, cluster);
  read_worker_types(root, provider, cluster);
  if (cluster.is_cloud()) cluster.cloud = document::name_of(type, kTypes);
  if (type == Type::slurm && !cluster.image.empty())
    image.fail(
        "cannot be used with Slurm; load what trials need with `setup`, or name a script that "
        "starts `ratchet` in your container as provider.executable");
  const auto lacks_image = [](const Cluster::Type& one) { return one.settings.image.empty(); };
  if (type == Type::kubernetes && std::ranges::any_of(cluster.types, lacks_image))
    image.require("a pod needs an image that has `ratchet` in it");
}

}  // namespace

Cluster load_cluster(const std::filesystem::path& path) {
  document::Errors errors;
  const document::NodePtr node = document::parse_file(path, errors);
  const Field root(*node, errors);
  const Field type_field = root["provider"].is_map() ? root["provider"]["type"] : root["provider"];
  const auto type = type_field.word(kTypes, kTypeHints);
  root.allow_keys(keys_for(type), kHints);
  if (root && !root.is_map()) errors.throw_if_any();
  type_field.require("give local, ssh, slurm, kubernetes, gcp, aws or command");

  Cluster cluster;
  cluster.file =
      std::filesystem::weakly_canonical(std::filesystem::absolute(path).parent_path()) / path.filename();
  cluster.name = read_name(either(root["name"], root["cluster_name"]), path);
  read_scaling(root, cluster);
  read_presets(root, cluster);
  if (const auto cloud = root["cloud"].word(kClouds)) cluster.cloud = document::name_of(*cloud, kClouds);
  for (const Field& command : root["setup"].items()) cluster.setup.push_back(command.text().value_or(""));
  const Field image = read_image(root, cluster);
  pass_over(root, {"head_start_ray_commands", "worker_start_ray_commands", "no_restart", "metadata"},
            cluster);
  if (type) read_workers(root, *type, image, cluster);
  read_counts(root, cluster);
  read_mirror(root["mirror"], cluster);
  errors.throw_if_any();
  return cluster;
}

bool is_cluster_file(const std::filesystem::path& path) {
  if (std::error_code error; !is_regular_file(path, error)) return false;
  try {
    document::Errors errors;
    return document::parse_file(path, errors)->find("provider") != nullptr;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace ratchet::experiment
