#include "experiment/cluster/hosts.hpp"

#include <algorithm>
#include <sstream>

#include "experiment/read/readers.hpp"
#include "providers/host.hpp"

namespace ratchet::experiment {
namespace {

namespace fs = std::filesystem;
using providers::Cluster;
using providers::HostSettings;

/// In a VM's body, whatever is under these keys is text, even if it looks like a number or a boolean.
/// Google's JSON has 64-bit integers as text too.
constexpr std::array<std::string_view, 14> kTextKeys = {"metadata",
                                                        "labels",
                                                        "tags",
                                                        "resourceManagerTags",
                                                        "description",
                                                        "diskSizeGb",
                                                        "provisionedIops",
                                                        "provisionedThroughput",
                                                        "seconds",
                                                        "TagSpecifications",
                                                        "MaxPrice",
                                                        "UserData",
                                                        "KeyName",
                                                        "machineType"};

std::vector<std::string> texts_of(const Field& field) {
  std::vector<std::string> texts;
  for (const Field& item : field.items()) {
    if (auto text = item.text()) texts.push_back(std::move(*text));
  }
  return texts;
}

std::string json_of(const Field& field, bool as_text = false) {
  as_text = as_text || std::find(kTextKeys.begin(), kTextKeys.end(), field.key()) != kTextKeys.end();
  if (field.is_scalar()) {
    if (as_text) return Value(field.text().value_or("")).to_json();
    if (field.is("yes") || field.is("no")) return field.is("yes") ? "true" : "false";
    return field.value().value_or(Value()).to_json();
  }
  std::string parts;
  for (const Field& part : field.is_map() ? field.entries("") : field.items()) {
    if (!part) continue;
    parts.append(parts.empty() ? "" : ",");
    if (field.is_map()) parts.append(Value(part.key()).to_json()).append(":");
    parts.append(json_of(part, as_text));
  }
  return field.is_list() ? '[' + parts + ']' : '{' + parts + '}';
}

fs::path local_path(const std::string& text, const Cluster& cluster) {
  const fs::path path = text == "~" || text.starts_with("~/")
                            ? providers::home_folder() / ("." + text.substr(1))
                            : cluster.file.parent_path() / text;
  return path.lexically_normal();
}

std::string remote_path(const std::string& text) {
  const fs::path path =
      fs::path(text == "~" || text.starts_with("~/") ? "." + text.substr(1) : text).lexically_normal();
  return path.has_filename() ? path : path.parent_path();
}

void read_auth(const Field& auth, Cluster& cluster) {
  auth.allow_keys(
      {"ssh_user", "ssh_port", "ssh_private_key", "ssh_public_key", "ssh_config", "ssh_proxy_command"});
  const auto path = [&](const char* key) {
    const auto text = auth[key].text();
    return text ? local_path(*text, cluster).string() : "";
  };
  cluster.hosts.auth = {auth["ssh_user"].text().value_or(""), auth["ssh_port"].integer(1),
                        path("ssh_private_key"), path("ssh_config"),
                        auth["ssh_proxy_command"].text().value_or("")};
  if (cluster.hosts.auth.port > 65535) auth["ssh_port"].refuse("it must be at most 65535");
}

void read_files(const Field& root, Cluster& cluster) {
  HostSettings& settings = cluster.hosts;
  for (const Field& mount : root["file_mounts"].entries("{./train: ./build/train}")) {
    const auto local = mount.require("give the path on this machine").text();
    if (mount.key().empty() || local == "") mount.fail("needs a remote path and a local one");
    if (local) settings.file_mounts.push_back({remote_path(mount.key()), local_path(*local, cluster)});
  }
  for (const std::string& path : texts_of(root["cluster_synced_files"]))
    settings.cluster_synced_files.push_back({remote_path(path), local_path(path, cluster)});
  if (root["file_mounts_sync_continuously"].boolean() == true)
    cluster.remarks.emplace_back(
        "file_mounts_sync_continuously has no effect: files are copied as a worker starts");
  settings.rsync_exclude = texts_of(root["rsync_exclude"]);
  settings.rsync_filter = texts_of(root["rsync_filter"]);
}

void read_commands(const Field& root, HostSettings& settings) {
  settings.initialization_commands = texts_of(root["initialization_commands"]);
  settings.setup_commands = texts_of(root["setup_commands"]);
  settings.head_setup_commands = texts_of(root["head_setup_commands"]);
  settings.worker_setup_commands = texts_of(root["worker_setup_commands"]);
  const Field docker = root["docker"];
  settings.use_podman = docker["use_podman"].boolean().value_or(false);
  settings.run_options = texts_of(docker["run_options"]);
  for (std::string& option : texts_of(docker["worker_run_options"]))
    settings.run_options.push_back(std::move(option));
}

providers::SshOptions read_ssh(const Field& root, const Field& provider, Cluster& cluster) {
  provider.allow_keys({"type", "hosts", "tunnel", "start_timeout"});
  const Field hosts = provider["hosts"].require("list the machines, as you name them to ssh");
  providers::SshOptions options;
  for (const Field& host : hosts.items()) {
    const auto name = host.require("give a machine's name").text();
    if (!name) continue;
    if (name->empty() || name->starts_with('-') || name->find_first_of(" \t\n,/[]") != std::string::npos) {
      host.refuse("it must be one name or address, such as node-3 or me@10.0.0.3");
    } else if (std::count(name->begin(), name->end(), ':') == 1) {
      host.refuse("a port belongs in auth.ssh_port, or in your ssh config");
    } else if (std::find(options.hosts.begin(), options.hosts.end(), *name) != options.hosts.end()) {
      host.refuse("it is listed already; a host has one worker, which offers all of it");
    }
    options.hosts.push_back(*name);
  }
  if (hosts.is_list() && hosts.items().empty()) hosts.refuse("it must name a machine");
  const auto count = std::ssize(options.hosts);
  if (count > 0 && cluster.min_workers > count)
    root["min_workers"].refuse("a host has one worker, and provider.hosts lists " + std::to_string(count));
  cluster.max_workers = root["max_workers"] ? std::min<std::int64_t>(cluster.max_workers, count) : count;
  return options;
}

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

providers::GcpOptions read_gcp(const Field& root, const Field& provider, Cluster& cluster) {
  for (const char* key : {"head_node", "worker_nodes"}) {
    if (root[key].is_map()) check_gcp_body(root[key]);
  }
  for (const Field& part : root["worker_nodes"]["scheduling"].items()) {
    if (part["preemptible"].is("true") || part["preemptible"].is("yes") ||
        part["provisioningModel"].is("spot"))
      cluster.spot = true;
  }
  read_id(provider["region"]);
  return {read_id(provider["project_id"].require("give the project that pays for the VMs")),
          read_id(provider["availability_zone"].require("give one, such as us-central1-a"))};
}

void check_aws_body(const Field& body) {
  if (!body["LaunchTemplate"]) {
    body["InstanceType"].require("give one, such as g4dn.xlarge");
    body["ImageId"].require("give the AMI to boot");
  }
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

providers::AwsOptions read_aws(const Field& root, const Field& provider, Cluster& cluster) {
  for (const char* key : {"head_node", "worker_nodes"}) {
    if (root[key].is_map()) check_aws_body(root[key]);
  }
  if (root["worker_nodes"]["InstanceMarketOptions"]["MarketType"].is("spot")) cluster.spot = true;
  providers::AwsOptions options{read_id(provider["region"].require("give one, such as us-east-1"))};
  for (const std::string& list : texts_of(provider["availability_zone"])) {
    std::istringstream zones(list);
    for (std::string zone; std::getline(zones >> std::ws, zone, ',');) options.zones.push_back(zone);
  }
  return options;
}

void read_cloud(const Field& root, const Field& provider, const std::string& type, Cluster& cluster) {
  std::vector<std::string_view> keys = {
      "type",   "region",        "availability_zone", "use_internal_ips",
      "tunnel", "start_timeout", "notice_url",        "cache_stopped_nodes"};
  if (type == "gcp") keys.emplace_back("project_id");
  provider.allow_keys(keys);
  HostSettings& settings = cluster.hosts;
  settings.use_internal_ips = provider["use_internal_ips"].boolean().value_or(false);
  settings.notice_url = provider["notice_url"].text().value_or("");
  if (!settings.notice_url.empty() && !settings.notice_url.starts_with("http://"))
    provider["notice_url"].refuse("it must start with http://");
  if (provider["cache_stopped_nodes"].boolean() == true)
    cluster.remarks.emplace_back("cache_stopped_nodes has no effect: a VM that is released is deleted");
  if (settings.auth.user.empty()) settings.auth.user = "ubuntu";

  expect_map(root["head_node"]);
  expect_map(root["worker_nodes"].require("describe a worker's VM, as the cloud's own API does"));
  if (root["head_node"].is_map()) settings.head_node = json_of(root["head_node"]);
  settings.worker_nodes = json_of(root["worker_nodes"]);
  if (type == "gcp") {
    cluster.provider = read_gcp(root, provider, cluster);
  } else {
    cluster.provider = read_aws(root, provider, cluster);
  }
}

void refuse_keys(const Field& root, const std::vector<const char*>& keys, const std::string& reason) {
  for (const char* key : keys) {
    const Field field = root[key];
    if (field.is_map() ? !field.entries("").empty() : !field.items().empty()) field.fail(reason);
  }
}

}  // namespace

std::vector<std::string_view> host_keys() {
  return {"auth",
          "head_node",
          "worker_nodes",
          "file_mounts",
          "cluster_synced_files",
          "file_mounts_sync_continuously",
          "rsync_exclude",
          "rsync_filter",
          "initialization_commands",
          "setup_commands",
          "head_setup_commands",
          "worker_setup_commands"};
}

void read_hosts(const Field& root, const std::string& type, Cluster& cluster) {
  // A bare name stands for {type: name}, and has no keys to read.
  const Field provider = root["provider"].is_map() ? root["provider"] : root["provider"]["type"];
  read_auth(root["auth"], cluster);
  read_files(root, cluster);
  read_commands(root, cluster.hosts);
  cluster.hosts.tunnel = provider["tunnel"].boolean();
  if (const auto time = read_duration(provider["start_timeout"])) cluster.hosts.start_timeout = time->count();
  if (type == "gcp" || type == "aws") return read_cloud(root, provider, type, cluster);

  refuse_keys(root, {"head_node", "worker_nodes", "head_setup_commands"},
              "is only for the VMs of gcp and aws");
  if (type == "ssh") {
    cluster.provider = read_ssh(root, provider, cluster);
    return;
  }
  constexpr std::array<Hint, 3> kHints = {
      {{"hosts", "for other machines, write `type: ssh`"},
       {"worker_ips", "write `type: ssh`, and list them as hosts"},
       {"head_ip", "write `type: ssh`; the head runs where you start it"}}};
  provider.allow_keys({"type", "start_timeout"}, kHints);
  refuse_keys(root, {"auth", "file_mounts", "cluster_synced_files"},
              "has no use when workers are on this machine");
}

}  // namespace ratchet::experiment
