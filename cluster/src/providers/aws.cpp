#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "json/tree.hpp"
#include "providers/cloud.hpp"

namespace ratchet::providers {
namespace {

using Json = nlohmann::json;
using State = Instance::State;

Vm vm_of(const Json& instance) {
  Vm vm;
  for (const Json& tag : instance.at("Tags")) {
    if (tag.at("Key") == "Name") vm.name = tag.at("Value").get<std::string>();
  }
  vm.id = instance.at("InstanceId").get<std::string>();
  vm.internal_address = instance.value("PrivateIpAddress", "");
  vm.external_address = instance.value("PublicIpAddress", "");
  const std::string state = instance.at("State").at("Name").get<std::string>();
  vm.state = state == "running" ? State::running : state == "pending" ? State::pending : State::ended;
  vm.deleted = state == "shutting-down" || state == "terminated";
  if (vm.state == State::running) return vm;
  const std::string reason = instance.value(Json::json_pointer("/StateReason/Message"), "");
  vm.detail = fmt::format("the instance is {}{}{}", state, reason.empty() ? "" : ": ", reason);
  return vm;
}

/// EC2 takes no key that it has not stored, so the boot script lets this one in.
std::string admit(const std::string& user, const std::string& public_key) {
  return fmt::format(R"sh(keys=$(getent passwd {0} | cut -d: -f6)/.ssh
mkdir -p -m 700 "$keys" && echo {1} >>"$keys/authorized_keys" && chown -R {0}: "$keys"
)sh",
                     os::shell_word(user), os::shell_word(public_key));
}

class Aws final : public CloudApi {
 public:
  explicit Aws(const Context& context)
      : cluster_(context.cluster),
        options_(std::get<AwsOptions>(cluster_.provider)),
        interruption_(context.interruption) {}

  std::string name() const override { return "aws"; }

  void create(const VmOrder& order) override {
    const Json answer = ec2("run-instances", request_for(order, turn_++));
    const std::lock_guard lock(mutex_);
    ids_[order.name] = answer.at("Instances").at(0).at("InstanceId").get<std::string>();
  }

  std::vector<Vm> list(VmRole role) override { return find("tag:ratchet-role", name_of(role)); }

  void remove(const std::string& name) override {
    // A search may not show a new instance yet.
    Json ids = Json::array();
    {
      const std::lock_guard lock(mutex_);
      if (const auto known = ids_.extract(name)) ids.push_back(known.mapped());
    }
    if (ids.empty()) {
      for (const Vm& vm : find("tag:Name", name)) {
        if (!vm.deleted) ids.push_back(vm.id);
      }
    }
    if (!ids.empty()) ec2("terminate-instances", {{"InstanceIds", ids}});
  }

  std::string describe(const VmOrder& order) const override {
    return fmt::format("aws ec2 run-instances --region {}\n{}\n", options_.region,
                       json::dump(request_for(order, 0), 2));
  }

 private:
  Json ec2(const std::string& action, const Json& request) const {
    return Json::parse(os::output_of({.argv = {"aws", "ec2", action, "--region", options_.region, "--output",
                                               "json", "--cli-input-json", "file:///dev/stdin"},
                                      .input = json::dump(request),
                                      .environment = {{"AWS_PAGER", ""}, {"AWS_CLI_AUTO_PROMPT", "off"}},
                                      .limit = 300,
                                      .interruption = interruption_}));
  }

  /// The program follows the pages itself.
  std::vector<Vm> find(const std::string& key, const std::string& value) const {
    const auto filter = [](const std::string& name, const std::string& wanted) {
      return Json{{"Name", name}, {"Values", Json::array({wanted})}};
    };
    const Json answer =
        ec2("describe-instances",
            {{"Filters", Json::array({filter("tag:ratchet-cluster", cluster_.name), filter(key, value)})}});
    std::vector<Vm> vms;
    for (const Json& reservation : answer.at("Reservations")) {
      for (const Json& instance : reservation.at("Instances")) vms.push_back(vm_of(instance));
    }
    return vms;
  }

  void tag(Json& request, const VmOrder& order) const {
    Json& groups = request["TagSpecifications"];
    const auto found = std::find_if(groups.begin(), groups.end(),
                                    [](Json& group) { return group["ResourceType"] == "instance"; });
    Json& group = found != groups.end() ? *found : groups.emplace_back(Json{{"ResourceType", "instance"}});
    std::map<std::string, Json> tags = {
        {"Name", order.name}, {"ratchet-cluster", cluster_.name}, {"ratchet-role", name_of(order.role)}};
    for (Json& theirs : group["Tags"]) tags.emplace(theirs.value("Key", ""), theirs.value("Value", ""));
    group["Tags"] = Json::array();
    for (const auto& [key, value] : tags) group["Tags"].push_back({{"Key", key}, {"Value", value}});
  }

  Json request_for(const VmOrder& order, std::size_t turn) const {
    const HostSettings& settings = cluster_.hosts;
    Json request = Json::parse(order.role == VmRole::head ? settings.head_node : settings.worker_nodes);
    request["MinCount"] = request["MaxCount"] = 1;
    tag(request, order);
    request["UserData"] = boot_script(admit(settings.auth.user, order.public_key) + order.script,
                                      request.value("UserData", ""));
    if (!options_.zones.empty() && !request.contains("SubnetId") && !request.contains("NetworkInterfaces"))
      request["Placement"].emplace("AvailabilityZone", options_.zones[turn % options_.zones.size()]);
    if (order.role == VmRole::head) return request;
    request.emplace("InstanceInitiatedShutdownBehavior", "terminate");
    if (cluster_.spot) request["InstanceMarketOptions"].emplace("MarketType", "spot");
    return request;
  }

  const Cluster cluster_;
  const AwsOptions options_;
  const os::Interruption* interruption_;
  std::atomic<std::size_t> turn_ = 0;
  std::mutex mutex_;
  std::map<std::string, std::string> ids_;  ///< of the instances that this object has created
};

}  // namespace

std::unique_ptr<CloudApi> make_aws_cloud(const Context& context) { return std::make_unique<Aws>(context); }

}  // namespace ratchet::providers
