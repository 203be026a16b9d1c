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
struct ScalerFixture {
  explicit ScalerFixture(Autoscaler::Policy policy)
      : scaler(std::move(policy), [this] { return std::to_string(++named); }) {}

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
    workers[name] = {busy, false, {Resources::of_machine(2 * kWhole)}};
  }

  int named = 0;
  Seconds now = 0;
  Autoscaler scaler;
  std::vector<Need> needs;
  Autoscaler::Workers workers;
  std::map<std::string, Instance> instances;
  std::optional<Kind> refused;
};

TEST_CASE("workers are counted by what one holds") {
  ScalerFixture fixture({.max_workers = 4, .offer = {Resources::of_machine(8 * kWhole, {"0", "1"}), true}});
  fixture.needs = {{1, {Resources::of_trial(9 * kWhole)}}, {1, {.spot = false}}, {1, {.nodes = 5}}};
  CHECK(fixture.pass(5).empty());
  CHECK(fixture.scaler.problem() == "max_workers is 4");
  fixture.needs = {{5, {Resources::of_trial(kWhole, 400)}}};
  CHECK(fixture.pass(5) == "start 1;start 2;");
  fixture.needs = {{1, {.nodes = 3}}};
  CHECK(fixture.pass(5) == "start 3;");
}

TEST_CASE("the first worker shows the size, and pending ones are cancelled") {
  ScalerFixture fixture({.max_workers = 20});
  fixture.needs = {{.trials = 6}};
  CHECK(fixture.pass(5) == "start 1;start 2;start 3;start 4;start 5;");
  fixture.join("5", true);
  fixture.needs = {{.trials = 4}};
  CHECK(fixture.pass(2).empty());
  CHECK(fixture.pass(2) == "stop 1;stop 2;");
}

TEST_CASE("a notice brings a replacement at once, and an idle worker is retired before it is stopped") {
  ScalerFixture fixture({.max_workers = 2, .idle_timeout = 60});
  fixture.needs = {{.trials = 1}};
  CHECK(fixture.pass(1) == "start 1;");
  fixture.needs.clear();
  fixture.join("1", true);
  CHECK(fixture.pass(100).empty());
  fixture.workers["1"].leaving = true;
  CHECK(fixture.pass(0.25) == "start 2;");
  fixture.needs = {{.trials = 1}};  // handed back, but its slot is not free yet
  CHECK(fixture.pass(1).empty());
  fixture.needs.clear();
  fixture.workers.clear();
  fixture.join("2", false);
  CHECK(fixture.pass(59) == "stop 1;");
  CHECK(fixture.pass(2) == "retire 2;stop 2;");
}

TEST_CASE("failures back off, and give the engine's reason") {
  ScalerFixture fixture({.min_workers = 1});
  fixture.refused = Kind::start;
  fixture.pass(100);
  CHECK(fixture.named == 7);  // after 0, 1, 3, 7, 15, 31 and 63 s
  CHECK(fixture.scaler.problem() == "cannot start a worker: no quota");
  fixture.refused.reset();
  CHECK(fixture.pass(30) == "start 8;");
  fixture.instances["8"] = {"8", State::ended, "no such module"};
  CHECK(fixture.pass(100) == "stop 8;");
  CHECK(fixture.scaler.problem() == "8 ended before its worker joined: no such module");
}

TEST_CASE("an earlier head's instances are adopted, and one that stays silent is replaced") {
  ScalerFixture fixture({.min_workers = 2, .max_workers = 4});
  fixture.instances = {{"a", {"a", State::running}}, {"b", {"b", State::running}}};
  fixture.refused = Kind::list;
  CHECK(fixture.pass(2).empty());
  fixture.refused.reset();
  CHECK(fixture.pass(10).empty());
  fixture.join("a", true);
  CHECK(fixture.pass(Autoscaler::kReturnTimeout) == "start 1;stop b;");
}

TEST_CASE("whatever happens, the pool is bounded and nothing is left") {
  for (unsigned seed = 0; seed < 100; ++seed) {
    CAPTURE(seed);
    std::mt19937 dice(seed);
    ScalerFixture fixture({.max_workers = 3, .idle_timeout = 5});
    for (int turn = 0; turn < 200; ++turn) {
      if (dice() % 8 == 0) fixture.needs = {{.trials = static_cast<std::int64_t>(dice() % 12)}};
      if (dice() % 8 == 0) fixture.refused = static_cast<Kind>(dice() % 8);
      for (auto& [name, instance] : fixture.instances) {
        const auto roll = dice() % 20;
        if (roll < 6 && instance.state != State::ended) fixture.join(name, roll < 4);
        if (roll == 6 || roll == 7) fixture.workers.erase(name);
        if (roll == 7) instance.state = State::ended;
      }
      fixture.pass(1);
      REQUIRE(fixture.instances.size() <= 6);  // as many again may be on their way out
    }
    fixture.needs.clear();
    fixture.refused.reset();
    for (auto& [name, worker] : fixture.workers) worker.busy = false;
    fixture.pass(Autoscaler::kJoinTimeout + 60);
    REQUIRE(fixture.instances.empty());
    REQUIRE(fixture.scaler.names().empty());
  }
}

}  // namespace
