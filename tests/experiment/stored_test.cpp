// Stored settings are data of their format: today's rules have no say in how they are read.
#include <cmath>

#include "experiment/files.hpp"
#include "experiment/settings.hpp"

using namespace ratchet;
using namespace ratchet::experiment;

namespace {

/// Stored settings of format 1, with every key that can stand beside `run`. Never change it.
const std::string kReleased = R"yaml(name: sweep
description: "All keys at once"
tags: [a, "1"]
run:
  - {command: make, workdir: /code}
  - {wait: 1m30s}
  - {command: "./train {lr}"}
metrics:
  loss: "loss=(\\S+)"
metric: loss
mode: max
score: last
num_samples: 6
max_concurrent: 2
seed: 18446744073709551615
space:
  lr: {type: float, low: 1e-06, high: 0.4, log: true}
  hidden: {type: choice, values: [[64], [64, 32]]}
  depth: {type: int, low: 1, high: 9, log: false, step: 2, when: {hidden: [[64, 32]]}}
  bias: {type: constant, value: true, when: {depth: [1, 3]}}
  batch: 64
search: {type: tpe, first: [{lr: 0.01, hidden: [64]}, {}]}
scheduler: {type: pbt, perturbation_interval: 3, quantile_fraction: 0.4, resample_probability: 0, population: 6}
stop:
  training_iteration: {at_least: 27}
  time_total_s: {at_least: 1200}
  other: {at_most: -1, at_least: 1}
budget: {time: 2h, iterations: 500}
resources: {cpu: 2, gpu: 0.5, preset: small, cluster: lab}
max_failures: 0
checkpoint: {every: 3, keep: 4, keep_trials: 5, dir: state}
step_timeout: 100ms
on_timeout: reject
reuse_runners: false
worker_timeout: 1.5s
env:
  DATA: /data
  EMPTY: ""
  HF_TOKEN: {secret: true}
files: [train.py, data]
image: "torch:2.4"
import:
  /code: {url: "git+https://example.com/a.git", revision: v1, commit: abc}
  /data: data
mount:
  /shared: "hostpath:///srv/shared"
export:
  /out: "s3://bucket/out"
spot: false
priority: low
termination_protect: true
processes: 2
nodes: 3
)yaml";

}  // namespace

TEST_CASE("settings that a release stored are read whole, and written the same") {
  const Experiment e = GENERATE(&from_stored, &from_yaml)(kReleased, "stored");
  CHECK(to_yaml(e) == kReleased);
  CHECK(e.command == "./train {lr}");
  CHECK(e.scheduler.max_t == 27);
  CHECK(e.secrets == std::map<std::string, std::string>{{"HF_TOKEN", ""}});
  CHECK(std::isinf(e.termination_protect.value_or(Experiment::Duration()).count()));
}

TEST_CASE("stored settings are read even where today's rules refuse them") {
  const Experiment::Duration ages(1e12);
  const std::vector<std::function<void(Experiment&)>> changes{
      [](Experiment& e) { e.name = "a/b"; },
      [](Experiment& e) { e.trainable = {"./train"}; },
      [](Experiment& e) { e.metric.clear(); },
      [](Experiment& e) { e.num_samples = 0; },
      [](Experiment& e) {
        e.space.parameters[0].domain = Float{0, 1, true};
      },
      [](Experiment& e) {
        e.space.parameters[2].when = {{"gone", {1}}};
      },
      [](Experiment& e) {
        e.search.first = {Config{{"lr", 5}, {"gone", 1}}};
      },
      [](Experiment& e) { e.search.type = SearchType::grid; },
      [](Experiment& e) { e.scheduler = {.type = SchedulerType::asha, .reduction_factor = 1, .max_t = 0}; },
      [](Experiment& e) {
        e.stop = {{"other", 1, -1}, {"training_iteration", {}, 0.5}};
      },
      [&](Experiment& e) { e.budget.time = ages; },
      [](Experiment& e) { e.worker_timeout = {}; },
      [](Experiment& e) { e.resources.gpu = 1.5; },
      [](Experiment& e) { e.checkpoint.every = 0; },
      [](Experiment& e) { e.checkpoint.cadence = Experiment::Checkpoint::Cadence::never; },
      [](Experiment& e) { e.checkpoint.dir = "."; },
      [](Experiment& e) { e.env["A=B"] = "c"; },
      [](Experiment& e) { e.metrics["timestamp"] = "("; },
      [&](Experiment& e) {
        e.run = {{"make", "~/code", ages}};
      },
      [](Experiment& e) { e.image = "-x"; },
      [](Experiment& e) {
        e.exports = {{"/shared/out", "ftp://host/out", "v1"}};
      },
      [](Experiment& e) { e.nodes = 5000; },
  };
  for (const auto& change : changes) {
    Experiment e = from_stored(kReleased, "stored");
    change(e);
    const std::string text = to_yaml(e);
    CAPTURE(text);
    CHECK_THROWS_AS(from_yaml(text, "new"), InputError);
    CHECK(to_yaml(from_stored(text, "stored")) == text);
  }
}

TEST_CASE("stored settings that no release can have written are refused with their place") {
  CHECK_THROWS_WITH(from_stored("seed: 1\nrepeat: 2\n", "stored"), Says("stored:2:1: unknown key `repeat`"));
  CHECK_THROWS_WITH(from_stored("seed: many\n", "stored"), Says("stored:1:7: seed is `many`"));
  CHECK_THROWS_WITH(from_stored("budget: {time: soon}\n", "stored"), Says("budget.time is `soon`"));
  CHECK_THROWS_WITH(from_stored("", "stored"), Says("it must hold keys and values"));
}
