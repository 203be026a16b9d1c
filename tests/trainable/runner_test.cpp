// The runner's contract, which every language's `serve` keeps.

#include <csignal>

#include "trainable/driver.hpp"

namespace ratchet::test {
namespace {

Command python_probe() {
  return {"env", std::string("PYTHONPATH=") + PYTHON_MODULE_DIR, "python3", "-B", PYTHON_PROBE};
}

/// Makes the test case run once for each language.
Command probe(const Command& arguments = {}) {
  Command command = GENERATE(true, false) ? Command{PROBE} : python_probe();
  UNSCOPED_INFO(command.back());
  command.insert(command.end(), arguments.begin(), arguments.end());
  return command;
}

Json idle(Json flags = Json::object()) {
  flags["event"] = "idle";
  return flags;
}

TEST_CASE("a runner steps to the end of each run and knows its trial") {
  Driver runner(probe());
  CHECK(runner.hello == Json{{"event", "hello"}, {"protocol", 1}, {"saves", true}});
  runner.start({{"does", "scratch"}}, {{"seed", UINT64_MAX}, {"cpus", 1.5}, {"unknown", 1}});
  CHECK(std::filesystem::exists(runner.folder / "work/note"));
  CHECK(runner.run(2).size() == 2);
  CHECK(runner.run(2).empty());
  const Json third{{"count", 3}, {"before", 2}, {"trial", 7}, {"seed", 615}, {"cpus", 2}, {"done", 0}};
  CHECK(runner.run(3) == std::vector{third});
  CHECK(runner.last == idle());
}

TEST_CASE("a checkpoint carries a trial to another runner") {
  const Command command = probe();
  Driver first(command);
  first.start();
  first.run(5);
  first.save(first.folder.make("5"));

  Driver second(command);
  second.start(Json::object(), {{"iteration", 5}, {"restore", first.folder / "5"}});
  CHECK(second.run(8) == first.run(8));
}

TEST_CASE("a reused runner has a fresh trainable") {
  Driver runner(probe());
  runner.start();
  const auto results = runner.run(3);
  CHECK(runner.ask("end") == Json{{"event", "ended"}, {"reusable", true}});
  runner.start();
  CHECK(runner.run(3) == results);
}

TEST_CASE("a reused runner starts each trial in its first folder, with its first environment") {
  Driver runner(probe());
  for (int trial = 0; trial < 2; ++trial) {
    runner.start({{"does", "wander"}});
    CHECK(runner.run(2) == std::vector{Json{{"was_home", 1}}, Json{{"was_home", 0}}});
    runner.ask("end");
  }
}

TEST_CASE("a run ends at a bound, at done and when its time is spent") {
  Driver runner(probe());
  runner.start({{"done_at", 9}});
  const auto bound = [](const char* side, int value) {
    return Json{{"bounds", {{{"metric", "absent"}, {"at_most", 1}}, {{"metric", "count"}, {side, value}}}}};
  };
  CHECK(runner.run(100, bound("at_least", 3)).size() == 3);
  CHECK(runner.run(100, bound("at_most", 4)).size() == 1);
  CHECK(runner.run(100, {{"seconds", 0}}).size() == 1);
  CHECK(runner.run(100).back()["count"] == 9);
}

TEST_CASE("metrics that are not finite travel as text and meet no bound") {
  Driver runner(probe());
  runner.start({{"does", "odd"}});
  const auto results = runner.run(2, {{"bounds", {{{"metric", "b"}, {"at_least", 0}}}}});
  REQUIRE(results.size() == 2);
  CHECK(results[0] == Json{{"a", "nan"}, {"b", "inf"}, {"c", "-inf"}, {"\"é\n", 0.1}});
}

TEST_CASE("every result and a line of the log arrive while the next step hangs") {
  Driver runner(probe());
  const int steps = GENERATE(1, 3000);
  runner.start({{"does", "hang"}, {"after", steps}});
  runner.send("run", {{"until", 2 * steps}});
  int in_order = 0;
  while (in_order < steps && runner.next()["metrics"]["before"] == in_order) ++in_order;
  REQUIRE(in_order == steps);
  CHECK_NOTHROW(runner.await_output("hanging\n"));
}

TEST_CASE("every result of a burst comes before its idle or its error") {
  Driver runner(probe());
  runner.start({{"fails_in", "step"}, {"after", 4000}});
  CHECK(runner.run(2000).size() == 2000);
  CHECK(runner.last == idle());
  CHECK(runner.run(9000).size() == 2000);
  CHECK(runner.last["hook"] == "step");
}

TEST_CASE("a halt ends its own run and no other") {
  Driver runner(probe());
  runner.start();
  runner.send("halt");
  CHECK(runner.run(2).size() == 2);

  runner.send_line(R"({"order": "run", "until": 9})"
                   "\n"
                   R"({"order": "halt"})");
  CHECK(runner.results().empty());

  CHECK(runner.ask("run", {{"until", INT64_MAX}})["event"] == "result");
  runner.send("halt");
  const int reached = 3 + static_cast<int>(runner.results().size());
  CHECK(runner.last == idle());
  CHECK(runner.run(reached + 2).size() == 2);
}

TEST_CASE("a long step yields to a halt and goes on at the same iteration") {
  Driver runner(probe());
  runner.start({{"does", "yield"}});
  runner.send("run", {{"until", 1}});
  runner.await_output("waiting\n");
  runner.send("halt");
  CHECK(runner.results().empty());
  CHECK(runner.last == idle({{"unfinished", true}}));
  runner.save(runner.folder.make("0"));
  CHECK(runner.run(1).at(0)["before"] == 0);
}

TEST_CASE("a long step yields to a notice") {
  Driver runner(probe());
  runner.start({{"does", "yield"}});
  runner.send("run", {{"until", 1}});
  runner.await_output("waiting\n");
  runner.signal(SIGTERM);
  CHECK(runner.next() == idle({{"unfinished", true}, {"notice", true}}));
}

TEST_CASE("after a notice a runner finishes its step, saves and steps no more") {
  Driver runner(probe());
  runner.start({{"does", "signal"}, {"signal", GENERATE(SIGINT, SIGTERM)}});
  CHECK(runner.run(9).size() == 1);
  CHECK(runner.last == idle({{"notice", true}}));
  runner.save(runner.folder.make("1"));
  CHECK(runner.run(9).empty());
  CHECK(runner.ask("end")["reusable"] == false);
}

TEST_CASE("a hook that throws is named and the runner exits") {
  Driver runner(probe());
  const std::string hook = GENERATE("setup", "load", "step", "save");
  const std::string dir = runner.folder.make("checkpoint");
  runner.folder.write("checkpoint/count", "0");
  Json event = runner.try_start({{"fails_in", hook}}, {{"restore", dir}});
  if (hook == "step") event = runner.ask("run", {{"until", 1}});
  if (hook == "save") event = runner.ask("save", {{"dir", dir}});
  CHECK(event["hook"] == hook);
  CHECK_THAT(event["message"], Says("broken " + hook));
  CHECK(event.size() == 3);
  CHECK(runner.wait() == 1);
}

TEST_CASE("an error says whether the config is hopeless and whether a notice came") {
  const Command command = probe();
  CHECK(Driver(command).try_start({{"fails_in", "setup"}, {"does", "infeasible"}})["infeasible"] == true);
  CHECK(Driver(command).try_start({{"fails_in", "setup"}, {"does", "signal"}})["notice"] == true);
}

TEST_CASE("a result that cannot be recorded is refused with the reason") {
  Driver runner(probe());
  const auto [config, reason] = GENERATE(table<Json, std::string>({
      {Json{{"name", "training_iteration"}}, "`training_iteration`"},
      {Json{{"name", "timestamp"}}, "`timestamp`"},
      {Json{{"metrics", 10'001}}, "10,000"},
  }));
  runner.start(config);
  CHECK(runner.run(1).empty());
  CHECK_THAT(runner.last["message"], Says(reason));
}

TEST_CASE("an order that makes no sense is an error") {
  Driver runner(probe());
  runner.send_line(GENERATE("garbage", "[]", R"({"order": "dance"})", R"({"order": "run", "until": 1})"));
  CHECK(runner.next()["hook"] == "protocol");
  CHECK(runner.wait() == 1);
}

TEST_CASE("a trainable without save says so and goes on") {
  Driver runner(probe({"forgetful"}));
  runner.start();
  CHECK(runner.ask("save", {{"dir", runner.folder.make("0")}}) == Json{{"event", "cannot_save"}});
  CHECK(runner.run(1).size() == 1);
}

TEST_CASE("save without load fails at the first save") {
  Driver runner(probe({"saves-only"}));
  runner.start();
  CHECK_THAT(runner.ask("save", {{"dir", runner.folder.make("0")}})["message"], Says("no load()"));
}

TEST_CASE("a plain function is one step") {
  Driver runner(probe({"function"}));
  CHECK(runner.hello["saves"] == false);
  runner.start({{"x", 3}});
  CHECK(runner.run(9) == std::vector{Json{{"square", 9}, {"done", 1}}});
}

TEST_CASE("No orphans: a grandchild bars reuse and dies when the socket closes") {
  Driver runner(probe());
  runner.start({{"does", "orphan"}});
  CHECK(runner.ask("end")["reusable"] == false);
  runner.close_socket();
  CHECK(runner.wait() == 128 + SIGKILL);
  CHECK(runner.all_output().empty());  // the grandchild shares the output
}

TEST_CASE("a child process does not hold the socket open") {
  Driver runner(probe());
  runner.start({{"does", "orphan"}});
  runner.signal(SIGKILL);
  CHECK(runner.socket_closes());
}

TEST_CASE("SIGTERM still ends a forked child") {
  Driver runner(probe());
  runner.start({{"does", "fork"}});
  CHECK(runner.run(1).at(0)["child_signal"] == SIGTERM);
  CHECK(runner.last == idle());
  CHECK(runner.ask("end")["reusable"] == true);
}

TEST_CASE("Python names what is not a number") {
  const auto complaint = [](const Json& returned) -> std::string {
    Driver runner(python_probe());
    runner.start({{"does", "return"}, {"value", returned}});
    return runner.ask("run", {{"until", 1}})["message"];
  };
  CHECK_THAT(complaint(nullptr), Says("must be a dict of metrics"));
  CHECK_THAT(complaint({{"loss", "0.5"}}), Says("`loss` must be one number"));
  CHECK_THAT(complaint({{"loss", {1, 2}}}), Says("`loss` must be one number"));
}

TEST_CASE("by hand a trial prints its results") {
  const Folder folder;
  folder.make("12");
  folder.write("12/count", "12");
  const std::string config = folder.write("config.json", "\xEF\xBB\xBF{\"done_at\": 14}\r\n");
  Process process(probe({"--config", config, "--restore", folder / "12", "--seed=5", "--steps", "9"}),
                  Process::Started::kByHand);
  const std::string output = process.all_output();
  const Json last = Json::parse(output.substr(output.find('\n')));
  CHECK(last["training_iteration"] == 14);
  CHECK(last["count"] == 14);
  CHECK(last["seed"] == 5);
  CHECK(process.wait() == 0);
}

TEST_CASE("by hand bad arguments are explained") {
  const Folder folder;
  const std::string good = folder.write("good.json", "{}");
  const std::vector<std::pair<Command, std::string>> cases{
      {{}, "--config"},
      {{"--config", folder / "absent.json"}, "No such file"},
      {{"--config", folder.write("cut.json", "{\"lr\":")}, "cut.json"},
      {{"--config", folder.write("list.json", "[1]")}, "must be a JSON object"},
      {{"--config", good, "--steps", "many"}, "many"},
      {{"--config", good, "--restore", folder / "absent"}, "is not a folder"}};
  const Command program = probe();
  for (auto [command, reason] : cases) {
    command.insert(command.begin(), program.begin(), program.end());
    Process process(command, Process::Started::kByHand);
    CHECK_THAT(process.all_output(), Says(reason));
    CHECK(process.wait() == 2);
  }
}

}  // namespace
}  // namespace ratchet::test
