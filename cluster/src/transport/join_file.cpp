#include "transport/join_file.hpp"

#include <fcntl.h>

#include <system_error>

#include "json/tree.hpp"
#include "os/file.hpp"
#include "os/machine.hpp"

namespace ratchet::transport {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

Json read_json(const fs::path& path) {
  std::string text(64 << 10, '\0');
  text.resize(os::File(path, O_RDONLY).read_at(0, text.data(), text.size()));
  return Json::parse(text);
}

void write_json(const fs::path& path, const Json& json, bool durable) {
  const fs::path draft = path.string() + ".new";
  fs::remove(draft);
  os::File file(draft, O_WRONLY | O_CREAT | O_EXCL, 0600);
  file.write(ratchet::json::dump(json, 2) + "\n");
  if (durable) file.sync();
  fs::rename(draft, path);
  if (durable) os::sync(path.parent_path());
}

void put_keys(Json& json, const Keys& keys) {
  json["head_public_key"] = keys.head_public;
  json["client_public_key"] = keys.client_public;
  json["client_secret_key"] = keys.client_secret;
}

std::string key_in(const Json& json, const std::string& name) {
  auto key = json.at(name).get<std::string>();
  if (!is_key(key)) throw BadJoinFile("`" + name + "` is not a key");
  return key;
}

Keys keys_in(const Json& json) {
  return {key_in(json, "head_public_key"),
          {},
          key_in(json, "client_public_key"),
          key_in(json, "client_secret_key")};
}

JoinFile join_in(const Json& json) {
  JoinFile join{
      json.at("host").get<std::string>(), json.at("local").get<std::string>(), json.value("address", ""), {}};
  if (!join.local.starts_with("ipc://") || !(join.address.empty() || join.address.starts_with("tcp://")))
    throw BadJoinFile("`address` must start with tcp://, and `local` with ipc://");
  if (!join.address.empty()) join.keys = keys_in(json);
  return join;
}

Json json_of(const JoinFile& join) {
  Json json{{"host", join.host}, {"local", join.local}};
  if (!join.address.empty()) {
    json["address"] = join.address;
    put_keys(json, join.keys);
  }
  return json;
}

}  // namespace

JoinFile JoinFile::parse(const std::string& text) {
  const Json json = Json::parse(text, nullptr, false);
  try {
    return join_in(json);
  } catch (const std::exception&) {  // its message could quote a key
    throw BadJoinFile("RATCHET_JOIN does not hold the text of a head's join.json");
  }
}

JoinFile JoinFile::read(const fs::path& path) {
  try {
    return join_in(read_json(path));
  } catch (const std::system_error& error) {
    throw BadJoinFile(error.what() + std::string("; a head writes join.json into its experiment's folder"));
  } catch (const std::exception& error) {
    throw BadJoinFile(path.string() + " is not a head's join.json: " + error.what());
  }
}

std::string JoinFile::text() const { return json::dump(json_of(*this)); }

void JoinFile::write(const fs::path& path) const {
  write_json(path, json_of(*this), false);  // every head writes it anew
}

Address JoinFile::for_worker() const {
  if (!address.empty()) return {address, keys};
  if (host != os::host_name())
    throw BadJoinFile("the head is on " + host +
                      " and takes no peers from other machines; run it with --listen");
  return {local, {}};
}

Address JoinFile::for_command() const {
  std::error_code ignored;
  const bool near =
      host == os::host_name() && fs::exists(local.substr(std::string_view("ipc://").size()), ignored);
  return near ? Address{local, {}} : for_worker();
}

std::optional<Identity> Identity::read(const fs::path& path) {
  try {
    const Json json = read_json(path);
    Identity identity{json.at("port").get<int>(), keys_in(json)};
    identity.keys.head_secret = key_in(json, "head_secret_key");
    return identity;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

void Identity::write(const fs::path& path) const {
  Json json{{"port", port}, {"head_secret_key", keys.head_secret}};
  put_keys(json, keys);
  write_json(path, json, true);
}

}  // namespace ratchet::transport
