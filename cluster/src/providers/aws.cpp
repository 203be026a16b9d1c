#include <algorithm>
#include <map>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "json/tree.hpp"
#include "providers/cloud.hpp"
#include "providers/provision.hpp"
#include "providers/vm_scripts.hpp"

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

/// cloud-init runs user data only at an instance's first boot, and the scripts of this folder at the others.
std::string at_each_boot(const std::string& script) {
  if (script.empty()) return {};
  return script + "if [ -d /var/lib/cloud ] && mkdir -p /var/lib/cloud/scripts/per-boot; then\n" +
         write_command("#!/bin/sh\n" + script, "/var/lib/cloud/scripts/per-boot/ratchet") +
         "chmod +x /var/lib/cloud/scripts/per-boot/ratchet\nfi\n";
}

/// User data takes the place of a launch template's, so it must carry that too. `theirs` is in base64.
std::string with_template_data(const std::string& ours, const std::string& theirs) {
  const bool is_script = theirs.starts_with("IyE");
  if (is_script)
    return ours + "own=$(mktemp)\necho " + os::shell_word(theirs) +
           " | base64 -d >\"$own\"\nchmod +x \"$own\"\n\"$own\"\n";
  if (!theirs.starts_with("I2Nsb3VkLWNvbmZp")) {
    throw std::runtime_error(
        "the launch template's user data starts with neither #! nor #cloud-config, so Ratchet cannot add its "
        "own; give "
        "a script as UserData in the cluster file");
  }
  return fmt::format(
      "Content-Type: multipart/mixed; boundary=\"ratchet-part\"\nMIME-Version: 1.0\n\n"
      "--ratchet-part\nContent-Type: text/x-shellscript\n\n{}\n"
      "--ratchet-part\nContent-Type: text/cloud-config\nContent-Transfer-Encoding: "
      "base64\n\n{}\n--ratchet-part--\n",
      ours, theirs);
}

class Aws final : public CloudApi {
 public:
  explicit Aws(const Context& context)
      : cluster_(context.cluster),
        options_(std::get<AwsOptions>(cluster_.provider)),
        interruption_(context.interruption) {}

  std::string request(const VmOrder& order) override {
    bool is_sent = false;
    try {
      Json request = request_for(order);
      const bool has_own_data = Json::parse(body_of(order)).contains("UserData");
      if (const std::string theirs = has_own_data ? "" : template_data(request); !theirs.empty())
        request["UserData"] = with_template_data(request["UserData"].get<std::string>(), theirs);
      is_sent = os::find_program("aws").has_value();
      return ec2("run-instances", request, nullptr).at("Instances").at(0).at("InstanceId").get<std::string>();
    } catch (const std::runtime_error& error) {
      // The program words each answer of the service in this way, and names what it finds wrong by itself.
      const auto says = [text = std::string(error.what())](const char* words) {
        return text.find(words) != std::string::npos;
      };
      if (is_sent && !says("An error occurred") && !says("redentials") && !says("Parameter validation"))
        throw;
      throw Refused(error.what());
    }
  }

  std::string await(const std::string& receipt) override { return receipt; }

  std::vector<Vm> list(VmRole role) override { return find("tag:ratchet-role", name_of(role)); }

  // Neither a search nor an id finds a new instance at once.
  bool remove(const std::string& name, const std::string& receipt) override {
    Json ids = receipt.empty() ? Json::array() : Json::array({receipt});
    for (const Vm& vm : receipt.empty() ? find("tag:Name", name) : std::vector<Vm>()) {
      if (!vm.deleted) ids.push_back(vm.id);
    }
    try {
      if (!ids.empty()) ec2("terminate-instances", {{"InstanceIds", ids}}, interruption_);
    } catch (const std::runtime_error& error) {
      if (std::string_view(error.what()).find("InvalidInstanceID.NotFound") == std::string_view::npos) throw;
      return false;
    }
    return !ids.empty();
  }

  std::string describe(const VmOrder& order) const override {
    return fmt::format("aws ec2 run-instances --region {}\n{}\n", options_.region,
                       json::dump(request_for(order), 2));
  }

 private:
  Json ec2(const std::string& action, const Json& request, const os::Interruption* interruption) const {
    return Json::parse(os::output_of({.argv = {"aws", "ec2", action, "--region", options_.region, "--output",
                                               "json", "--cli-input-json", "file:///dev/stdin"},
                                      .input = json::dump(request),
                                      .environment = {{"AWS_PAGER", ""}, {"AWS_CLI_AUTO_PROMPT", "off"}},
                                      .limit = 300,
                                      .interruption = interruption}));
  }

  /// The program follows the pages itself.
  std::vector<Vm> find(const std::string& key, const std::string& value) const {
    const auto filter = [](const std::string& name, const std::string& wanted) {
      return Json{{"Name", name}, {"Values", Json::array({wanted})}};
    };
    const Json answer =
        ec2("describe-instances",
            {{"Filters", Json::array({filter("tag:ratchet-cluster", cluster_.name), filter(key, value)})}},
            interruption_);
    std::vector<Vm> vms;
    for (const Json& reservation : answer.at("Reservations")) {
      for (const Json& instance : reservation.at("Instances")) vms.push_back(vm_of(instance));
    }
    return vms;
  }

  /// In base64; empty if the request has no launch template, or that has none.
  std::string template_data(const Json& request) const {
    if (!request.contains("LaunchTemplate")) return {};
    Json question = request.at("LaunchTemplate");
    question["Versions"] = Json::array({question.value("Version", "$Default")});
    question.erase("Version");
    return ec2("describe-launch-template-versions", question, interruption_)
        .value(Json::json_pointer("/LaunchTemplateVersions/0/LaunchTemplateData/UserData"), "");
  }

  static const std::string& body_of(const VmOrder& order) {
    return order.role == VmRole::head ? order.settings.hosts.head_node : order.settings.hosts.worker_nodes;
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

  Json request_for(const VmOrder& order) const {
    Json request = Json::parse(body_of(order));
    request["MinCount"] = request["MaxCount"] = 1;
    tag(request, order);
    request["UserData"] =
        boot_script(admit(order.settings.hosts.auth.user, order.public_key) + at_each_boot(order.script),
                    request.value("UserData", ""));
    std::vector<std::string> zones = std::get<AwsOptions>(order.settings.provider).zones;
    if (order.role == VmRole::head) zones = request.value("SubnetIds", zones);
    request.erase("SubnetIds");  // Ray's list, and not EC2's; a worker's is in its zones
    if (!zones.empty() && zones.front().starts_with("subnet-")) {
      request["SubnetId"] = zones.front();
    } else if (!zones.empty() && !request.contains("SubnetId") && !request.contains("NetworkInterfaces")) {
      request["Placement"].emplace("AvailabilityZone", zones.front());
    }
    if (order.role == VmRole::head) return request;
    request.emplace("InstanceInitiatedShutdownBehavior", "terminate");
    if (order.settings.spot) request["InstanceMarketOptions"].emplace("MarketType", "spot");
    return request;
  }

  const Cluster cluster_;
  const AwsOptions options_;
  const os::Interruption* interruption_;
};

}  // namespace

std::unique_ptr<CloudApi> make_aws_api(const Context& context) { return std::make_unique<Aws>(context); }

}  // namespace ratchet::providers
