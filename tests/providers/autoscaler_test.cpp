#include "logic/autoscaler.hpp"

#include <array>
#include <random>

#include "support/catch.hpp"

namespace {

using namespace ratchet;
using logic::Autoscaler;
using Kind = Autoscaler::Order::Kind;
using State = Instance::State;

/// An engine that answers each order before the next tick. Instances are called 1, 2 and so on.
struct Stage {
  explicit Stage(Autoscaler::Policy policy) : scaler(policy, [this] { return std::to_string(++named); }) {}

  void answer(const Autoscaler::Order& order) {
    if (order.kind == Kind::retire) return static_cast<void>(workers.erase(order.name));
    if (order.kind == Kind::start) instances[order.name] = {order.name};  // even if it then fails
    if (refused == order.kind) return scaler.on_failed(order, "no quota");
    if (order.kind == Kind::start) return scaler.on_started(order.name);
    if (order.kind == Kind::stop) {
      instances.erase(order.name);
      workers.erase(order.name);
      return scaler.on_stopped(order.name);
    }
    std::vector<Instance> listed;
    for (const auto& [name, instance] : instances) listed.push_back(instance);
    scaler.on_listed(listed);
  }

  /// The orders of that time, but for lists.
  std::string pass(Seconds seconds) {
    constexpr std::array kVerbs = {"list ", "start ", "retire ", "stop "};
    std::string said;
    for (const Seconds until = now + seconds; now < until; now += 0.25) {
      for (const Autoscaler::Order& order : scaler.decide(now, needs, workers)) {
        if (order.kind != Kind::list)
          said += kVerbs.at(static_cast<std::size_t>(order.kind)) + order.name + ';';
        answer(order);
      }
    }
    return said;
  }

  void join(const std::string& name, bool busy) {
    instances.at(name).state = State::running;
    workers[name] = {busy, false, {2 * kWhole, 0}};
  }

  int named = 0;
  Seconds now = 0;
  Autoscaler scaler;
  std::vector<Autoscaler::Need> needs;
  Autoscaler::Workers workers;
  std::map<std::string, Instance> instances;
  std::optional<Kind> refused;
};

TEST_CASE("workers are counted by what one holds") {
  Stage stage({.max_workers = 4, .offer = {8 * kWhole, 2 * kWhole, true}});
  stage.needs = {{.trials = 1, .cpus = 9 * kWhole}, {.trials = 1, .spot = false}, {.trials = 1, .nodes = 5}};
  CHECK(stage.pass(5).empty());
  CHECK(stage.scaler.problem() == "max_workers is 4");
  stage.needs = {{.trials = 5, .gpus = 400}};
  CHECK(stage.pass(5) == "start 1;start 2;");
  stage.needs = {{.trials = 1, .nodes = 3}};
  CHECK(stage.pass(5) == "start 3;");
}

TEST_CASE("the first worker shows the size, and pending ones are cancelled") {
  Stage stage({.max_workers = 20});
  stage.needs = {{.trials = 6}};
  CHECK(stage.pass(5) == "start 1;start 2;start 3;start 4;start 5;");
  stage.join("5", true);
  stage.needs = {{.trials = 4}};
  CHECK(stage.pass(2).empty());
  CHECK(stage.pass(2) == "stop 1;stop 2;");
}

TEST_CASE("a notice brings a replacement at once, and an idle worker is retired before it is stopped") {
  Stage stage({.max_workers = 2, .idle_timeout = 60});
  stage.needs = {{.trials = 1}};
  CHECK(stage.pass(1) == "start 1;");
  stage.needs.clear();
  stage.join("1", true);
  CHECK(stage.pass(100).empty());
  stage.workers["1"].leaving = true;
  CHECK(stage.pass(0.25) == "start 2;");
  stage.needs = {{.trials = 1}};  // handed back, but its slot is not free yet
  CHECK(stage.pass(1).empty());
  stage.needs.clear();
  stage.workers.clear();
  stage.join("2", false);
  CHECK(stage.pass(59) == "stop 1;");
  CHECK(stage.pass(2) == "retire 2;stop 2;");
}

TEST_CASE("failures back off, and give the engine's reason") {
  Stage stage({.min_workers = 1});
  stage.refused = Kind::start;
  stage.pass(100);
  CHECK(stage.named == 7);  // after 0, 1, 3, 7, 15, 31 and 63 s
  CHECK(stage.scaler.problem() == "cannot start a worker: no quota");
  stage.refused.reset();
  CHECK(stage.pass(30) == "start 8;");
  stage.instances["8"] = {"8", State::ended, "no such module"};
  CHECK(stage.pass(100) == "stop 8;");
  CHECK(stage.scaler.problem() == "8 ended before its worker joined: no such module");
}

TEST_CASE("an earlier head's instances are adopted, and one that stays silent is replaced") {
  Stage stage({.min_workers = 2, .max_workers = 4});
  stage.instances = {{"a", {"a", State::running}}, {"b", {"b", State::running}}};
  stage.refused = Kind::list;
  CHECK(stage.pass(2).empty());
  stage.refused.reset();
  CHECK(stage.pass(10).empty());
  stage.join("a", true);
  CHECK(stage.pass(Autoscaler::kReturnTimeout) == "start 1;stop b;");
}

TEST_CASE("whatever happens, the pool is bounded and nothing is left") {
  for (unsigned seed = 0; seed < 100; ++seed) {
    CAPTURE(seed);
    std::mt19937 dice(seed);
    Stage stage({.max_workers = 3, .idle_timeout = 5});
    for (int turn = 0; turn < 200; ++turn) {
      if (dice() % 8 == 0) stage.needs = {{.trials = static_cast<std::int64_t>(dice() % 12)}};
      if (dice() % 8 == 0) stage.refused = static_cast<Kind>(dice() % 8);
      for (auto& [name, instance] : stage.instances) {
        const auto roll = dice() % 20;
        if (roll < 6 && instance.state != State::ended) stage.join(name, roll < 4);
        if (roll == 6 || roll == 7) stage.workers.erase(name);
        if (roll == 7) instance.state = State::ended;
      }
      stage.pass(1);
      REQUIRE(stage.instances.size() <= 6);  // as many again may be on their way out
    }
    stage.needs.clear();
    stage.refused.reset();
    for (auto& [name, worker] : stage.workers) worker.busy = false;
    stage.pass(Autoscaler::kJoinTimeout + 60);
    REQUIRE(stage.instances.empty());
    REQUIRE(stage.scaler.names().empty());
  }
}

}  // namespace
