#include "providers/provider.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>

#include <fmt/format.h>

#include "providers/engines.hpp"

namespace ratchet::providers {
namespace {

/// Each of the parts that follow the cluster's name is this many hexadecimal digits.
constexpr std::size_t kDigits = 6;

}  // namespace

std::string name_digits(std::uint64_t bits) { return fmt::format("{:016x}", bits).substr(16 - kDigits); }

std::string instance_prefix(const std::string& cluster, std::uint64_t head) {
  return cluster + '-' + name_digits(head) + '-';
}

std::string instance_name(const std::string& prefix, const std::string& cluster_id, std::uint64_t random) {
  return prefix + cluster_id + name_digits(random);
}

bool is_instance_of(const std::string& cluster, const std::string& name) {
  std::string shape = name.substr(std::min(cluster.size(), name.size()));
  std::replace_if(
      shape.begin(), shape.end(), [](unsigned char c) { return std::isxdigit(c) != 0; }, '0');
  // The workers of an earlier release have no cluster id, and may still cost money.
  const std::string prefix = instance_prefix("", 0);
  return name.starts_with(cluster) &&
         (shape == instance_name(prefix, name_digits(0), 0) || shape == instance_name(prefix, "", 0));
}

std::string cluster_id_in(const std::string& cluster, const std::string& name) {
  const std::size_t at = instance_prefix(cluster, 0).size();
  return is_instance_of(cluster, name) && name.size() == at + 2 * kDigits ? name.substr(at, kDigits) : "";
}

std::string setup_script(const Cluster& cluster) {
  std::string script;
  if (!cluster.source.type.empty()) {
    script = fmt::format("export RATCHET_WORKER_TYPE={} RATCHET_ZONE={}\n",
                         os::shell_word(cluster.source.type), os::shell_word(cluster.source.zone));
  }
  // Not `set -e`, under which `module` and `conda activate` fail.
  for (const std::string& command : cluster.setup) script += "eval " + os::shell_word(command) + " || exit\n";
  return script;
}

bool needs_listener(const Cluster& cluster) {
  return cluster.uses<CommandOptions>() || cluster.uses<SlurmOptions>() ||
         cluster.uses<KubernetesOptions>() ||
         std::ranges::any_of(cluster.types,
                             [](const Cluster::Type& type) { return type.settings.hosts.tunnel == false; });
}

std::vector<std::string> worker_arguments(const Cluster& cluster, const std::string& name) {
  std::vector<std::string> words = {"worker", "--instance", name, "--head-timeout",
                                    fmt::format("{:.3f}s", cluster.head_timeout)};
  if (cluster.worker.cpu) words.insert(words.end(), {"--cpus", fmt::format("{}", *cluster.worker.cpu)});
  if (cluster.worker.gpu)
    words.insert(words.end(), {"--gpu-count", std::to_string(std::llround(*cluster.worker.gpu))});
  if (cluster.worker.memory)
    words.insert(words.end(), {"--memory", fmt::format("{}K", *cluster.worker.memory >> 10)});
  for (const auto& [flag, value] : {std::pair("--type", cluster.source.type),
                                    {"--zone", cluster.source.zone},
                                    {"--cloud", cluster.cloud}}) {
    if (!value.empty()) words.insert(words.end(), {flag, value});
  }
  if (cluster.spot) words.emplace_back("--spot");
  return words;
}

}  // namespace ratchet::providers
