#include "mirror/ssh_settings.hpp"

#include <fcntl.h>

#include <sstream>

namespace ratchet::mirror {
namespace {

namespace fs = std::filesystem;
using Settings = std::multimap<std::string, std::string>;

os::Command command(std::vector<std::string> argv, const Place::Limits& limits) {
  return {.argv = std::move(argv), .limit = limits.call, .interruption = limits.interruption};
}

Settings settings_of(const std::string& authority, const Place::Limits& limits) {
  std::istringstream lines(os::output_of(command({"ssh", "-G", "--", "ssh://" + authority}, limits)));
  Settings settings;
  for (std::string key, value; lines >> key && std::getline(lines >> std::ws, value);)
    settings.emplace(key, value);
  return settings;
}

std::string value_of(const Settings& settings, const std::string& key) {
  const auto found = settings.find(key);
  return found == settings.end() ? "" : found->second;
}

fs::path expanded(const std::string& path, const fs::path& home) {
  return path.starts_with("~/") ? home / path.substr(2) : fs::path(path);
}

fs::path file_that_knows(const Settings& settings, const fs::path& home, const Place::Limits& limits) {
  const std::string host = value_of(settings, "hostname");
  const std::string port = value_of(settings, "port");
  const std::string name = port == "22" ? host : "[" + host + "]:" + port;
  const auto knows = [&](const fs::path& file) {
    return os::run(command({"ssh-keygen", "-F", name, "-f", file}, limits)).status == 0;
  };
  std::istringstream files(value_of(settings, "userknownhostsfile") + ' ' +
                           value_of(settings, "globalknownhostsfile"));
  for (std::string file; files >> file;) {
    if (knows(expanded(file, home))) return expanded(file, home);
  }
  fs::path own = home / ".ratchet/known_hosts";
  if (knows(own)) return own;
  const std::string keys = os::run(command({"ssh-keyscan", "-p", port, "--", host}, limits)).out;
  if (keys.empty()) throw std::runtime_error("no ssh server answers at " + name);
  fs::create_directories(own.parent_path());
  os::File(own, O_WRONLY | O_CREAT | O_APPEND).write(keys);
  return own;
}

}  // namespace

os::Environment sftp_environment(const std::string& authority, const Place::Limits& limits) {
  os::Environment environment = os::this_environment();
  const fs::path home = environment["HOME"];
  const Settings settings = settings_of(authority, limits);
  for (const char* key : {"proxyjump", "proxycommand"}) {
    if (settings.contains(key))
      throw std::runtime_error(
          "ssh reaches this host through another, which rclone cannot; forward a port to it");
  }
  environment["RCLONE_SFTP_HOST"] = value_of(settings, "hostname");
  environment["RCLONE_SFTP_PORT"] = value_of(settings, "port");
  environment["RCLONE_SFTP_USER"] = value_of(settings, "user");
  // rclone takes either the agent or one file.
  const bool has_agent = environment.contains("SSH_AUTH_SOCK") &&
                         value_of(settings, "identitiesonly") != "yes" &&
                         os::run(command({"ssh-add", "-l"}, limits)).status == 0;
  for (auto [key, end] = settings.equal_range("identityfile"); key != end && !has_agent; ++key) {
    if (const fs::path file = expanded(key->second, home); fs::exists(file))
      environment.emplace("RCLONE_SFTP_KEY_FILE", file);
  }
  if (!environment.contains("RCLONE_SFTP_KNOWN_HOSTS_FILE"))
    environment["RCLONE_SFTP_KNOWN_HOSTS_FILE"] = file_that_knows(settings, home, limits);
  // The server need not have a shell.
  environment.insert({{"RCLONE_SFTP_DISABLE_HASHCHECK", "true"},
                      {"RCLONE_SFTP_SHELL_TYPE", "none"},
                      {"RCLONE_SFTP_SET_MODTIME", "false"},
                      {"RCLONE_CONFIG", "/dev/null"},
                      {"RCLONE_ASK_PASSWORD", "false"}});
  return environment;
}

}  // namespace ratchet::mirror
