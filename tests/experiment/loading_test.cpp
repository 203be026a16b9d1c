// What each key means, and what is said when it is wrong.
#include "experiment/files.hpp"
#include "experiment/settings.hpp"

using namespace ratchet;
using namespace std::chrono_literals;
using Row = std::pair<std::string, std::string>;

TEST_CASE_METHOD(Files, "every key is read") {
  const Experiment e = load(R"(
name: fashion
trainable: [python3, train.py, --epochs, 010]
metric: accuracy
mode: max
score: last
num_samples: 20
max_concurrent: 12
seed: 18446744073709551615
space:
  lr: {type: float, low: 1e-6, high: 0.4, log: true}
  layers: {type: int, low: 1, high: 9, step: 2}
  momentum: {type: float, low: 0, high: 1, step: 0.1, when: {optimiser: sgd}}
  optimiser: {type: choice, values: [sgd, adam]}
  shape: [28, 28]
search: {type: tpe, first: [{lr: 0.01}]}
scheduler: {type: asha, grace_period: 8, reduction_factor: 2, brackets: 3, variant: promote, advice: false}
stop: {training_iteration: 500, accuracy: 0.99, residual: {at_most: 1e-8}, time_total_s: 2m}
budget: {time: 2h, iterations: 5000}
resources: {cpu: 2, gpu: 0.5}
max_failures: 0
checkpoint: {every: 3, keep: 1, keep_trials: 5}
step_timeout: 30m
on_timeout: reject
reuse_runners: false
worker_timeout: 1.5
env: {DATA: /data, LEVEL: 01, EMPTY: }
files: [train.py, data/]
)");
  CHECK(e.name == "fashion");
  CHECK(e.folder == folder);
  CHECK(e.trainable == std::vector<std::string>{"python3", "train.py", "--epochs", "010"});
  CHECK((e.metric == "accuracy" && e.mode == Experiment::Mode::max && e.score == Experiment::Score::last));
  CHECK((e.num_samples == 20 && e.max_concurrent == 12 && e.seed == UINT64_MAX));
  CHECK(e.space == Space{{{"lr", Float{1e-6, 0.4, true}},
                          {"layers", Int{1, 9, false, 2}},
                          {"momentum", Float{0, 1, false, 0.1}, {{"optimiser", {"sgd"}}}},
                          {"optimiser", Choice{{"sgd", "adam"}}},
                          {"shape", Constant{Value::List{28, 28}}}}});
  CHECK(e.search == SearchOptions{SearchType::tpe, {Config{{"lr", 0.01}}}});
  CHECK(e.scheduler == SchedulerOptions{SchedulerType::asha, 8, 2, 500, 3, AshaVariant::promote, false});
  REQUIRE(e.stop.size() == 4);
  CHECK((e.stop[0].metric == "training_iteration" && e.stop[0].at_least == 500 && !e.stop[0].at_most));
  CHECK((e.stop[1].metric == "accuracy" && e.stop[1].at_least == 0.99 && !e.stop[1].at_most));
  CHECK((e.stop[2].metric == "residual" && e.stop[2].at_most == 1e-8 && !e.stop[2].at_least));
  CHECK((e.stop[3].metric == "time_total_s" && e.stop[3].at_least == 120));
  CHECK((e.budget.time == 2h && e.budget.iterations == 5000));
  CHECK((e.resources.cpu == 2 && e.resources.gpu == 0.5 && e.max_failures == 0));
  CHECK(e.checkpoint.cadence == Experiment::Checkpoint::Cadence::fixed);
  CHECK((e.checkpoint.every == 3 && e.checkpoint.keep == 1 && e.checkpoint.keep_trials == 5));
  CHECK((e.step_timeout == 30min && e.on_timeout == Experiment::OnTimeout::reject));
  CHECK((!e.reuse_runners && e.worker_timeout == 1500ms));
  CHECK(e.env == std::map<std::string, std::string>{{"DATA", "/data"}, {"EMPTY", ""}, {"LEVEL", "01"}});
  CHECK(e.files == std::vector<std::string>{"train.py", "data/"});
}

TEST_CASE_METHOD(Files, "one line is an experiment") {
  const auto path = std::filesystem::relative(write("my run.yaml", "trainable: ./my train"));
  const Experiment e = Experiment::load(path);
  CHECK(e.folder == folder);
  CHECK(experiment::to_yaml(e) == R"(name: "my run"
trainable: ["./my train"]
score: best
num_samples: 1
search: {type: bayes}
scheduler: {type: fifo}
resources: {cpu: 1, gpu: 0}
max_failures: 3
checkpoint: {every: auto, keep: 2}
on_timeout: fail
reuse_runners: true
worker_timeout: 10s
)");
}

TEST_CASE_METHOD(Files, "a simulation needs no trainable") {
  const auto path = write("a.yaml", "metric: loss\nmode: min\n");
  CHECK(Experiment::load(path, {}, Experiment::Purpose::simulate).trainable.empty());
  CHECK_THROWS_WITH(Experiment::load(path, {}, Experiment::Purpose::run),
                    Says("a.yaml:1:1: trainable is missing"));
}

TEST_CASE_METHOD(Files, "num_samples may be left out with a grid, a budget or nothing to vary") {
  const std::string text = kHead + "space: {n: {type: int, low: 1, high: 3}}";
  CHECK_THAT(mistakes(text, {"num_samples="}), Says("num_samples is missing"));
  CHECK_FALSE(load(text, {"num_samples=", "search=grid"}).num_samples);
  CHECK_FALSE(load(text, {"num_samples=", "budget.time=1h"}).num_samples);
  CHECK_FALSE(load(text, {"num_samples=", "budget.iterations=9"}).num_samples);
  CHECK(load(text, {"num_samples=", "budget.iterations=9", "space="}).num_samples == 1);
  CHECK(load(text, {"num_samples=", "space.n.high=1"}).num_samples == 1);
}

TEST_CASE_METHOD(Files, "defaults follow other keys") {
  const auto stop = load(kHead + "stop: {loss: 0.1}").stop.at(0);
  CHECK((stop.at_most == 0.1 && !stop.at_least));
  CHECK(load(kHead + "scheduler: {type: asha, max_t: 9}\nstop: {training_iteration: 27}").scheduler.max_t ==
        9);
  CHECK_FALSE(load(kHead + "scheduler: asha").scheduler.max_t);
  CHECK(load(kHead + "scheduler: pbt").scheduler.population == 4);
}

TEST_CASE_METHOD(Files, "a list in a condition is any of its items, or else one value") {
  const auto values = [&](const std::string& parent, const std::string& when) {
    const std::string space = "space:\n  p: {type: choice, values: " + parent +
                              "}\n  c: {type: constant, value: 1, when: {p: " + when + "}}";
    return Value(load(kHead + space).space.parameters[1].when.at(0).values).to_json();
  };
  CHECK(values("[a, b, c]", "[a, b]") == R"(["a","b"])");
  CHECK(values("[[64], [64, 32]]", "[64, 32]") == "[[64,32]]");
  CHECK(values("[[64], [64, 32]]", "[[64]]") == "[[64]]");
  CHECK(values("[true, false]", "yes") == "[true]");
  CHECK(values("[yes, no]", "yes") == R"(["yes"])");
}

TEST_CASE_METHOD(Files, "all mistakes come at once, each once, in the file's order") {
  CHECK(mistakes(R"(trainable: ./train
metric: loss
mode: mni
num_sample: 3
space:
  lr: {type: float, low: 0, high: 1, log: true}
  decay: {type: float, lwo: 0, high: 1, when: {lr: 1}}
  n: {type: int, low: 1, high: 3, when: {lr: 1}}
search: {first: [{lr: 1}, {n: 9}]}
metric: loss
)",
                 {"seed=-1"}) ==
        R"(a.yaml:3:7: mode is `mni`, but it must be `min` or `max`; did you mean `min`?
a.yaml:4:1: unknown key `num_sample`; did you mean `num_samples`?
a.yaml:6:26: space.lr.low is 0, but a log range must be above 0
a.yaml:7:24: unknown key `lwo` in space.decay; did you mean `low`?
a.yaml:9:31: search.first.1.n is 9, but must be an integer from 1 to 3
a.yaml:10:1: duplicate key `metric`, first given on line 2; keep one
--set seed=-1: seed is -1, but it must be a whole number from 0 to 2^64 - 1)");
}

TEST_CASE_METHOD(Files, "a mistake gets one line that says where and what") {
  for (const auto& [text, message] : std::vector<Row>{
           {"resources_per_trial: {cpu: 2}",
            "5:1: unknown key `resources_per_trial`; here that is `resources:"},
           {"checkpoint_freq: 3", "here that is `checkpoint: {every: N}`"},
           {"max_concurrent_trials: 3", "here that is `max_concurrent`"},
           {"checkpoint: {num_to_keep: 3}",
            "5:14: unknown key `num_to_keep` in checkpoint; here that is `keep`"},
           {"search: HyperOptSearch", "here that is `tpe`"},
           {"space: {x: {type: loguniform, low: 1, high: 2}}", "here that is `float` with `log: true`"},
           {"space: {x: {type: int, min: 1, high: 2}}", "here that is `low`"},
           {"space: {x: {low: 1, high: 2}}", "5:12: space.x.type is missing"},
           {"space: {x: {type: int, low: 1}}", "space.x.high is missing"},
           {"space: {x: {type: int, low: 1.5, high: 2}}",
            "5:29: space.x.low is 1.5, but it must be a whole number"},
           {"space: {x: {type: float, low: 0, high: .inf}}", "must be a finite number"},
           {"space: {x: {type: choice, values: a}}", "it must be a list"},
           {"space: {x: {type: choice, values: []}}", "5:35: space.x.values is empty"},
           {"space: {x: }", "space.x is empty, but it needs a value"},
           {"space: {opt: a, x: {type: constant, value: 1, when: {otp: a}}}", "did you mean `opt`?"},
           {"space: {x: {type: float, low: 0, high: 1}}\nsearch: grid", "6:9: search.type is grid, but `x`"},
           {"space: [x]", "space is a list, but it must be a mapping"},
           {"scheduler: {grace_period: 2}", "scheduler.type is missing"},
           {"scheduler: {type: median, brackets: 2}", "scheduler.brackets is not an option of `median`"},
           {"scheduler: {type: asha, reduction_factor: 1}", "5:43: scheduler.reduction_factor is 1, but"},
           {"scheduler: pbt\ncheckpoint: {every: never}",
            "6:21: checkpoint.every is `never`, but `pbt` pauses"},
           {"scheduler: {type: asha, variant: promote}\ncheckpoint: {every: never}",
            "`variant: promote` pauses"},
           {"stop: {residual: 0.1}", "stop.residual is not the objective, so it needs a direction"},
           {"stop: {training_iterations: 9}", "did you mean `training_iteration`?"},
           {"stop: {training_iteration: 1e18}", "stop.training_iteration is 1e18, but"},
           {"stop: {x: {at_least: 1, at_most: 2}}", "holds for every value"},
           {"budget: {time: soon}", "it must be a time such as"},
           {"worker_timeout: 0s", "it must be above 0"},
           {"resources: {gpu: 1.5}", "a share never spans devices"},
           {"resources: {cpu: 0}", "resources.cpu is 0, but"},
           {"checkpoint: {every: 0}", "write `never`"},
           {"checkpoint: {every: 5m}", "it must be `auto`, `never` or a number"},
           {"name: ../elsewhere", "it must do as a folder's name"},
           {"env: {A=b: c}", "is not the name of a variable"},
           {"env: {A: \"a\\0b\"}", "cannot hold a zero byte"},
           {"\"a\\nb\\e[2J\": 1", "unknown key `a\\x0ab\\x1b[2J`"},
       }) {
    CAPTURE(text);
    CHECK_THAT(mistakes(kHead + text), Says(message) && !Says("\n"));
  }
  CHECK_THAT(mistakes("trainable: x\nnum_samples: 1\nspace: {a: 1}"),
             Says("metric is missing") && Says("mode is missing"));
  CHECK_THAT(mistakes("trainable: x\nscheduler: asha"), Says("metric is missing"));
  CHECK_THAT(mistakes("trainable: []"), Says("it must name a program"));
  CHECK_THAT(mistakes(""), Says("the file is empty"));
  CHECK_THROWS_WITH(Experiment::load(folder / "b.yaml"), Says("b.yaml: cannot read this file: No such file"));
  CHECK_THROWS_WITH(Experiment::load(folder), Says("Is a directory"));
}

TEST_CASE_METHOD(Files, "an override changes, adds and removes keys") {
  const std::string text = kHead + R"(
space: {a: &a {type: int, low: 1, high: 3}, b: *a, net.width: [1, 2]}
scheduler: asha
seed: 3
)";
  const Experiment e =
      load(text, {"space.a.high=5", "space.net.width.1=7", "scheduler.grace_period=2",
                  "seed=", "resources={cpu: 4}", "env.FLAGS=a=b", "num_samples=5", "num_samples=6"});
  CHECK(e.space == Space{{{"a", Int{1, 5}}, {"b", Int{1, 3}}, {"net.width", Constant{Value::List{1, 7}}}}});
  CHECK((e.scheduler.type == SchedulerType::asha && e.scheduler.grace_period == 2));
  CHECK((!e.seed && e.resources.cpu == 4 && e.env.at("FLAGS") == "a=b" && e.num_samples == 6));
  CHECK(load(kHead + "scheduler: {type: asha, brackets: 2}", {"scheduler.type=fifo"}).scheduler ==
        SchedulerOptions());

  for (const auto& [flag, message] : std::vector<Row>{
           {"seed", "write a key, `=` and a value"},
           {"a..b=1", "write a key, `=` and a value"},
           {"sead=1", "unknown key `sead`; did you mean `seed`?"},
           {"seed.x=1", "`seed` is `3`, which has no keys"},
           {"space.net.width.2=1", "`space.net.width` is a list with no item `2`"},
           {"resources.gpu=0,5", "resources.gpu is `0,5`, but a number has no comma"},
           {"resources={cpu: 4", "a comma or a bracket is missing"},
       }) {
    CHECK_THAT(mistakes(text, {flag}), Says("--set " + flag + ": " + message) && !Says("\n"));
  }
}
