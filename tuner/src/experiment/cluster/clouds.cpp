#include "experiment/cluster/clouds.hpp"

#include <algorithm>
#include <sstream>

#include "experiment/cluster/fields.hpp"
#include "experiment/read/readers.hpp"

namespace ratchet::experiment {
namespace {

constexpr auto kHints = std::to_array<Hint>({
    {"security_group", "Ratchet makes no security group; give yours as `SecurityGroupIds` in each VM's body"},
    {"gcp_credentials", "Ratchet uses the account that `gcloud` is logged in to; remove it"},
    {"zone", "here that is `availability_zone`, or `zones` in a worker type"},
});

/// It goes into a URL or a command line.
std::string read_id(const Field& field) {
  const auto text = field.text();
  if (text && (text->empty() ||
               text->find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-.:") != std::string::npos))
    field.refuse("it must be one name, of small letters, digits and hyphens");
  return text.value_or("");
}

// Ratchet adds to these parts of a body, and leaves the rest for the cloud to judge.
void expect_map(const Field& field) { field.entries("{name: value}"); }

std::vector<Field> expect_maps(const Field& field) {
  if (field && !field.is_list()) field.refuse("it must be a list; start each item with `- `");
  for (const Field& item : field.items()) expect_map(item);
  return field.items();
}

void expect_name(const Field& field) {
  if (field && (!field.is_scalar() || field.is_number())) field.refuse("it must be a name");
}

void check_gcp_body(const Field& body) {
  body["machineType"].require("give one, such as n1-standard-8").text();
  expect_map(body["labels"]);
  expect_map(body["metadata"]);
  for (const Field& item : expect_maps(body["metadata"]["items"])) {
    item["key"].require("an item is {key: ..., value: ...}").text();
    item["value"].text();
  }
  for (const Field& disk : expect_maps(body["disks"].require("give a boot disk, with its sourceImage"))) {
    expect_map(disk["initializeParams"]);
    expect_name(disk["initializeParams"]["diskType"]);
  }
  for (const Field& card : expect_maps(body["guestAccelerators"])) expect_name(card["acceleratorType"]);
  for (const Field& part : body["scheduling"].items()) expect_map(part);
}

void check_aws_body(const Field& body) {
  if (!body["LaunchTemplate"]) {
    body["InstanceType"].require("give one, such as g4dn.xlarge");
    body["ImageId"].require("give the AMI to boot");
  }
  expect_map(body["LaunchTemplate"]);
  texts_of(body["SubnetIds"]);
  if (body["SubnetIds"] && !body["SubnetIds"].is_list()) body["SubnetIds"].refuse("it must be a list");
  expect_map(body["Placement"]);
  expect_map(body["InstanceMarketOptions"]);
  for (const Field& group : expect_maps(body["TagSpecifications"])) {
    for (const Field& tag : expect_maps(group["Tags"])) {
      tag["Key"].require("a tag is {Key: ..., Value: ...}").text();
      tag["Value"].text();
    }
  }
  if (const auto script = body["UserData"].text(); script && !script->starts_with("#!"))
    body["UserData"].fail("must be a script that starts with #!, since Ratchet runs it after its own");
}

void read_aws(const Field& provider, providers::AwsOptions& options) {
  if (provider["region"] || provider["availability_zone"]) options.zones.clear();
  if (provider["region"]) options.region = read_id(provider["region"]);
  for (const std::string& list : texts_of(provider["availability_zone"])) {
    std::istringstream zones(list);
    for (std::string zone; std::getline(zones >> std::ws, zone, ',');) options.zones.push_back(zone);
  }
}

}  // namespace

void read_cloud_provider(const Field& provider, providers::WorkerSettings& settings,
                         providers::Cluster& cluster) {
  auto* gcp = std::get_if<providers::GcpOptions>(&settings.provider);
  std::vector<std::string_view> keys = {
      "type",   "region",        "availability_zone", "use_internal_ips",
      "tunnel", "start_timeout", "notice_url",        "cache_stopped_nodes"};
  keys.emplace_back(gcp != nullptr ? "project_id" : "cloudwatch");
  provider.allow_keys(keys, kHints);
  pass_over(provider, {"cloudwatch"}, cluster);
  if (provider["cache_stopped_nodes"].boolean() == true)
    pass_over(provider, {"cache_stopped_nodes"}, cluster);
  providers::HostSettings& hosts = settings.hosts;
  hosts.use_internal_ips = provider["use_internal_ips"].boolean().value_or(hosts.use_internal_ips);
  take(provider["notice_url"], hosts.notice_url);
  if (provider["notice_url"] && !hosts.notice_url.empty() && !hosts.notice_url.starts_with("http://"))
    provider["notice_url"].refuse("it must start with http://");
  if (hosts.auth.user.empty()) hosts.auth.user = "ubuntu";
  if (gcp == nullptr) return read_aws(provider, std::get<providers::AwsOptions>(settings.provider));
  read_id(provider["region"]);
  if (provider["project_id"]) gcp->project = read_id(provider["project_id"]);
  if (provider["availability_zone"]) gcp->zone = read_id(provider["availability_zone"]);
}

std::string read_body(const Field& body, const providers::WorkerSettings& settings) {
  expect_map(body);
  if (!body.is_map()) return {};
  settings.uses<providers::GcpOptions>() ? check_gcp_body(body) : check_aws_body(body);
  return json_of(body);
}

bool asks_for_spot(const Field& body) {
  return body["InstanceMarketOptions"]["MarketType"].is("spot") ||
         std::ranges::any_of(body["scheduling"].items(), [](const Field& part) {
           return part["preemptible"].is("true") || part["preemptible"].is("yes") ||
                  part["provisioningModel"].is("spot");
         });
}

std::vector<std::string> zones_of_vms(const Field& zones, const Field& body,
                                      const providers::WorkerSettings& settings) {
  const bool is_placed =
      body["SubnetId"] || body["NetworkInterfaces"] || body["Placement"]["AvailabilityZone"];
  if (zones && (is_placed || body["SubnetIds"]))
    zones.fail(
        "cannot go with a subnet or a zone in the VM's body; list the subnets' ids here, and remove it "
        "there");
  std::vector<std::string> found;
  for (const Field& zone : (zones ? zones : body["SubnetIds"]).items()) found.push_back(read_id(zone));
  if (!found.empty() || is_placed) return found;
  if (const auto* aws = std::get_if<providers::AwsOptions>(&settings.provider)) return aws->zones;
  return {std::get<providers::GcpOptions>(settings.provider).zone};
}

}  // namespace ratchet::experiment
