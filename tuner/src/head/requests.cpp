#include "head/requests.hpp"

#include <stdexcept>

#include "json/tree.hpp"
#include "messages/overloaded.hpp"
#include "store/enum_names.hpp"

namespace ratchet::head {
namespace {

using Json = nlohmann::json;
using Words = std::vector<std::string>;

std::string text_of(const Json& tree) { return json::dump(tree); }

}  // namespace

msg::Request encode(const Request& request) {
  const Overloaded to_json{
      [](const EvictRequest& evict) {
        return Json{{"ask", "evict"}, {"hard", evict.hard}, {"seed", evict.seed}, {"name", evict.name}};
      },
      [](const PresenceRequest& presence) {
        return Json{{"ask", "presence"}, {"worker", presence.worker}, {"pid", presence.pid}};
      },
      [](const CopyRequest& copy) {
        return Json{{"ask", "copy"}, {"name", copy.name}};
      },
      [](const ExecRequest& exec) {
        return Json{{"ask", "exec"}, {"name", exec.name}, {"trial", exec.trial.value_or(-1)}};
      },
      [](const SubmitRequest& submit) {
        return Json{{"ask", "submit"},
                    {"settings", submit.settings},
                    {"secrets", submit.secrets},
                    {"file", submit.file},
                    {"folder", submit.folder},
                    {"fresh", submit.fresh},
                    {"retry_failed", submit.retry_failed},
                    {"flags_on_file", submit.flags.on_file},
                    {"flags_on_assignments", submit.flags.on_assignments}};
      },
      [](const SteerRequest& steer) {
        const core::RequestRecord& record = steer.record;
        return Json{{"ask", "steer"},        {"name", steer.name},      {"kind", store::name_of(record.kind)},
                    {"token", record.token}, {"trials", record.trials}, {"words", record.words},
                    {"count", record.count}};
      },
      [](const WakeRequest& wake) {
        return Json{{"ask", "wake"}, {"name", wake.name}};
      },
      [](const DrainRequest& drain) {
        return Json{{"ask", "drain"}, {"name", drain.worker}};
      },
      [](const CancelRequest& cancel) {
        return Json{{"ask", "cancel"}, {"name", cancel.name}};
      }};
  return {text_of(std::visit(to_json, request))};
}

Request decode(const msg::Request& request) {
  constexpr std::size_t kLongestRequest = 16 << 20;
  if (request.body.size() > kLongestRequest) throw std::length_error("the request is too long");
  constexpr int kDeepest = 2;
  const Json json = Json::parse(request.body, [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    if (depth > kDeepest) throw std::length_error("the request is too deep");
    return true;
  });
  const std::string name = json.value("name", "");
  const Json& ask = json.at("ask");
  if (ask == "evict")
    return EvictRequest{json.at("hard").get<bool>(), json.at("seed").get<std::uint64_t>(), name};
  if (ask == "presence")
    return PresenceRequest{json.at("worker").get<WorkerId>(), json.at("pid").get<std::int64_t>()};
  if (ask == "copy") return CopyRequest{name};
  if (ask == "wake") return WakeRequest{name};
  if (ask == "drain") return DrainRequest{name};
  if (ask == "cancel") return CancelRequest{name};
  if (ask == "steer") {
    const auto kind = store::named<core::RequestRecord::Kind>(json.at("kind").get<std::string>());
    if (kind)
      return SteerRequest{name,
                          {.kind = *kind,
                           .token = json.at("token"),
                           .trials = json.at("trials"),
                           .words = json.at("words"),
                           .count = json.at("count")}};
  }
  if (ask == "exec") {
    const auto trial = json.at("trial").get<std::int64_t>();
    return ExecRequest{name, trial < 0 ? std::nullopt : std::optional(trial)};
  }
  if (ask == "submit")
    return SubmitRequest{json.at("settings"),
                         json.at("secrets"),
                         json.at("file"),
                         json.at("folder"),
                         json.at("fresh"),
                         json.at("retry_failed"),
                         {json.value("flags_on_file", Words()), json.value("flags_on_assignments", Words())}};
  throw std::invalid_argument("the head does not know that request; is it of an older release?");
}

msg::Reply encode(const Reply& reply) {
  Json json{{"error", reply.error},     {"present", reply.present}, {"copy", reply.copy},
            {"attempt", reply.attempt}, {"remarks", reply.remarks}, {"bad_input", reply.bad_input}};
  if (reply.steered) json["steered"] = *reply.steered;
  if (const auto& eviction = reply.eviction) {
    Json trials = Json::array();
    for (const auto& trial : eviction->victim.trials)
      trials.push_back({trial.id, trial.iteration, trial.checkpoint_iteration.value_or(-1)});
    json["eviction"] = {{"worker", eviction->victim.worker},
                        {"trials", trials},
                        {"name", eviction->name},
                        {"host", eviction->host},
                        {"pid", eviction->pid}};
  }
  return {text_of(json)};
}

Reply decode(const msg::Reply& reply) {
  const Json json = Json::parse(reply.body);
  Reply decoded{json.value("error", ""),
                std::nullopt,
                json.value("present", false),
                json.value("copy", ""),
                json.value("attempt", AttemptId{}),
                json.value("remarks", ""),
                json.value("bad_input", false)};
  if (json.contains("steered")) decoded.steered = json.at("steered").get<std::vector<TrialId>>();
  if (!json.contains("eviction")) return decoded;
  const Json& fields = json.at("eviction");
  Eviction& eviction = decoded.eviction.emplace(Eviction{{fields.at("worker").get<WorkerId>(), {}},
                                                         fields.value("name", ""),
                                                         fields.value("host", ""),
                                                         fields.at("pid").get<std::int64_t>()});
  for (const Json& trial : fields.at("trials")) {
    const auto checkpoint = trial.at(2).get<std::int64_t>();
    eviction.victim.trials.push_back({trial.at(0).get<TrialId>(), trial.at(1).get<std::int64_t>(),
                                      checkpoint < 0 ? std::nullopt : std::optional(checkpoint)});
  }
  return decoded;
}

}  // namespace ratchet::head
