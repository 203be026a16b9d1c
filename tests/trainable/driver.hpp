#pragma once

#include <nlohmann/json.hpp>

#include "support/catch.hpp"
#include "trainable/process.hpp"

namespace ratchet::test {

using Json = nlohmann::json;

/// Plays the worker's part of the runner protocol.
class Driver : public Process {
 public:
  explicit Driver(const Command& command) : Process(command), hello(next()) {}

  Json next() { return Json::parse(read_line()); }
  void send(const std::string& order, Json fields = Json::object()) const {
    fields["order"] = order;
    send_line(fields.dump());
  }
  Json ask(const std::string& order, const Json& fields = Json::object()) {
    send(order, fields);
    return next();
  }

  /// Returns the answer, which is `ready` or `error`.
  Json try_start(const Json& config, const Json& changes = Json::object()) {
    Json fields{{"trial", 7}, {"config", config}, {"seed", 42}, {"cpus", 1}, {"iteration", 0}};
    fields["work_dir"] = folder / "work";
    fields.update(changes);
    return ask("start", fields);
  }
  void start(const Json& config = Json::object(), const Json& changes = Json::object()) {
    REQUIRE(try_start(config, changes) == Json{{"event", "ready"}});
  }

  /// Reads the metrics of each result until the run ends, with the event that is left in `last`.
  std::vector<Json> results() {
    std::vector<Json> metrics;
    for (last = next(); last["event"] == "result"; last = next()) metrics.push_back(last["metrics"]);
    return metrics;
  }
  std::vector<Json> run(int until, Json fields = Json::object()) {
    fields["until"] = until;
    send("run", fields);
    return results();
  }

  void save(const std::string& dir) { REQUIRE(ask("save", {{"dir", dir}}) == Json{{"event", "saved"}}); }

  Folder folder;
  Json hello;
  Json last;
};

}  // namespace ratchet::test
