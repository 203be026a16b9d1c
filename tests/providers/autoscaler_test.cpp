#include "scaling/autoscaler.hpp"

#include <array>
#include <random>
#include <set>

#include "support/catch.hpp"

namespace {

using namespace ratchet;
using namespace ratchet::scaling;
using Kind = Order::Kind;
using State = Instance::State;

Autoscaler::Policy one_type(std::int64_t most, std::int64_t least = 0, Seconds idle_timeout = 300) {
  return {.catalogue = {{WorkerType()}, least, most}, .idle_timeout = idle_timeout};
}

/// The steady type comes first, so that only the price can put it last.
Autoscaler::Policy mixed(std::int64_t most, Seconds spot_wait = 600) {
  const Resources small = Resources::of_machine(kWhole);
  return {.catalogue = {{{"steady", small, false, 1},
                         {"large", Resources::of_machine(4 * kWhole), true, 0.9},
                         {"spot", small, true, 0.3, {"a", "b"}}},
                        0,
                        most},
          .spot_wait = spot_wait};
}

/// An engine that answers each order before the next tick. Instances are called 1, 2 and so on.
struct ScalerFixture {
  explicit ScalerFixture(Autoscaler::Policy policy, Rentals earlier = {})
      : scaler(
            std::move(policy), [this] { return std::to_string(++named); }, std::move(earlier)) {}

  void answer(const Order& order) {
    Roster& roster = scaler.roster();
    if (order.kind == Kind::retire) return static_cast<void>(workers.erase(order.name));
    if (order.kind == Kind::drain) return static_cast<void>(workers.at(order.name).is_closed = true);
    if (order.kind == Kind::start) {
      asked.push_back(order.source.type + order.source.zone);
      if (full.contains(asked.back())) return roster.on_failed(order, "it is full", false);
      instances[order.name] = {order.name};  // even if it then fails
      sources[order.name] = order.source;
    }
    if (refused == order.kind) return roster.on_failed(order, "no quota", true);
    if (order.kind == Kind::start) return roster.on_started(order.name);
    if (order.kind == Kind::stop) {
      instances.erase(order.name);
      workers.erase(order.name);
      return roster.on_stopped(order.name);
    }
    std::vector<Instance> listed;
    for (const auto& [name, instance] : instances) listed.push_back(instance);
    roster.on_listed(listed);
  }

  /// The orders of that time, but for lists.
  std::string pass(Seconds seconds) {
    constexpr std::array kVerbs = {"list ", "start ", "stop ", "drain ", "retire "};
    std::string said;
    for (const Seconds until = now + seconds; now < until; now += 0.25) {
      for (const Order& order : scaler.decide(now, needs, workers)) {
        if (order.kind != Kind::list)
          said += kVerbs.at(static_cast<std::size_t>(order.kind)) + order.name + ';';
        answer(order);
      }
      for (const Charge& charge : scaler.roster().take_charges(now)) money += charge.amount;
    }
    return said;
  }

  void join(const std::string& name, bool busy, Urgency urgency = Urgency::none) {
    instances.at(name).state = State::running;
    const WorkerType& type = *scaler.catalogue().find(sources[name].type);
    workers[name] = {.source = sources[name],
                     .resources = type.name.empty() ? Resources::of_machine(2 * kWhole) : type.resources,
                     .busy = busy,
                     .work = std::vector<Need>(busy ? 1 : 0, {1, {}, urgency})};
  }

  /// The type and zone of each instance.
  std::string fleet() {
    std::string text;
    for (const auto& [name, instance] : instances) text += sources[name].type + sources[name].zone + ';';
    return text;
  }

  int named = 0;
  Seconds now = 0;
  Autoscaler scaler;
  std::vector<Need> needs;
  Workers workers;
  std::map<std::string, Instance> instances;
  std::map<std::string, Source> sources;
  std::optional<Kind> refused;
  std::set<std::string> full;  ///< types with their zones, as in `asked`
  std::vector<std::string> asked;
  double money = 0;
};

TEST_CASE("workers are counted by what one holds") {
  ScalerFixture fixture({{{{"", Resources::of_machine(8 * kWhole, {"0", "1"}), true}}, 0, 4}});
  fixture.needs = {{1, {Resources::of_trial(9 * kWhole)}}, {1, {.spot = false}}, {1, {.nodes = 5}}};
  CHECK(fixture.pass(5).empty());
  CHECK(fixture.scaler.catalogue().misfit({.nodes = 5}) ==
        "it takes 5 workers at once, and max_workers allows fewer");
  fixture.needs = {{5, {Resources::of_trial(kWhole, 400)}}};
  CHECK(fixture.pass(5) == "start 1;start 2;");
  fixture.needs = {{1, {.nodes = 3}}};
  CHECK(fixture.pass(5) == "start 3;");
}

TEST_CASE("the first worker shows the size, and pending ones are cancelled") {
  ScalerFixture fixture(one_type(20));
  fixture.needs = {{.trials = 6}};
  CHECK(fixture.pass(5) == "start 1;start 2;start 3;start 4;start 5;");
  fixture.join("5", true);
  fixture.needs = {{.trials = 4}};
  CHECK(fixture.pass(2).empty());
  CHECK(fixture.pass(2) == "stop 3;stop 4;");
}

TEST_CASE("a notice brings a replacement at once, and an idle worker is retired before it is stopped") {
  ScalerFixture fixture(one_type(2, 0, 60));
  fixture.needs = {{.trials = 1}};
  CHECK(fixture.pass(1) == "start 1;");
  fixture.needs.clear();
  fixture.join("1", true);
  CHECK(fixture.pass(100).empty());
  fixture.workers["1"].has_notice = true;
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
  ScalerFixture fixture(one_type(1, 1));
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
  ScalerFixture fixture(one_type(4, 2));
  fixture.instances = {{"a", {"a", State::running}}, {"b", {"b", State::running}}};
  fixture.refused = Kind::list;
  CHECK(fixture.pass(2).empty());
  fixture.refused.reset();
  CHECK(fixture.pass(10).empty());
  fixture.join("a", true);
  CHECK(fixture.pass(Roster::kReturnTimeout) == "start 1;stop b;");
}

TEST_CASE("the cheapest type that fits is tried first, and a refusal moves on at once") {
  ScalerFixture fixture(mixed(4));
  fixture.full = {"spota", "spotb"};
  fixture.needs = {{.trials = 1}};
  fixture.pass(1);
  CHECK(fixture.asked == std::vector<std::string>{"spota", "spotb", "large"});

  ScalerFixture other(mixed(4));
  other.needs = {{1, {Resources::of_trial(2 * kWhole)}}, {1, {.spot = false}}};
  other.pass(1);
  CHECK(other.fleet() == "steady;large;");
}

TEST_CASE("steady workers come after spot_wait, or when a deadline needs them") {
  struct Case {
    Seconds spot_wait;
    Urgency urgency;
    Seconds waits;
  };
  for (const Case one : {Case{100, Urgency::none, 100}, Case{kForever, Urgency::none, kForever},
                         Case{kForever, Urgency::behind, 0}, Case{100, Urgency::ahead, kForever}}) {
    CAPTURE(one.spot_wait, one.urgency);
    ScalerFixture fixture(mixed(4, one.spot_wait));
    fixture.full = {"spota", "spotb", "large"};
    fixture.needs = {{1, {}, one.urgency}};
    fixture.pass(std::min(one.waits, 2000.0));
    CHECK(fixture.fleet().empty());
    fixture.pass(3);
    CHECK(fixture.fleet() == (one.waits < kForever ? "steady;" : ""));
  }
}

TEST_CASE("a steady worker goes when a spot one has joined, unless there is no time for that") {
  for (const Urgency urgency : {Urgency::none, Urgency::critical}) {
    ScalerFixture fixture(mixed(4, 0));
    fixture.full = {"spota", "spotb", "large"};
    fixture.needs = {{1, {}, urgency}};
    fixture.pass(3);
    const std::string steady = fixture.instances.begin()->first;
    fixture.join(steady, true, urgency);
    fixture.needs.clear();
    CHECK(fixture.pass(1000).find("drain") == std::string::npos);
    fixture.full = {"spota", "large"};
    CHECK(fixture.pass(70).find("drain") == std::string::npos);
    if (urgency == Urgency::critical) {
      CHECK(fixture.fleet() == "steady;");
      continue;
    }
    REQUIRE(fixture.instances.size() == 2);
    for (const auto& [name, instance] : fixture.instances) fixture.join(name, name == steady);
    CHECK(fixture.pass(1) == "drain " + steady + ';');
    fixture.workers.at(steady).busy = false;
    fixture.pass(1);
    CHECK(fixture.fleet() == "spotb;");
  }
}

TEST_CASE("a long wait in an engine's queue counts as a refusal, and costs nothing") {
  ScalerFixture fixture(mixed(1));
  fixture.needs = {{.trials = 1}};
  fixture.pass(0.5);
  fixture.instances.at("1").is_queued = true;
  CHECK(fixture.pass(12) == "stop 1;start 2;");
  CHECK(fixture.fleet() == "spotb;");
  CHECK(fixture.money < 0.3 * 4 / kHour);
}

TEST_CASE("spot machines that only queue keep no steady one away for long") {
  ScalerFixture fixture(mixed(1, 5));
  fixture.full = {"large"};
  Seconds worked = 0;
  for (int second = 0; second < 3000; ++second) {
    for (auto& [name, instance] : fixture.instances) {
      instance.is_queued = fixture.sources[name].type == "spot";
      if (!instance.is_queued && !fixture.workers.contains(name)) fixture.join(name, true);
    }
    for (auto& [name, worker] : fixture.workers) worker.busy = !worker.is_closed;
    fixture.needs = {{.trials = fixture.workers.empty() ? 1 : 0}};
    worked += static_cast<double>(fixture.workers.size());
    fixture.pass(1);
  }
  CHECK(worked > 2200);
}

TEST_CASE("zones that take their machines straight back are passed over") {
  ScalerFixture fixture(mixed(1, 30));
  fixture.full = {"large"};
  for (int round = 0; round < 20 && fixture.fleet() != "steady;"; ++round) {
    for (auto& [name, instance] : fixture.instances) fixture.join(name, true);
    fixture.needs.clear();
    fixture.pass(10);
    fixture.workers.clear();
    for (auto& [name, instance] : fixture.instances) instance.state = State::ended;
    fixture.needs = {{.trials = 1}};
    fixture.pass(2);
  }
  CHECK(std::ranges::count(fixture.asked, "spotb") >= 2);
  CHECK(fixture.fleet() == "steady;");
}

TEST_CASE("with no slack left, a slow spot machine and a small worker give way to large steady ones") {
  Autoscaler::Policy policy = mixed(2);
  policy.catalogue.types[0].resources = Resources::of_machine(4 * kWhole);
  ScalerFixture fixture(policy);
  fixture.needs = {{.trials = 8}};
  fixture.pass(1);
  fixture.join("1", true);
  CHECK(fixture.pass(100).empty());
  fixture.needs = {{7, {}, Urgency::critical}};
  fixture.pass(1);
  fixture.workers.at("1").busy = false;
  fixture.pass(2);
  CHECK(fixture.fleet() == "steady;steady;");
}

TEST_CASE("a machine is paid for from its start to its release, also while there is no head") {
  ScalerFixture fixture(mixed(2), {{"old", {{"steady", ""}, 1, -kHour}}});
  fixture.instances["old"] = {"old"};
  fixture.sources["old"] = {"steady", ""};
  fixture.join("old", true, Urgency::critical);
  fixture.full = {"spota"};
  fixture.needs = {{.trials = 1}};
  fixture.pass(kHour);
  CHECK(fixture.money == Approx(2 + 0.3).epsilon(0.002));

  ScalerFixture brief(mixed(2), {{"old", {{"steady", ""}, 1, -360}}});
  CHECK(brief.scaler.roster().close(0, {}).at(0).amount == Approx(0.1));
}

TEST_CASE("whatever happens, the pool is bounded and nothing is left") {
  for (unsigned seed = 0; seed < 100; ++seed) {
    CAPTURE(seed);
    std::mt19937 dice(seed);
    ScalerFixture fixture(one_type(3, 0, 5));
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
    fixture.pass(Roster::kJoinTimeout + 60);
    REQUIRE(fixture.instances.empty());
    REQUIRE(fixture.scaler.roster().machines().empty());
  }
}

}  // namespace
