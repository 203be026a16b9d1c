#include <cmath>

#include <ratchet/trainable.hpp>

#include "runner/trial.hpp"
#include "support/catch.hpp"

namespace ratchet {
namespace {

TEST_CASE("a config converts what loses nothing") {
  const auto config =
      Config::from_json(R"({"n": 1e3, "lr": 1, "on": true, "name": "sgd", "sizes": [[1], []]})");
  CHECK(config.get<int>("n") == 1000);
  CHECK(config.get<double>("lr") == 1.0);
  CHECK(config.get<bool>("on"));
  CHECK(config.get("name", "adam") == "sgd");
  CHECK(config.get("absent", 4) == 4);
  CHECK(config.get<std::vector<std::vector<int>>>("sizes") == std::vector<std::vector<int>>{{1}, {}});
}

TEST_CASE("a config names the parameter that it cannot give") {
  const Config config{{"half", 2.5}, {"minus", -1}, {"text", "3"}, {"huge", 1e300}};
  CHECK_THROWS_WITH(config.get<int>("half"), Says("`half` is 2.5"));
  CHECK_THROWS_WITH(config.get("half", 1), Says("`half` is 2.5"));
  CHECK_THROWS_WITH(config.get<unsigned>("minus"), Says("`minus` is -1"));
  CHECK_THROWS_WITH(config.get<double>("text"), Says("not a number"));
  CHECK_THROWS_WITH(config.get<float>("huge"), Says("`huge`"));
  CHECK_THROWS_WITH(config.get<int>("lr"), Says("no parameter `lr`; it has half, minus"));
}

TEST_CASE("configs and metrics survive JSON bit for bit") {
  const Config config{{"whole", 2.0}, {"third", 1.0 / 3}, {"big", INT64_MAX}};
  CHECK(Config::from_json(config.to_json()) == config);

  const double value = GENERATE(0.1 + 0.2, -0.0, 5e-324, 2e19, -1.7976931348623157e308, -HUGE_VAL);
  const double read = Metrics::from_json(Metrics{{"x", value}}.to_json()).at("x");
  CHECK(read == value);
  CHECK(std::signbit(read) == std::signbit(value));
}

struct Patient : Trainable {
  Metrics step() override {
    while (!should_yield()) {
    }
    return Metrics::unfinished();
  }
};

TEST_CASE("a step that has run too long unsaved is asked to yield") {
  const detail::Program program = detail::program_of<Patient>();
  runner::Trial trial(program, {.longest_unsaved = std::chrono::milliseconds(20)},
                      [](auto) { return false; });
  trial.setup();
  for (int call = 0; call < 2; ++call) {
    CHECK_FALSE(trial.should_yield());
    const runner::Step step = trial.step();
    CHECK(step.metrics.is_unfinished());
    CHECK(step.seconds >= 0.02);
  }
  CHECK(trial.iteration() == 0);
}

TEST_CASE("a trainable can be tested outside serve") {
  const Patient patient;
  CHECK(patient.iteration() == 0);
  CHECK(patient.cpus() == 1);
  CHECK_FALSE(patient.should_yield());
}

}  // namespace
}  // namespace ratchet
