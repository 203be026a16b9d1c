#include "experiment/cluster/engines.hpp"

#include <cmath>
#include <sstream>

#include "experiment/cluster/fields.hpp"
#include "experiment/cluster/hosts.hpp"
#include "experiment/duration.hpp"
#include "experiment/read/readers.hpp"

namespace ratchet::experiment {
namespace {

constexpr std::array<Hint, 4> kSlurmHints = {{
    {"queue", "Slurm calls it `partition`"},
    {"mem", "write `memory`"},
    {"gres", "write `gpus: a100:2`, or give --gres under flags"},
    {"cpus", "give CPUs at the top level, as `worker: {cpu: 8}`"},
}};

constexpr std::array<Hint, 4> kKubernetesHints = {{
    {"volumemounts", "write `volume_mounts`"},
    {"image", "`image` belongs at the top level"},
    {"resources", "write `memory` here, and worker: {cpu: 8, gpu: 1} at the top level"},
    {"terminationgraceperiodseconds", "write `grace_period`"},
}};

/// Slurm's own forms pass as they are, so a bare number is minutes.
std::string read_time_limit(const Field& field) {
  std::string text = field.text().value_or("");
  if (text.find_first_not_of("0123456789:-") == std::string::npos || field.is("unlimited")) return text;
  const auto time = parse_duration(text);
  if (!time || time->count() <= 0 || text.find_first_not_of("0123456789.") == std::string::npos) {
    field.refuse("it must be a time such as 4h, 90m or 1-12:00:00");
    return {};
  }
  return std::to_string(std::llround(std::ceil(time->count() / 60)));
}

Seconds read_grace_period(const Field& field, Seconds fallback) {
  constexpr Seconds kLongest = 18 * 3600;  // Slurm keeps it in 16 bits
  const auto time = read_duration(field);
  if (time && time->count() > kLongest) field.refuse("it must be at most 18h");
  return time ? time->count() : fallback;
}

/// `-C a100` is two words, but the value of `--comment=two words` is one.
void add_flag(const Field& field, std::vector<std::string>& flags) {
  const std::string text = field.text().value_or("");
  if (flags.empty() && !text.starts_with('-')) field.refuse("it must be a flag, such as --qos=low");
  if (!text.starts_with('-') || text.find('=') < text.find(' ')) return flags.push_back(text);
  std::istringstream words(text);
  for (std::string word; words >> word;) flags.push_back(word);
}

providers::KubernetesOptions::Toleration read_toleration(const Field& field) {
  field.allow_keys({"key", "operator", "value", "effect", "tolerationSeconds"});
  providers::KubernetesOptions::Toleration toleration;
  for (const char* term : {"key", "operator", "value", "effect"}) {
    if (const auto text = field[term].text()) toleration.terms[term] = *text;
  }
  toleration.seconds = field["tolerationSeconds"].integer(0);
  return toleration;
}

void read_commands(const Field& provider, providers::CommandOptions& options) {
  provider.allow_keys({"type", "start", "list", "stop"});
  take(provider["start"], options.start);
  take(provider["list"], options.list);
  take(provider["stop"], options.stop);
}

void read_slurm(const Field& provider, providers::SlurmOptions& options) {
  provider.allow_keys(
      {"type", "partition", "account", "time", "memory", "gpus", "grace_period", "flags", "executable"},
      kSlurmHints);
  take(provider["partition"], options.partition);
  take(provider["account"], options.account);
  if (provider["time"]) options.time = read_time_limit(provider["time"]);
  take(provider["memory"], options.memory);
  take(provider["gpus"], options.gpus);
  options.grace_period = read_grace_period(provider["grace_period"], options.grace_period);
  if (provider["flags"]) options.flags.clear();
  for (const Field& flag : provider["flags"].items()) add_flag(flag, options.flags);
  take(provider["executable"], options.executable);
}

/// A list of mappings that go into a pod as they are.
void read_pod_part(const Field& field, std::string& json) {
  if (field && !field.is_list()) field.refuse("it must be a list; start each item with `- `");
  for (const Field& item : field.items()) {
    item.entries("{name: data}");
    item["name"].require("give the volume's name").text();
    if (item["mountPath"].is_number()) item["mountPath"].refuse("it must be a path");
    item["mountPath"].text();
  }
  if (field) json = json_of(field);
}

void read_kubernetes(const Field& provider, providers::KubernetesOptions& options) {
  provider.allow_keys({"type", "kubeconfig", "context", "namespace", "service_account", "image_pull_secrets",
                       "memory", "gpu_resource", "node_selector", "tolerations", "volumes", "volume_mounts",
                       "grace_period", "executable"},
                      kKubernetesHints);
  take(provider["kubeconfig"], options.kubeconfig);
  take(provider["context"], options.context);
  take(provider["namespace"], options.name_space);
  take(provider["service_account"], options.service_account);
  take(provider["image_pull_secrets"], options.image_pull_secrets);
  take(provider["memory"], options.memory);
  take(provider["gpu_resource"], options.gpu_resource);
  if (provider["node_selector"]) options.node_selector.clear();
  for (const Field& label : provider["node_selector"].entries("{pool: spot}"))
    options.node_selector[label.key()] = label.text().value_or("");
  if (provider["tolerations"]) options.tolerations.clear();
  for (const Field& toleration : provider["tolerations"].items())
    options.tolerations.push_back(read_toleration(toleration));
  read_pod_part(provider["volumes"], options.volumes);
  read_pod_part(provider["volume_mounts"], options.volume_mounts);
  options.grace_period = read_grace_period(provider["grace_period"], options.grace_period);
  take(provider["executable"], options.executable);
}

}  // namespace

void read_provider(const Field& provider, providers::WorkerSettings& settings, providers::Cluster& cluster) {
  if (auto* command = std::get_if<providers::CommandOptions>(&settings.provider))
    return read_commands(provider, *command);
  if (auto* slurm = std::get_if<providers::SlurmOptions>(&settings.provider))
    return read_slurm(provider, *slurm);
  if (auto* pods = std::get_if<providers::KubernetesOptions>(&settings.provider))
    return read_kubernetes(provider, *pods);
  read_host_provider(provider, settings, cluster);
}

void require_provider_keys(const Field& provider, const providers::WorkerSettings& settings) {
  const auto require = [&](const auto& value, const char* key, const std::string& advice) {
    if (value.empty()) provider[key].require(advice);
  };
  if (const auto* command = std::get_if<providers::CommandOptions>(&settings.provider)) {
    require(command->start, "start", "give the shell command that starts a worker called $RATCHET_INSTANCE");
    require(command->list, "list", "give the shell command that prints the name of each worker");
    require(command->stop, "stop", "give the shell command that stops $RATCHET_INSTANCE");
  } else if (const auto* ssh = std::get_if<providers::SshOptions>(&settings.provider)) {
    require(ssh->hosts, "hosts", "list the machines, as you name them to ssh");
  } else if (const auto* aws = std::get_if<providers::AwsOptions>(&settings.provider)) {
    require(aws->region, "region", "give one, such as us-east-1");
  } else if (const auto* gcp = std::get_if<providers::GcpOptions>(&settings.provider)) {
    require(gcp->project, "project_id", "give the project that pays for the VMs");
    require(gcp->zone, "availability_zone", "give one, such as us-central1-a");
  }
}

}  // namespace ratchet::experiment
