#include "experiment/cluster/engines.hpp"

#include <cmath>
#include <sstream>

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

constexpr std::array<Hint, 3> kKubernetesHints = {{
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

}  // namespace

providers::CommandOptions read_command_options(const Field& provider) {
  provider.allow_keys({"type", "start", "list", "stop"});
  const auto command = [&provider](const char* key, const std::string& job) {
    return provider[key].require("give the shell command that " + job).text().value_or("");
  };
  return {command("start", "starts a worker called $RATCHET_INSTANCE"),
          command("list", "prints the name of each worker"), command("stop", "stops $RATCHET_INSTANCE")};
}

providers::SlurmOptions read_slurm_options(const Field& provider) {
  provider.allow_keys(
      {"type", "partition", "account", "time", "memory", "gpus", "grace_period", "flags", "executable"},
      kSlurmHints);
  providers::SlurmOptions options;
  options.partition = provider["partition"].text().value_or("");
  options.account = provider["account"].text().value_or("");
  options.time = read_time_limit(provider["time"]);
  options.memory = provider["memory"].text().value_or("");
  options.gpus = provider["gpus"].text().value_or("");
  options.grace_period = read_grace_period(provider["grace_period"], options.grace_period);
  for (const Field& flag : provider["flags"].items()) add_flag(flag, options.flags);
  options.executable = provider["executable"].text().value_or("");
  return options;
}

providers::KubernetesOptions read_kubernetes_options(const Field& provider) {
  provider.allow_keys(
      {"type", "kubeconfig", "context", "namespace", "service_account", "image_pull_secrets", "memory",
       "gpu_resource", "node_selector", "tolerations", "grace_period", "executable"},
      kKubernetesHints);
  providers::KubernetesOptions options;
  options.kubeconfig = provider["kubeconfig"].text().value_or("");
  options.context = provider["context"].text().value_or("");
  options.name_space = provider["namespace"].text().value_or("");
  options.service_account = provider["service_account"].text().value_or("");
  for (const Field& secret : provider["image_pull_secrets"].items())
    options.image_pull_secrets.push_back(secret.text().value_or(""));
  options.memory = provider["memory"].text().value_or("");
  options.gpu_resource = provider["gpu_resource"].text().value_or(options.gpu_resource);
  for (const Field& label : provider["node_selector"].entries("{pool: spot}"))
    options.node_selector[label.key()] = label.text().value_or("");
  for (const Field& toleration : provider["tolerations"].items())
    options.tolerations.push_back(read_toleration(toleration));
  options.grace_period = read_grace_period(provider["grace_period"], options.grace_period);
  options.executable = provider["executable"].text().value_or(options.executable);
  return options;
}

}  // namespace ratchet::experiment
