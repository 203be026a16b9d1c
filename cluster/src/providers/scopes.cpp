// One call of an engine lists the machines of one scope, such as a zone of Compute Engine or a namespace of
// Kubernetes. A cluster whose types lie in several scopes has a provider for each.
#include <future>
#include <map>
#include <mutex>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "messages/overloaded.hpp"
#include "providers/engines.hpp"
#include "providers/hosts.hpp"

namespace ratchet::providers {
namespace {

std::unique_ptr<Provider> make_for_scope(Context context) {
  const Cluster& cluster = context.cluster;
  if (cluster.uses<CommandOptions>()) return make_command(std::move(context));
  if (cluster.uses<SlurmOptions>()) return make_slurm(std::move(context));
  if (cluster.uses<KubernetesOptions>()) return make_kubernetes(std::move(context));
  if (cluster.uses<SshOptions>()) return make_ssh(std::move(context));
  return cluster.is_cloud() ? make_vm_provider(std::move(context)) : make_local(std::move(context));
}

class Scopes final : public Provider {
 public:
  explicit Scopes(const Context& context) {
    for (Cluster& cluster : context.cluster.at_every_source()) {
      std::unique_ptr<Provider>& provider = providers_[scope_of(cluster)];
      if (provider) continue;
      Context own = context;
      own.cluster = std::move(cluster);
      provider = make_for_scope(std::move(own));
    }
  }

  void start(const std::string& name, const Cluster& cluster) override {
    Provider& provider = *providers_.at(scope_of(cluster));
    remember(name, provider);
    provider.start(name, cluster);
  }

  // A part of the list would make the other machines seem to be gone, so one failure fails it all.
  std::vector<Instance> list() override {
    std::vector<std::pair<Provider*, std::future<std::vector<Instance>>>> answers;
    for (const auto& [scope, provider] : providers_)
      answers.emplace_back(provider.get(), std::async(std::launch::async, &Provider::list, provider.get()));
    std::vector<Instance> all;
    for (auto& [provider, answer] : answers) {
      for (Instance& instance : answer.get()) {
        if (&remember(instance.name, *provider) == provider) all.push_back(std::move(instance));
      }
    }
    return all;
  }

  void stop(const std::string& name) override {
    const Provider* owner = owner_of(name);
    for (const auto& [scope, provider] : providers_) {
      if (owner == nullptr || owner == provider.get()) provider->stop(name);
    }
    const std::lock_guard lock(mutex_);
    owners_.erase(name);
  }

  std::string describe(const std::string& name, const Cluster& cluster) const override {
    return providers_.at(scope_of(cluster))->describe(name, cluster);
  }

 private:
  /// Returns the first that was remembered for this name.
  Provider& remember(const std::string& name, Provider& provider) {
    const std::lock_guard lock(mutex_);
    return *owners_.emplace(name, &provider).first->second;
  }

  Provider* owner_of(const std::string& name) {
    const std::lock_guard lock(mutex_);
    const auto known = owners_.find(name);
    return known == owners_.end() ? nullptr : known->second;
  }

  std::map<std::string, std::unique_ptr<Provider>> providers_;
  std::mutex mutex_;
  std::map<std::string, Provider*> owners_;
};

}  // namespace

std::string scope_of(const WorkerSettings& settings) {
  return std::visit(
      Overloaded{[](const LocalOptions& /*local*/) { return std::string(); },
                 [](const CommandOptions& command) { return command.list + '\n' + command.stop; },
                 [](const SlurmOptions& slurm) { return slurm.clusters(); },
                 [](const KubernetesOptions& pods) {
                   return pods.kubeconfig + '\n' + pods.context + '\n' + pods.name_space;
                 },
                 [](const SshOptions& ssh) { return fmt::format("{}", fmt::join(ssh.hosts, " ")); },
                 [](const GcpOptions& gcp) { return gcp.project + '_' + gcp.zone; },
                 [](const AwsOptions& aws) { return aws.region; }},
      settings.provider);
}

std::unique_ptr<Provider> make_provider(const Context& context) { return std::make_unique<Scopes>(context); }

}  // namespace ratchet::providers
