#include "notices/sources.hpp"

#include <strings.h>

#include <algorithm>
#include <utility>

#include <nlohmann/json.hpp>

namespace ratchet::notices {
namespace {

using std::chrono::seconds;
using Json = nlohmann::json;

constexpr unsigned kOk = 200;
constexpr unsigned kUnauthorized = 401;
constexpr unsigned kNotFound = 404;

constexpr Assessment kNotice{Assessment::Kind::notice};
constexpr Assessment kUnexpected{Assessment::Kind::unexpected, seconds(1)};
constexpr Assessment kGoOnAtOnce{};

constexpr Assessment ask_again_after(seconds period) { return {Assessment::Kind::quiet, period}; }

/// The body of a good answer if it is one word, which is then safe to send back in a header; otherwise empty.
std::string word_in(const Reply& answer) {
  constexpr std::size_t kLongest = 4096;
  const std::string word = answer.body.substr(0, answer.body.find_last_not_of(" \r\n") + 1);
  const bool is_word =
      word.size() <= kLongest && std::ranges::all_of(word, [](char c) { return c > ' ' && c <= '~'; });
  return answer.status == kOk && is_word ? word : "";
}

/// A member of the JSON object in a good answer; otherwise null.
Json member_of(const Reply& answer, const char* name) {
  Json json = Json::parse(answer.body, nullptr, false);
  return answer.status == kOk && json.is_object() ? std::move(json[name]) : Json();
}

/// Version 2 of the instance metadata service, in which every question needs a token.
class Aws final : public Source {
 public:
  std::string_view name() const override { return "AWS"; }

  Request request() const override {
    if (token_.empty()) return {"PUT", "/latest/api/token", "X-aws-ec2-metadata-token-ttl-seconds", "21600"};
    return {"GET", "/latest/meta-data/spot/instance-action", "X-aws-ec2-metadata-token", token_};
  }

  Assessment judge(const Reply& answer) override {
    if (token_.empty()) {
      token_ = word_in(answer);
      token_has_worked_ = false;
      return token_.empty() ? kUnexpected : kGoOnAtOnce;
    }
    if (answer.status == kUnauthorized) {
      token_.clear();
      return token_has_worked_ ? kGoOnAtOnce : kUnexpected;  // tokens expire, but a new one should work
    }
    if (answer.status == kNotFound) {
      token_has_worked_ = true;
      return ask_again_after(seconds(5));
    }
    return member_of(answer, "action").is_string() ? kNotice : kUnexpected;
  }

 private:
  std::string token_;
  bool token_has_worked_ = false;
};

/// A wait ends only on a change, so the value is read plainly first, and again after any error. The ETag
/// catches a change between two requests, and the server's timeout tells a quiet wait from a dead connection.
class Gcp final : public Source {
 public:
  std::string_view name() const override { return "GCP"; }

  Request request() const override {
    Request request{"GET", "/computeMetadata/v1/instance/preempted", "Metadata-Flavor", "Google"};
    if (!is_waiting_) return request;
    request.target += "?wait_for_change=true&timeout_sec=" + std::to_string(kWait.count());
    if (!etag_.empty()) request.target += "&last_etag=" + etag_;
    request.timeout += kWait;
    return request;
  }

  Assessment judge(const Reply& answer) override {
    const std::string value = word_in(answer);
    if (value == "TRUE") return kNotice;
    const bool was_waiting = std::exchange(is_waiting_, value == "FALSE");
    if (!is_waiting_) return kUnexpected;
    const bool fits_a_query =
        answer.etag.find_first_not_of("0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_") ==
        std::string::npos;
    etag_ = fits_a_query ? answer.etag : "";
    return was_waiting ? ask_again_after(seconds(1)) : kGoOnAtOnce;
  }

 private:
  static constexpr seconds kWait{10};

  bool is_waiting_ = false;
  std::string etag_;
};

/// A VM also hears of the events of the others in its set, so it must know its own name.
class Azure final : public Source {
 public:
  explicit Azure(std::string host) : vm_(std::move(host)) {}

  std::string_view name() const override { return "Azure"; }

  Request request() const override {
    if (asks_name_)
      return {"GET", "/metadata/instance/compute/name?api-version=2021-02-01&format=text", "Metadata",
              "true"};
    Request request{"GET", "/metadata/scheduledevents?api-version=2020-07-01", "Metadata", "true"};
    if (!has_answered_) request.timeout += std::chrono::minutes(2);  // the first request turns the service on
    return request;
  }

  Assessment judge(const Reply& answer) override {
    if (std::exchange(asks_name_, false)) {
      const std::string vm = word_in(answer);
      knows_name_ = !vm.empty();
      if (knows_name_) vm_ = vm;
      return knows_name_ ? kGoOnAtOnce : Assessment{Assessment::Kind::unexpected};
    }
    asks_name_ = !knows_name_;
    const Json events = member_of(answer, "Events");
    if (!events.is_array()) return kUnexpected;
    has_answered_ = true;
    const bool preempted =
        std::any_of(events.begin(), events.end(), [&](const Json& event) { return preempts_this_vm(event); });
    return preempted ? kNotice : ask_again_after(seconds(1));
  }

 private:
  bool preempts_this_vm(const Json& event) const {
    if (!event.contains("EventType") || !event.contains("Resources") || event["EventType"] != "Preempt")
      return false;
    return std::any_of(event["Resources"].begin(), event["Resources"].end(), [&](const Json& resource) {
      return resource.is_string() &&
             ::strcasecmp(resource.get_ref<const std::string&>().c_str(), vm_.c_str()) == 0;
    });
  }

  std::string vm_;
  bool asks_name_ = true;
  bool knows_name_ = false;
  bool has_answered_ = false;
};

}  // namespace

std::unique_ptr<Source> make_source(Cloud cloud, std::string host) {
  if (cloud == Cloud::aws) return std::make_unique<Aws>();
  if (cloud == Cloud::gcp) return std::make_unique<Gcp>();
  return std::make_unique<Azure>(std::move(host));
}

}  // namespace ratchet::notices
