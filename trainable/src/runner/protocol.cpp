#include "runner/protocol.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "values/json.hpp"

namespace ratchet::runner {
namespace {

using values::Json;

constexpr std::size_t kMaxMessageBytes = 65'536;

Start start_from(const Json& json) {
  return {{.id = json.at("trial").get<std::int64_t>(),
           .config = values::config_from(json.at("config")),
           .seed = json.at("seed").get<std::uint64_t>(),
           .cpus = static_cast<int>(std::clamp(std::ceil(json.value("cpus", 1.0)), 1.0, 1e6)),
           .iteration = json.value("iteration", std::int64_t{0}),
           .work_dir = json.value("work_dir", ""),
           .restore = json.value("restore", "")}};
}

Run run_from(const Json& json) {
  Run run{.until = json.at("until").get<std::int64_t>(), .seconds = json.value("seconds", Run::kInfinity)};
  for (const Json& bound : json.value("bounds", Json::array())) {
    run.bounds.push_back({.metric = bound.at("metric").get<std::string>(),
                          .at_most = bound.value("at_most", -Run::kInfinity),
                          .at_least = bound.value("at_least", Run::kInfinity)});
  }
  return run;
}

using Flag = std::pair<std::string_view, bool>;

/// Ends an event's line. A flag that is not set is left out.
std::string end_event(json::Writer& out, std::initializer_list<Flag> flags) {
  for (const auto& [name, is_set] : flags) {
    if (is_set) member(out, name, true);
  }
  out.end_object();
  return out.take() + '\n';
}

}  // namespace

bool Run::ends_at(std::int64_t iteration, double spent, const Metrics& metrics) const {
  if (iteration >= until || spent >= seconds || metrics.find("done").value_or(0) != 0) return true;
  return std::any_of(bounds.begin(), bounds.end(), [&](const Bound& bound) {
    const auto value = metrics.find(bound.metric);
    return value && std::isfinite(*value) && (*value <= bound.at_most || *value >= bound.at_least);
  });
}

Order parse_order(std::string_view line) {
  try {
    const Json json = Json::parse(line);
    const auto& name = json.at("order").get_ref<const std::string&>();
    if (name == "start") return start_from(json);
    if (name == "run") return run_from(json);
    if (name == "halt") return Halt{};
    if (name == "save") return Save{json.at("dir").get<std::string>()};
    if (name == "end") return End{};
    throw std::invalid_argument("unknown order `" + name + "`; rebuild this program with a newer Ratchet");
  } catch (const Json::exception& error) {
    throw std::invalid_argument(std::string("unreadable order: ") + error.what());
  } catch (const ConfigError& error) {
    throw std::invalid_argument(error.what());
  }
}

std::string event::hello(bool saves) {
  return json::object("event", "hello", "protocol", 1, "saves", saves) + '\n';
}

void event::append_result(std::string& out, const Metrics& metrics, double seconds) {
  const std::size_t begin = out.size();
  json::Writer line(std::move(out));
  line.begin_object();
  member(line, "event", "result");
  values::write_metrics(line.key("metrics"), metrics);
  member(line, "seconds", seconds);
  out = end_event(line, {});
  if (out.size() - begin > kMaxLineBytes) {
    throw std::invalid_argument("the result is over the limit of 4 MiB; shorten the names of its metrics");
  }
}

std::string event::idle(bool notice, bool unfinished) {
  json::Writer out;
  out.begin_object();
  member(out, "event", "idle");
  return end_event(out, {{"notice", notice}, {"unfinished", unfinished}});
}

std::string event::ended(bool reusable) {
  return json::object("event", "ended", "reusable", reusable) + '\n';
}

std::string event::error(std::string_view hook, std::string_view message, bool notice, bool infeasible) {
  json::Writer out;
  out.begin_object();
  members(out, "event", "error", "hook", hook, "message", message.substr(0, kMaxMessageBytes));
  return end_event(out, {{"notice", notice}, {"infeasible", infeasible}});
}

}  // namespace ratchet::runner
