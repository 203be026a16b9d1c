#include "experiment/cluster/cluster_file.hpp"

#include <algorithm>
#include <cmath>

#include "experiment/cluster/engines.hpp"
#include "experiment/cluster/hosts.hpp"
#include "experiment/document/parse.hpp"
#include "experiment/document/wording.hpp"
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
    {"available_node_types", "a cluster has one kind of worker: give its node_config as `worker_nodes`"},
}};

/// With the parts that an instance's name adds, it must fit a DNS label.
constexpr std::size_t kLongestName = 40;
constexpr std::int64_t kMostWorkers = 10'000;

/// `ours`, unless only Ray's key for the same thing is given.
Field either(const Field& ours, const Field& rays) {
  if (ours && rays) rays.fail("says the same as `" + ours.key() + "`; give only one of them");
  return rays && !ours ? rays : ours;
}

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

Cluster::Size read_size(const Field& field) {
  const Cluster::Size size{field["cpu"].number(), field["gpu"].number()};
  if (size.cpu && (*size.cpu < 0.001 || *size.cpu > 100'000))
    field["cpu"].refuse("it must be from 0.001 to 100000");
  if (size.gpu && (*size.gpu < 0 || *size.gpu > 1000)) field["gpu"].refuse("it must be from 0 to 1000");
  return size;
}

void read_sizes(const Field& root, Cluster& cluster) {
  const Field worker = root["worker"];
  worker.allow_keys({"cpu", "gpu", "spot"});
  cluster.worker = read_size(worker);
  if (const double gpus = cluster.worker.gpu.value_or(0); std::trunc(gpus) != gpus)
    worker["gpu"].refuse("a worker has whole GPUs; a trial may ask for a part of one");
  cluster.spot = worker["spot"].boolean().value_or(false);
  for (const Field& preset : root["presets"].entries("{large: {cpu: 8, gpu: 1}}")) {
    preset.allow_keys({"cpu", "gpu"});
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

void read_scaling(const Field& root, Cluster& cluster) {
  const auto count = [&root](const char* key) {
    const auto workers = root[key].integer(0);
    return workers > kMostWorkers ? root[key].refuse("it must be at most 10000") : workers;
  };
  cluster.min_workers = count("min_workers").value_or(0);
  cluster.max_workers = count("max_workers").value_or(std::max<std::int64_t>(cluster.min_workers, 1));
  if (cluster.min_workers > cluster.max_workers)
    root["min_workers"].refuse("it must be at most max_workers, " + std::to_string(cluster.max_workers));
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
  Field image = either(root["image"], docker["worker_image"] ? docker["worker_image"] : docker["image"]);
  cluster.image = image.text().value_or("");
  return image;
}

std::vector<std::string_view> keys_for(std::optional<Type> type) {
  std::vector<std::string_view> keys = {"name", "provider", "min_workers", "max_workers", "upscaling_speed"};
  keys.insert(keys.end(), {"idle_timeout", "head_timeout", "worker", "presets", "setup", "image"});
  keys.insert(keys.end(), {"cluster_name", "idle_timeout_minutes", "docker", "head_start_ray_commands",
                           "worker_start_ray_commands"});
  if (type == Type::slurm || type == Type::kubernetes || type == Type::command) return keys;
  for (const std::string_view key : host_keys()) keys.push_back(key);
  return keys;
}

void read_provider(const Field& root, Type type, const Field& image, Cluster& cluster) {
  // A bare name stands for {type: name}, and has no keys to read.
  const Field provider = root["provider"].is_map() ? root["provider"] : root["provider"]["type"];
  if (type == Type::command) {
    cluster.provider = read_command_options(provider);
  } else if (type == Type::slurm) {
    cluster.provider = read_slurm_options(provider);
    if (!cluster.image.empty())
      image.fail(
          "cannot be used with Slurm; load what trials need with `setup`, or name a script that "
          "starts `ratchet` in your container as provider.executable");
  } else if (type == Type::kubernetes) {
    cluster.provider = read_kubernetes_options(provider);
    // A pod would otherwise offer all of its node, which it shares.
    cluster.worker = {cluster.worker.cpu.value_or(1), cluster.worker.gpu.value_or(0)};
    image.require("a pod needs an image that has `ratchet` in it");
  } else {
    read_hosts(root, document::name_of(type, kTypes), cluster);
  }
}

}  // namespace

Cluster load_cluster(const std::filesystem::path& path) {
  document::Errors errors;
  const document::NodePtr node = document::parse_file(path, errors);
  const Field root(*node, errors);
  const Field type_field = root["provider"].is_map() ? root["provider"]["type"] : root["provider"];
  const auto type = type_field.word(kTypes);
  root.allow_keys(keys_for(type), kHints);
  if (root && !root.is_map()) errors.throw_if_any();
  type_field.require("give local, ssh, slurm, kubernetes, gcp, aws or command");

  Cluster cluster;
  cluster.file =
      std::filesystem::weakly_canonical(std::filesystem::absolute(path).parent_path()) / path.filename();
  cluster.name = read_name(either(root["name"], root["cluster_name"]), path);
  read_scaling(root, cluster);
  read_sizes(root, cluster);
  for (const Field& command : root["setup"].items()) cluster.setup.push_back(command.text().value_or(""));
  const Field image = read_image(root, cluster);
  if (!root["head_start_ray_commands"].items().empty() ||
      !root["worker_start_ray_commands"].items().empty()) {
    cluster.remarks.emplace_back(
        "head_start_ray_commands and worker_start_ray_commands are not run: Ratchet starts its own head and "
        "workers");
  }
  if (type) read_provider(root, *type, image, cluster);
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
