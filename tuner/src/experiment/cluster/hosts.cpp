#include "experiment/cluster/hosts.hpp"

#include <algorithm>

#include "experiment/cluster/clouds.hpp"
#include "experiment/cluster/fields.hpp"
#include "experiment/read/readers.hpp"
#include "providers/host.hpp"

namespace ratchet::experiment {
namespace {

namespace fs = std::filesystem;
using providers::Cluster;
using providers::HostSettings;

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
  pass_over(auth, {"ssh_public_key"}, cluster);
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
    pass_over(root, {"file_mounts_sync_continuously"}, cluster);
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

void read_ssh(const Field& provider, providers::SshOptions& options) {
  provider.allow_keys({"type", "hosts", "tunnel", "start_timeout"});
  const Field hosts = provider["hosts"];
  if (hosts) options.hosts.clear();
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
          "available_node_types",
          "head_node_type",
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

void read_hosts(const Field& root, Cluster& cluster) {
  read_auth(root["auth"], cluster);
  read_files(root, cluster);
  read_commands(root, cluster.hosts);
  if (cluster.is_cloud()) return;
  refuse_keys(root,
              {"head_node", "worker_nodes", "head_setup_commands", "available_node_types", "head_node_type"},
              "is only for the VMs of gcp and aws");
  if (cluster.uses<providers::LocalOptions>())
    refuse_keys(root, {"auth", "file_mounts", "cluster_synced_files"},
                "has no use when workers are on this machine");
}

void read_host_provider(const Field& provider, providers::WorkerSettings& settings, Cluster& cluster) {
  if (const auto tunnel = provider["tunnel"].boolean()) settings.hosts.tunnel = tunnel;
  if (const auto time = read_duration(provider["start_timeout"]))
    settings.hosts.start_timeout = time->count();
  if (settings.is_cloud()) return read_cloud_provider(provider, settings, cluster);
  if (auto* ssh = std::get_if<providers::SshOptions>(&settings.provider)) return read_ssh(provider, *ssh);
  constexpr std::array<Hint, 3> kHints = {
      {{"hosts", "for other machines, write `type: ssh`"},
       {"worker_ips", "write `type: ssh`, and list them as hosts"},
       {"head_ip", "write `type: ssh`; the head runs where you start it"}}};
  provider.allow_keys({"type", "start_timeout"}, kHints);
}

}  // namespace ratchet::experiment
