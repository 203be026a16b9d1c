#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "json/tree.hpp"
#include "messages/resources.hpp"
#include "providers/engines.hpp"

namespace ratchet::providers {
namespace {

using Json = nlohmann::json;

constexpr Seconds kLongestCall = 120;
constexpr const char* kLabel = "ratchet-cluster";

std::string text_at(const Json& object, const char* pointer) {
  return object.value(Json::json_pointer(pointer), std::string());
}

/// The `reason` and `message` that Kubernetes gives with every kind of state.
std::string explanation(const Json& state) {
  const std::string reason = state.value("reason", "");
  const std::string message = state.value("message", "");
  return reason.empty() || message.empty() ? reason + message
                                           : reason + ": " + os::CommandResult{.err = message}.complaint();
}

Instance instance_of(const Json& pod) {
  const Json status = pod.value("status", Json::object());
  const std::string phase = status.value("phase", "Pending");
  Instance instance{text_at(pod, "/metadata/name"), Instance::State::running, explanation(status)};
  if (phase == "Pending") instance.state = Instance::State::pending;
  if (phase == "Succeeded" || phase == "Failed" || pod.at("metadata").contains("deletionTimestamp"))
    instance.state = Instance::State::ended;
  for (const Json& condition : status.value("conditions", Json::array())) {
    if (condition.value("type", "") == "PodScheduled" && condition.value("status", "") == "False") {
      instance.detail = explanation(condition);
      instance.is_queued = instance.state == Instance::State::pending;
    }
  }
  for (const Json& container : status.value("containerStatuses", Json::array())) {
    for (const Json& state : container.value("state", Json::object())) {
      if (instance.detail.empty()) instance.detail = explanation(state);
    }
  }
  return instance;
}

/// The kubelet expands $(NAME) in a command, and reads $$ as $.
std::string without_expansion(const std::string& text) {
  std::string escaped;
  for (const char next : text) escaped.append(next == '$' ? 2 : 1, next);
  return escaped;
}

class Kubernetes final : public Provider {
 public:
  explicit Kubernetes(Context context)
      : context_(std::move(context)), options_(std::get<KubernetesOptions>(context_.cluster.provider)) {}

  // The pod comes first, so that it can own its Secret. It waits for it.
  void start(const std::string& name, const Cluster& cluster) override {
    const std::string uid = kubectl({"create", "--filename=-", "--output=jsonpath={.metadata.uid}"},
                                    json::dump(pod(name, cluster)));
    kubectl({"create", "--filename=-"}, json::dump(secret(name, uid, context_.join.value().text())));
  }

  std::vector<Instance> list() override {
    const Json found = Json::parse(
        kubectl({"get", "pods,secrets", fmt::format("--selector={}={}", kLabel, context_.cluster.name),
                 "--output=json"}));
    std::map<std::string, Instance> pods;
    std::set<std::string> secrets;
    for (const Json& item : found.at("items")) {
      const std::string name = text_at(item, "/metadata/name");
      if (item.at("kind") == "Pod") {
        pods[name] = instance_of(item);
      } else {
        secrets.insert(name);
      }
    }
    for (const std::string& name : secrets)
      pods.try_emplace(name, Instance{name, Instance::State::ended, "its pod was deleted"});
    std::vector<Instance> instances;
    for (auto& [name, instance] : pods) {
      if (instance.state == Instance::State::pending && !secrets.contains(name))
        instance = {name, Instance::State::ended, "its Secret is missing"};
      instances.push_back(std::move(instance));
    }
    return instances;
  }

  void stop(const std::string& name) override {
    kubectl({"delete", "pod/" + name, "secret/" + name, "--ignore-not-found", "--wait=false"});
  }

  std::string describe(const std::string& name, const Cluster& cluster) const override {
    return json::dump(pod(name, cluster), 2) + '\n' +
           json::dump(secret(name, "(the pod's)", "(the head's keys)"), 2) + '\n';
  }

 private:
  Json object(const char* kind, const std::string& name) const {
    Json object = {{"apiVersion", "v1"}, {"kind", kind}};
    object["metadata"]["name"] = name;
    object["metadata"]["labels"] = {{kLabel, context_.cluster.name},
                                    {"app.kubernetes.io/managed-by", "ratchet"}};
    return object;
  }

  Json secret(const std::string& name, const std::string& pod_uid, const std::string& join) const {
    Json secret = object("Secret", name);
    secret["metadata"]["ownerReferences"][0] = {
        {"apiVersion", "v1"}, {"kind", "Pod"}, {"name", name}, {"uid", pod_uid}};
    secret["stringData"]["join"] = join;
    return secret;
  }

  static Json container(const std::string& name, const Cluster& cluster) {
    const auto& options = std::get<KubernetesOptions>(cluster.provider);
    const std::string script =
        fmt::format(R"({}exec {} {} --advertise "$RATCHET_POD_IP")", setup_script(cluster),
                    os::shell_word(options.executable), os::shell_words(worker_arguments(cluster, name)));
    Json container = {{"name", "worker"},
                      {"image", cluster.image},
                      {"command", {"/bin/sh", "-c", without_expansion(script)}},
                      {"terminationMessagePolicy", "FallbackToLogsOnError"}};
    Json& variables = container["env"];
    variables[0]["name"] = "RATCHET_JOIN";
    variables[0]["valueFrom"]["secretKeyRef"] = {{"name", name}, {"key", "join"}};
    variables[1]["name"] = "RATCHET_POD_IP";
    variables[1]["valueFrom"]["fieldRef"]["fieldPath"] = "status.podIP";

    Json& resources = container["resources"];
    resources["requests"]["cpu"] = fmt::format("{}m", std::llround(cluster.worker.cpu.value_or(1) * kWhole));
    resources["limits"]["cpu"] = resources["requests"]["cpu"];  // a quota on limits refuses a pod without one
    if (cluster.worker.memory)
      resources["limits"]["memory"] = fmt::format("{}Ki", *cluster.worker.memory >> 10);
    if (!options.memory.empty()) resources["limits"]["memory"] = options.memory;
    if (const auto gpus = std::llround(cluster.worker.gpu.value_or(0)); gpus > 0)
      resources["limits"][options.gpu_resource] = gpus;
    return container;
  }

  Json pod(const std::string& name, const Cluster& cluster) const {
    const auto& options = std::get<KubernetesOptions>(cluster.provider);
    Json pod = object("Pod", name);
    Json& spec = pod["spec"];
    spec["containers"][0] = container(name, cluster);
    spec["volumes"] = Json::parse(options.volumes);
    Json& mounts = spec["containers"][0]["volumeMounts"] = Json::parse(options.volume_mounts);
    // A pod's own has 64 MB, which data loaders fill at once. This one counts against its memory.
    if (std::ranges::none_of(mounts,
                             [](const Json& mount) { return mount.value("mountPath", "") == "/dev/shm"; })) {
      spec["volumes"].push_back({{"name", "ratchet-shm"}, {"emptyDir", {{"medium", "Memory"}}}});
      mounts.push_back({{"name", "ratchet-shm"}, {"mountPath", "/dev/shm"}});
    }
    spec["restartPolicy"] = "Never";
    spec["terminationGracePeriodSeconds"] = std::llround(std::ceil(options.grace_period));
    spec["shareProcessNamespace"] = true;  // so that process 1 is one that reaps what trials leave
    spec["automountServiceAccountToken"] = !options.service_account.empty();
    if (!options.service_account.empty()) spec["serviceAccountName"] = options.service_account;
    for (const std::string& secret : options.image_pull_secrets)
      spec["imagePullSecrets"].emplace_back()["name"] = secret;
    for (const auto& [label, value] : options.node_selector) spec["nodeSelector"][label] = value;
    for (const KubernetesOptions::Toleration& toleration : options.tolerations) {
      Json& entry = spec["tolerations"].emplace_back(toleration.terms);
      if (toleration.seconds) entry["tolerationSeconds"] = *toleration.seconds;
    }
    return pod;
  }

  std::string kubectl(std::vector<std::string> words, std::string input = {}) const {
    words.insert(words.begin(), "kubectl");
    if (const std::string& file = options_.kubeconfig; !file.empty()) {
      const std::filesystem::path path =
          file.starts_with("~/") ? std::filesystem::path(os::this_environment()["HOME"]) / file.substr(2)
                                 : context_.cluster.file.parent_path() / file;
      words.push_back("--kubeconfig=" + path.string());
    }
    if (!options_.context.empty()) words.push_back("--context=" + options_.context);
    if (!options_.name_space.empty()) words.push_back("--namespace=" + options_.name_space);
    return os::output_of({.argv = std::move(words),
                          .input = std::move(input),
                          .limit = kLongestCall,
                          .interruption = context_.interruption});
  }

  Context context_;
  KubernetesOptions options_;
};

}  // namespace

std::unique_ptr<Provider> make_kubernetes(Context context) {
  return std::make_unique<Kubernetes>(std::move(context));
}

}  // namespace ratchet::providers
