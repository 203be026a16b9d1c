#include <algorithm>
#include <cstdlib>
#include <mutex>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "json/tree.hpp"
#include "os/loop.hpp"
#include "providers/cloud.hpp"
#include "providers/vm_scripts.hpp"
#include "url/url.hpp"

namespace ratchet::providers {
namespace {

using Json = nlohmann::json;
using State = Instance::State;

constexpr int kUnauthorized = 401;
constexpr int kForbidden = 403;
constexpr int kNotFound = 404;
constexpr int kTooManyRequests = 429;
constexpr int kServerError = 500;
/// The receipt of an insert that is over. Until then it is the name of its operation.
constexpr const char* kInserted = "inserted";

std::string curl_option(const char* name, const std::string& value) {
  std::string line = std::string(name) + " = \"";
  for (const char next : value) line.append(next == '"' || next == '\\' ? 1 : 0, '\\').append(1, next);
  return line + "\"\n";
}

/// Google's REST interface to one zone.
class Api {
 public:
  struct Answer {
    int status = 0;  ///< 0 if none came
    Json body;

    bool is_throttled() const {
      const Json::json_pointer reason("/error/errors/0/reason");
      return status == kTooManyRequests ||
             (status == kForbidden && body.contains(reason) &&
              body[reason].dump().find("ateLimitExceeded") != std::string::npos);
    }
    /// The request may have been carried out, or not.
    bool is_unsure() const { return status == 0 || status >= kServerError; }
  };

  Api(const GcpOptions& options, const os::Interruption* interruption) : interruption_(interruption) {
    const char* endpoint = std::getenv("CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE");
    url_ = endpoint != nullptr && *endpoint != '\0' ? endpoint : "https://compute.googleapis.com/compute/v1/";
    url_ +=
        fmt::format("{}projects/{}/zones/{}/", url_.ends_with('/') ? "" : "/", options.project, options.zone);
  }

  const std::string& url() const { return url_; }

  Answer ask(const std::string& method, const std::string& path, const std::string& body = {}) {
    constexpr int kTries = 4;
    constexpr int kTriesIfThrottled = 10;  // A rate limit is for a minute, and these pauses add up to more.
    std::string token = token_after({});
    for (int tries = 1;; ++tries) {
      Answer answer = send(method, path, body, token);
      // A second insert of the same name would be refused, though the first had worked.
      const bool is_throttled = answer.is_throttled();
      const bool may_pass = is_throttled || (answer.is_unsure() && method != "POST");
      if (tries >= (is_throttled ? kTriesIfThrottled : kTries) ||
          !(may_pass || answer.status == kUnauthorized))
        return answer;
      if (may_pass) pause(0.25 * tries * tries);
      if (!may_pass) token = token_after(token);
    }
  }

  static Json checked(Answer answer) {
    if (answer.status / 100 == 2 && answer.body.is_object()) return std::move(answer.body);
    const Json::json_pointer message("/error/message");
    throw std::runtime_error(answer.body.contains(message)
                                 ? "Compute Engine: " + answer.body[message].get<std::string>()
                                 : fmt::format("Compute Engine answers with HTTP status {}", answer.status));
  }

  /// A request that was accepted can still fail, for lack of quota or of machines. That throws `Refused`.
  void finish(Json operation) {
    constexpr Seconds kLongestSilence = 300;
    Seconds heard_at = os::now();
    for (Seconds wait = 0.1; operation.value("status", "") != "DONE"; wait = std::min(wait * 2, 3.0)) {
      pause(wait);
      Answer answer = ask("GET", "operations/" + url::encode(operation.at("name").get<std::string>()));
      if (answer.status == kNotFound) return;  // It ended long ago.
      if ((answer.is_unsure() || answer.is_throttled()) && os::now() < heard_at + kLongestSilence) continue;
      operation = checked(std::move(answer));
      heard_at = os::now();
    }
    if (!operation.contains("error")) return;
    std::string text = "Compute Engine:";
    for (const Json& error : operation["error"]["errors"]) {
      if (error.value("code", "") == "RESOURCE_NOT_FOUND" && operation.value("operationType", "") == "delete")
        return;
      text += fmt::format(" {} ({})", error.value("message", ""), error.value("code", ""));
    }
    throw CloudApi::Refused(text);
  }

 private:
  void pause(Seconds seconds) const { Host().under(interruption_).pause(seconds); }

  /// One that is not `expired`. Threads that find the same token expired share one renewal.
  std::string token_after(const std::string& expired) {
    const std::lock_guard lock(mutex_);
    if (token_ == expired) {
      const std::string line = os::output_of(
          {.argv = {"gcloud", "auth", "print-access-token"}, .limit = 120, .interruption = interruption_});
      token_ = line.substr(0, line.find_first_of("\r\n"));
    }
    return token_;
  }

  // All but the flags goes to its input, since a command line is public.
  Answer send(const std::string& method, const std::string& path, const std::string& body,
              const std::string& token) const {
    std::string input = curl_option("url", url_ + path) + curl_option("request", method) +
                        curl_option("header", "Authorization: Bearer " + token);
    if (!body.empty())
      input += curl_option("header", "Content-Type: application/json") + curl_option("data-raw", body);
    const os::CommandResult outcome =
        os::run({.argv = {"curl", "--disable", "--silent", "--show-error", "--globoff", "--max-time", "60",
                          "--write-out", "\n%{http_code}", "--config", "-"},
                 .input = input,
                 .interruption = method == "POST" ? nullptr : interruption_});
    if (outcome.status != 0) return {0, {{"error", {{"message", outcome.complaint()}}}}};
    const std::size_t last_line = outcome.out.rfind('\n');
    return {std::stoi(outcome.out.substr(last_line + 1)),
            Json::parse(outcome.out.substr(0, last_line), nullptr, false)};
  }

  const os::Interruption* interruption_;
  std::string url_;
  std::mutex mutex_;
  std::string token_;
};

/// The text of a metadata item, which is added if need be.
std::string& metadata(Json& body, const std::string& key) {
  Json& items = body["metadata"]["items"];
  const auto found =
      std::find_if(items.begin(), items.end(), [&key](Json& item) { return item["key"] == key; });
  Json& item = found != items.end() ? *found : items.emplace_back(Json{{"key", key}});
  return item.emplace("value", "").first->get_ref<std::string&>();
}

Vm vm_of(const Json& instance) {
  Vm vm;
  vm.name = instance.at("name").get<std::string>();
  vm.id = instance.at("id").get<std::string>();
  vm.internal_address = instance.value(Json::json_pointer("/networkInterfaces/0/networkIP"), "");
  vm.external_address = instance.value(Json::json_pointer("/networkInterfaces/0/accessConfigs/0/natIP"), "");
  const std::string status = instance.value("status", "");
  if (status == "RUNNING") {
    vm.state = State::running;
    return vm;
  }
  // A preempted VM is stopped, and its disk costs money until it is deleted.
  const bool comes_up =
      status == "PENDING" || status == "PROVISIONING" || status == "STAGING" || status == "REPAIRING";
  vm.state = comes_up ? State::pending : State::ended;
  vm.detail = "the VM is " + status;
  if (instance.contains("statusMessage")) vm.detail += ": " + instance.value("statusMessage", "");
  return vm;
}

class Gcp final : public CloudApi {
 public:
  explicit Gcp(const Context& context)
      : cluster_(context.cluster),
        options_(std::get<GcpOptions>(cluster_.provider)),
        api_(options_, context.interruption) {}

  std::string request(const VmOrder& order) override {
    bool is_unsure = false;
    try {
      Api::Answer answer = api_.ask("POST", "instances", json::dump(body_of(order)));
      is_unsure = answer.is_unsure();
      const Json operation = Api::checked(std::move(answer));
      if (operation.value("status", "") != "DONE") return operation.at("name").get<std::string>();
      api_.finish(operation);
      return kInserted;
    } catch (const std::runtime_error& error) {
      if (is_unsure) throw;
      throw Refused(error.what());
    }
  }

  std::string await(const std::string& receipt) override {
    if (receipt != kInserted) api_.finish({{"name", receipt}});
    return kInserted;
  }

  std::vector<Vm> list(VmRole role) override {
    const std::string path =
        "instances?filter=" +
        url::encode(fmt::format(R"((labels.ratchet-cluster = "{}") (labels.ratchet-role = "{}"))",
                                cluster_.name, name_of(role)));
    std::vector<Vm> vms;
    std::string next;
    do {
      Json page =
          Api::checked(api_.ask("GET", next.empty() ? path : path + "&pageToken=" + url::encode(next)));
      for (const Json& instance : page["items"]) vms.push_back(vm_of(instance));
      next = page.value("nextPageToken", "");
    } while (!next.empty());
    return vms;
  }

  // A VM that is being inserted cannot be deleted, and is not even found.
  bool remove(const std::string& name, const std::string& receipt) override {
    try {
      if (!receipt.empty()) await(receipt);
    } catch (const Refused&) {
      return true;
    }
    Api::Answer answer = api_.ask("DELETE", "instances/" + url::encode(name));
    if (answer.status == kNotFound) return !receipt.empty();
    api_.finish(Api::checked(std::move(answer)));
    return true;
  }

  std::string describe(const VmOrder& order) const override {
    return fmt::format("POST {}instances\n{}\n", api_.url(), json::dump(body_of(order), 2));
  }

 private:
  /// The API wants a path where people write a name, and the path must be in the VM's own zone.
  static void qualify(Json& object, const char* key, const std::string& scope) {
    if (!object.contains(key)) return;
    const std::string given = object[key].get<std::string>();
    if (given.find('/') == std::string::npos ||
        (given.find("zones/") != std::string::npos && given.find(scope) == std::string::npos))
      object[key] = scope + given.substr(given.rfind('/') + 1);
  }

  static void schedule(Json& body, bool spot) {
    Json scheduling = Json::object();
    const Json given = body.value("scheduling", Json::object());
    for (const Json& part : given.is_array() ? given : Json::array({given})) scheduling.update(part);
    if (spot && scheduling.value("preemptible", Json()) != true)
      scheduling.emplace("provisioningModel", "SPOT");
    if (spot) scheduling.emplace("automaticRestart", false);
    if (spot || body.contains("guestAccelerators")) scheduling.emplace("onHostMaintenance", "TERMINATE");
    body["scheduling"] = scheduling;
  }

  Json body_of(const VmOrder& order) const {
    const HostSettings& settings = order.settings.hosts;
    Json body = Json::parse(order.role == VmRole::head ? settings.head_node : settings.worker_nodes);
    const std::string zone = "zones/" + options_.zone;
    body["name"] = order.name;
    body["labels"]["ratchet-cluster"] = cluster_.name;
    body["labels"]["ratchet-role"] = name_of(order.role);
    qualify(body, "machineType", zone + "/machineTypes/");
    if (body.contains("guestAccelerators")) {
      for (Json& card : body["guestAccelerators"])
        qualify(card, "acceleratorType", zone + "/acceleratorTypes/");
    }
    if (body.contains("disks")) {
      for (Json& disk : body["disks"]) {
        if (!disk.contains("initializeParams")) continue;
        qualify(disk["initializeParams"], "diskType", zone + "/diskTypes/");
        disk.emplace("autoDelete", true);
      }
    }
    schedule(body, order.role == VmRole::worker && order.settings.spot);
    body.emplace("networkInterfaces", Json::parse(R"([{"network": "global/networks/default",
        "accessConfigs": [{"name": "External NAT", "type": "ONE_TO_ONE_NAT"}]}])"));
    // A VM has no account unless it asks for one. A head creates the workers, and those import and export.
    const std::string scope = order.role == VmRole::head ? "cloud-platform" : "devstorage.read_write";
    body.emplace("serviceAccounts",
                 Json::array({{{"email", "default"},
                               {"scopes", Json::array({"https://www.googleapis.com/auth/" + scope})}}}));

    std::string& keys = metadata(body, "ssh-keys");
    keys += fmt::format("{}{}:{}", keys.empty() ? "" : "\n", settings.auth.user, order.public_key);
    // A project that has OS Login on would ignore the key.
    if (std::string& os_login = metadata(body, "enable-oslogin"); os_login.empty()) os_login = "FALSE";
    if (!order.script.empty()) {
      std::string& script = metadata(body, "startup-script");
      script = boot_script(order.script, script);
    }
    return body;
  }

  const Cluster cluster_;
  const GcpOptions options_;
  Api api_;
};

}  // namespace

std::unique_ptr<CloudApi> make_gcp_api(const Context& context) { return std::make_unique<Gcp>(context); }

}  // namespace ratchet::providers
