// Storing, resuming, checking and describing settings.
#include "experiment/settings.hpp"

#include <random>

#include "experiment/duration.hpp"
#include "experiment/files.hpp"

using namespace ratchet;
using namespace ratchet::experiment;
using namespace std::chrono_literals;
using Row = std::pair<std::string, std::string>;
namespace fs = std::filesystem;

namespace {

const std::string kSweep = kHead + R"(
space:
  lr: {type: float, low: 1e-6, high: 0.4, log: true}
  momentum: {type: float, low: 0, high: 1}
  batch: 64
scheduler: {type: asha, grace_period: 8, reduction_factor: 2}
stop: {training_iteration: 500}
)";

}  // namespace

TEST_CASE("times are read as people write them") {
  for (const auto& [text, seconds] : std::vector<std::pair<std::string, double>>{{"30s", 30},
                                                                                 {"1.5h", 5400},
                                                                                 {"100ms", 0.1},
                                                                                 {"1h30m", 5400},
                                                                                 {"90", 90},
                                                                                 {"1e3", 1000},
                                                                                 {"0", 0},
                                                                                 {"2 Days", 172800},
                                                                                 {"1h 30min", 5400},
                                                                                 {"5 secs", 5},
                                                                                 {"1e-3s", 0.001},
                                                                                 {"1m1ms", 60.001}}) {
    CAPTURE(text);
    CHECK(parse_duration(text) == Experiment::Duration(seconds));
  }
  for (const char* text :
       {"", " ", "s", "-1", "-1s", "1h-5m", "1h30", "1m30m", "1s1h", "1,5h", "1:30", "2w", ".inf", "1e99s"}) {
    CAPTURE(text);
    CHECK_FALSE(parse_duration(text));
  }
}

TEST_CASE("times are written so that they read back exactly") {
  CHECK(format_duration(90min) == "1h30m");
  CHECK(format_duration(49h + 1s) == "2d1h1s");
  CHECK(format_duration(100ms) == "100ms");
  CHECK(format_duration(1500ms) == "1.5s");
  CHECK(format_duration(0s) == "0s");
  std::mt19937 random(1);
  for (int i = 0; i < 1000; ++i) {
    const Experiment::Duration time(static_cast<double>(random() % 1'000'000) / std::pow(10, i % 12));
    REQUIRE(parse_duration(format_duration(time)) == time);
  }
}

TEST_CASE_METHOD(Files, "stored settings keep every text and number") {
  Experiment e = load(kSweep);
  const std::vector<std::string> texts = {"",
                                          "1",
                                          "010",
                                          "1e3",
                                          "10_000",
                                          ".5",
                                          ".inf",
                                          "0,5",
                                          "true",
                                          "No",
                                          "null",
                                          "~",
                                          "a: b",
                                          " a ",
                                          "#",
                                          "-",
                                          "- a",
                                          "---",
                                          "...",
                                          "*a",
                                          "'\"\\",
                                          "a\nb\r\t\x04\x7f",
                                          "é😀",
                                          "\u00a0",
                                          "\u201ca\u201d",
                                          "\ufeff",
                                          "\u0085"};
  Choice choice{{1, 1.0, 0.1 + 0.2, 5e-324, 1e300, true, INT64_MIN, Value::List{}, Value::List{0, 5}}};
  for (const std::string& text : texts) {
    choice.values.emplace_back(text);
    e.trainable.push_back(text);
    e.env["V" + std::to_string(e.env.size())] = text;
    if (!text.empty()) e.space.parameters.push_back({text, Constant{text}});
  }
  e.space.parameters.push_back({"choice", choice});
  e.space.parameters.push_back({"wide", Int{INT64_MIN, INT64_MAX}});
  e.space.parameters.push_back({"child", Constant{1}, {{"choice", {Value::List{0, 5}}}}});
  e.search.first = {Config{{"choice", "1"}, {"lr", 1.0 / 3}}, Config()};
  e.seed = UINT64_MAX;
  e.step_timeout = Experiment::Duration(1.0 / 3);

  const Experiment back = GENERATE(&from_yaml, &from_stored)(to_yaml(e), "stored");
  CHECK(to_yaml(back) == to_yaml(e));
  CHECK(back.space == e.space);
  CHECK(back.search == e.search);
  CHECK(back.scheduler == e.scheduler);
  CHECK(back.trainable == e.trainable);
  CHECK(back.env == e.env);
  CHECK((back.seed == e.seed && back.step_timeout == e.step_timeout && back.name == "a"));
  CHECK(back.folder.empty());
  CHECK_THAT(to_yaml(e), !Says(folder.filename()));
}

TEST_CASE_METHOD(Files, "stored settings keep each scheduler's options") {
  for (const char* scheduler : {"fifo", "{type: median, grace_period: 2, min_samples_required: 5}",
                                "{type: asha, max_t: 81, brackets: 2, variant: promote, advice: no}",
                                "{type: pbt, perturbation_interval: 3, quantile_fraction: 0.4, "
                                "resample_probability: 0, population: 2}"}) {
    const Experiment e = load(kSweep, {std::string("scheduler=") + scheduler});
    CHECK(from_yaml(to_yaml(e), "stored").scheduler == e.scheduler);
    CHECK(from_stored(to_yaml(e), "stored").scheduler == e.scheduler);
  }
}

TEST_CASE("settings made in code are checked on the way back") {
  Experiment e;
  CHECK(from_yaml(to_yaml(e), "code").num_samples == 1);
  e.stop = {{"loss"}};
  CHECK_THROWS_WITH(from_yaml(to_yaml(e), "code"), Says("stop.loss is empty"));
}

TEST_CASE_METHOD(Files, "a resumed experiment may grow, and keeps its seed") {
  const Experiment stored = load(kSweep, {"seed=7"});
  const Experiment next = resumed(
      stored, load(kSweep, {"num_samples=40", "stop.training_iteration=900", "budget.time=1h",
                            "resources.cpu=4", "trainable=./other", "space.batch=", "space.batch=64"}));
  CHECK(
      (next.seed == 7U && next.num_samples == 40 && next.scheduler.max_t == 900 && next.resources.cpu == 4));
  CHECK(next.folder == folder);
  CHECK(resumed(load(kSweep, {"scheduler=pbt"}), load(kSweep, {"scheduler=pbt", "num_samples=9"}))
            .num_samples == 9);
}

TEST_CASE_METHOD(Files, "the same keys in another order are no change to a resumed experiment") {
  const Experiment stored = load(kHead + R"(
space: {a: 1, b: 2, c: {type: int, low: 0, high: 3, when: {a: 1, b: 2}}}
search: {first: [{a: 1, c: 2}]}
)");
  const Experiment reordered = load(kHead + R"(
space: {c: {type: int, low: 0, high: 3, when: {b: 2, a: 1}}, b: 2, a: 1}
search: {first: [{c: 2, a: 1}]}
)");
  REQUIRE(to_yaml(reordered) != to_yaml(stored));
  const Experiment next = resumed(stored, reordered);
  CHECK(to_yaml(next) == to_yaml(stored));
  CHECK((next.space == stored.space && next.search == stored.search));
}

TEST_CASE_METHOD(Files, "a change that would make old results mean something else is refused by its key") {
  const Experiment stored = load(kSweep, {"seed=7"});
  for (const auto& row : std::vector<Row>{
           {"metric=error", "metric is `error`, but was `loss`"},
           {"mode=max", "mode is `max`, but was `min`"},
           {"score=last", "score is `last`"},
           {"seed=8", "seed is `8`, but was `7`"},
       }) {
    const std::string refusal = refusal_of([&] { resumed(stored, load(kSweep, {row.first})); });
    CHECK_THAT(refusal, Says(row.second) && Says("--fresh"));
    CHECK(std::ranges::count(refusal, '\n') == 1);
  }
}

TEST_CASE_METHOD(Files, "a change that keeps the old results is named by its key") {
  const Experiment stored = load(kSweep, {"seed=7"});
  for (const auto& row : std::vector<Row>{
           {"space.lr.high=1", "space.lr is `{type: float, low: 1e-06, high: 1, log: true}`"},
           {"space.depth=3", "space.depth is `3`, but was left out"},
           {"search=random", "search.type is `random`"},
           {"search.first=[{lr: 0.1}]", "search.first is"},
           {"scheduler=fifo", "scheduler.type is `fifo`"},
           {"scheduler.grace_period=4", "scheduler.grace_period is `4`"},
       }) {
    const std::vector<std::string> changes =
        describe_changes(stored, resumed(stored, load(kSweep, {row.first})));
    REQUIRE(changes.size() == 1);
    CHECK_THAT(changes.front(), Says(row.second));
  }
}

TEST_CASE_METHOD(Files, "the trainable must be able to run, if it runs here") {
  fs::permissions(write("bin/my train", "#!/bin/sh\n"), fs::perms::owner_all);
  write("train.py", "");
  const auto refusal = [&](const Overrides& overrides, bool here = true) {
    return refusal_of([&] { check_files(load(kHead, overrides), here); });
  };
  CHECK(refusal({"trainable=bin/my train"}).empty());
  CHECK(refusal({"trainable=[sh, -c, true]"}).empty());
  CHECK(refusal({"trainable=my train", "env.PATH=/nowhere:bin"}).empty());
  CHECK(refusal({"trainable=./absent"}, false).empty());
  CHECK_THAT(refusal({"trainable=./absent"}), Says((folder / "absent").string()) && Says("No such file"));
  CHECK_THAT(refusal({"trainable=./train.py"}), Says("is not executable"));
  CHECK_THAT(refusal({"trainable=train.py"}), Says("write `./train.py`"));
  CHECK_THAT(refusal({"trainable=./bin"}), Says("is a folder"));
  CHECK_THAT(refusal({"trainable=python3 train.py"}), Says("as a list"));
  CHECK_THAT(refusal({"trainable=~/train"}), Says("not expanded"));
}

TEST_CASE_METHOD(Files, "files must be inside the folder") {
  write("project/data/a", "");
  write("project/..b", "");
  write("project2/c", "");
  fs::create_symlink("data/a", folder / "project/near");
  fs::create_directory_symlink("../project2", folder / "project/far");
  const auto refusal = [&](const std::string& files) {
    return refusal_of(
        [&] { check_files(Experiment::load(write("project/a.yaml", kHead + "files: " + files)), false); });
  };
  CHECK(refusal("[data/, data/a, ./near, ..b, .]").empty());
  CHECK_THAT(refusal("[x, y]"), Says("`x` cannot be found") && Says("`y` cannot be found"));
  CHECK_THAT(refusal("../project2/c"), Says("is outside"));
  CHECK_THAT(refusal("data/../../project/data"), Says("is outside"));
  CHECK_THAT(refusal("far/c"), Says("links to"));
  CHECK_THAT(refusal((folder / "project/data").string()), Says("is an absolute path"));
}

TEST_CASE_METHOD(Files, "a run is described in words") {
  CHECK(describe(load(kSweep, {"stop.loss=0.1", "resources={cpu: 2, gpu: 0.5}", "max_concurrent=12",
                               "budget.time=2h", "checkpoint.every=3", "step_timeout=90"})) ==
        R"(Runs 4 trials to minimise loss, choosing lr and momentum by bayes search.
Each trial takes 2 CPUs and 0.5 GPUs, with at most 12 at a time.
A trial stops at iteration 500 or when loss is at most 0.1.
From iteration 8, ASHA lets the best 1 in 2 go on at each rung, and stops the others.
The experiment ends after 2h, as soon as its trials have saved.
A trial is saved every 3 iterations; if it fails, it is retried up to 3 times.
A step that takes over 1m30s is a failure.
)");
  CHECK_THAT(describe(load("trainable: x")), Says("Runs 1 trial.\n") && Says("runs until it reports `done`"));
  CHECK_THAT(describe(load(kHead + "search: grid\nspace: {n: {type: int, low: 1, high: 3}}")),
             Says("Runs 3 trials"));
  CHECK_THAT(describe(load(kSweep, {"scheduler.max_t=64"})), Says("stops at iteration 64."));
}
