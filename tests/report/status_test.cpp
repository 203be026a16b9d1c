#include <algorithm>

#include <nlohmann/json.hpp>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "report/best.hpp"
#include "report/status.hpp"
#include "store/fixture.hpp"
#include "support/catch.hpp"

using namespace ratchet;
using namespace ratchet::testing;
using nlohmann::json;
using State = core::TrialState;

namespace {

using Printer = void(const store::Folder&, store::Reader&, std::ostream&);

std::string text_of(Printer* write, const TempFolder& temp) {
  store::Reader reader = temp.reader();
  std::ostringstream out;
  write(temp.folder(), reader, out);
  return out.str();
}

json status_of(const TempFolder& temp) { return json::parse(text_of(report::status_json, temp)); }
json best_of(const TempFolder& temp) { return json::parse(text_of(report::best_json, temp)); }

void run_a_preempted_trial(Head& head) {
  const TrialId id = head.add_trial(State::running, R"({"lr":0.01})");
  head.report(id, {{"accuracy", 0.75}});
  head.save(id);
  head.report(id, {{"accuracy", 0.5}, {"loss", kInfinity}});
  core::TrialRecord& trial = head.trial(id);
  trial.seed = 18446744073709551615U;
  trial.preemptions = 1;
  trial.steps_repeated = 3;
  trial.seconds_repeated = 1.5;
  head.add({.trial = id,
            .worker = "w0",
            .to_iteration = 4,
            .end = core::EndReason::worker_lost,
            .cause = "silent",
            .started_at = 10,
            .ended_at = 12,
            .step_seconds = 2,
            .save_seconds = 1});
  head.add({.trial = id,
            .number = 1,
            .worker = "w1",
            .from_iteration = 1,
            .to_iteration = 2,
            .program = "ab",
            .started_at = 13,
            .step_seconds = 1});
  head.add({.trial = head.add_trial(State::pending), .worker = "w1", .waiting = true});
  head.writes.workers["w1"] =
      core::WorkerRecord{"w1", "node-3", 4242, Resources::of_machine(1500, {"0"}), true};
  head.writes.experiment.waiting = "no worker has room";
  head.commit();
}

/// Reports a result, and saves a checkpoint with real files at it.
core::CheckpointName step_and_save(const TempFolder& temp, Head& head, TrialId id, double accuracy,
                                   const std::string& file = "weights") {
  head.report(id, {{"accuracy", accuracy}});
  const std::string bytes = "state at " + std::to_string(head.trial(id).progress.iteration());
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  const core::CheckpointName name =
      head.save(id, {{"a", ManifestEntry::Kind::folder},
                     {"a/run", ManifestEntry::Kind::file, bytes.size(), {hash.high64, hash.low64}, 0755},
                     {file, ManifestEntry::Kind::file, bytes.size(), {hash.high64, hash.low64}}});
  put_file(temp.folder().checkpoint(name) / "a/run", bytes);
  put_file(temp.folder().checkpoint(name) / file, bytes);
  head.commit();
  return name;
}

}  // namespace

TEST_CASE("status gives every field of a running experiment") {
  const TempFolder temp;
  Head head(temp.folder());
  run_a_preempted_trial(head);
  json expected = json::parse(R"({
    "name": "sweep", "state": "running", "metric": "accuracy", "mode": "max", "elapsed_seconds": 0,
    "description": null, "tags": [], "error": null, "waiting": "no worker has room",
    "trials": [
      {"id": 0, "state": "running", "config": {"lr": 0.01}, "iteration": 2, "checkpoint_iteration": 1,
       "metrics": {"accuracy": 0.5, "loss": null, "training_iteration": 2, "time_this_iter_s": 0.5,
                   "time_total_s": 1, "timestamp": 1000000002},
       "value": 0.75, "seed": 18446744073709551615, "failures": 0, "preemptions": 1, "error": null, "parent": null, "repeat_of": null, "forgotten": false,
       "diverged_at": null, "reason": null, "revision": 0,
       "attempts": [
         {"worker": "w0", "from_iteration": 0, "to_iteration": 4, "end": "worker_lost", "cause": "silent",
          "started_at": 10, "ended_at": 12, "program": null},
         {"worker": "w1", "from_iteration": 1, "to_iteration": 2, "end": null, "cause": null,
          "started_at": 13, "ended_at": null, "program": "ab"}],
       "cost": {"preemptions": 1, "steps_repeated": 3, "seconds_repeated": 1.5, "step_seconds": 3,
                "save_seconds": 1, "save_share": 0.25}},
      {"id": 1, "state": "pending", "config": {}, "iteration": 0, "checkpoint_iteration": null, "metrics": {},
       "value": null, "seed": 0, "failures": 0, "preemptions": 0, "error": null, "parent": null, "repeat_of": null, "forgotten": false, "attempts": [],
       "diverged_at": null, "reason": "no worker has room", "revision": 0,
       "cost": {"preemptions": 0, "steps_repeated": 0, "seconds_repeated": 0, "step_seconds": 0,
                "save_seconds": 0, "save_share": 0}}],
    "workers": [{"id": "w1", "name": "w1", "host": "node-3", "pid": 4242, "cpus": 1.5, "gpus": 1, "memory_bytes": 0,
                 "spot": true, "type": null, "zone": null}]})");
  expected["folder"] = temp.folder().root().string();
  expected["cost"] = expected["trials"][0]["cost"];
  expected["cost"]["money"] = 0;
  CHECK(status_of(temp).dump(1) == expected.dump(1));
  CHECK_THAT(text_of(report::status_text, temp),
             Says("2 trials: 1 running, 1 pending") && Says("1 preemption; 3 steps (1.5s) repeated; 25.0%") &&
                 Says("Waiting: no worker has room") && Says("lr=0.01") && Says("node-3"));
}

TEST_CASE("status shows a killed head's experiment as interrupted") {
  const TempFolder temp;
  REQUIRE(run_and_kill(temp.folder(), run_a_preempted_trial));
  const json status = status_of(temp);
  CHECK(status["state"] == "interrupted");
  CHECK(status["workers"].empty());
  CHECK(status["waiting"].is_null());
  CHECK(status["trials"][0]["state"] == "pending");
  CHECK(status["trials"][0]["attempts"][1]["end"] == "head_lost");
  CHECK_THAT(text_of(report::status_text, temp), Says("resumes it"));
}

TEST_CASE("status stays short with many trials, and groups failures by cause") {
  const TempFolder temp;
  Head head(temp.folder());
  for (int i = 0; i < 3000; ++i) {
    const TrialId id = head.add_trial(static_cast<State>(i % 6));
    head.report(id, {{"accuracy", i}});
    head.trial(id).error =
        (i < 2400 ? "out of memory" : "signal " + std::to_string(i)) + "\nlog " + std::to_string(i);
  }
  head.commit();
  const std::string text = text_of(report::status_text, temp);
  CHECK(std::ranges::count(text, '\n') < 40);
  CHECK_THAT(text, Says("trials 5, 11, 17, 23, 29 and 395 more: out of memory\n") &&
                       Says("and 96 other causes") && Says("and 1490 more") && Says("2999"));
}

TEST_CASE("users' text cannot steer a terminal or break JSON") {
  const TempFolder temp;
  Head head(temp.folder());
  const TrialId id = head.add_trial(State::failed, "{\"x\":\"\\u001b]0;\\n\xc2\x9b\x7f é\xc2\xb5\"}");
  head.report(id, {{"accuracy", 1}, {"\"\x1b", 2}});
  head.trial(id).error = "bad \xff\x1b[31m\r";
  head.writes.experiment.error = "\x1b[H\nsecond line";
  head.commit();

  for (Printer* write : std::initializer_list<Printer*>{report::status_json, report::status_text,
                                                        report::best_json, report::best_text})
    CHECK(text_of(write, temp).find_first_of("\x1b\r\x9b\x7f\xff") == std::string::npos);
  const json trial = status_of(temp)["trials"][0];
  CHECK(trial["config"]["x"] == "\x1b]0;\n\xc2\x9b\x7f é\xc2\xb5");
  CHECK(trial["error"] == "bad \xef\xbf\xbd\x1b[31m\r");
  CHECK(trial["metrics"]["\"\x1b"] == 2);
  CHECK_THAT(text_of(report::status_text, temp), Says(R"(bad \xff\x1b[31m\x0d)") && Says("é"));
}

TEST_CASE("best follows the score") {
  const TempFolder temp;
  const bool by_last = GENERATE(false, true);
  Head head(temp.folder(), kSettings + (by_last ? "score: last\n" : ""));
  const TrialId peaked = head.add_trial(State::completed, R"({"lr":1})");
  for (const double accuracy : {0.5, 0.8, 0.1}) step_and_save(temp, head, peaked, accuracy);
  head.report(peaked, {{"accuracy", 0.9}});
  head.save(peaked, {}, 1);
  step_and_save(temp, head, peaked, kInfinity);
  const TrialId steady = head.add_trial(State::completed, R"({"lr":2})");
  for (const double accuracy : {0.7, 0.6}) step_and_save(temp, head, steady, accuracy);
  head.report(steady, {{"other", 1}});
  head.save(steady);
  head.commit();

  json expected = json::parse(
      by_last ? R"({"trial": 1, "config": {"lr": 2}, "iteration": 2, "value": 0.6, "unsaved": null})"
              : R"({"trial": 0, "config": {"lr": 1}, "iteration": 2, "value": 0.8,
                 "unsaved": {"trial": 0, "iteration": 4, "value": 0.9}})");
  expected.update({{"state", "completed"}, {"revision", 0}, {"checkpoint_value", expected["value"]}});
  expected["checkpoint"] = temp.folder().checkpoint({by_last ? steady : peaked, 2}).string();
  expected["checkpoint_iteration"] = 2;
  expected.update({{"runs", 1}, {"standard_error", nullptr}, {"values", {{"accuracy", expected["value"]}}}});
  json best = best_of(temp);
  CHECK(best["front"].size() == 1);
  CHECK(best["front"][0]["value"] == (by_last ? 0.6 : 0.9));
  best.erase("front");
  CHECK(best.dump() == expected.dump());
}

TEST_CASE("best needs a finite result, but no checkpoint") {
  const TempFolder temp;
  Head head(temp.folder());
  CHECK_THROWS_WITH(best_of(temp), Says("no best result yet"));
  const TrialId id = head.add_trial(State::running, R"({"lr":1})");
  step_and_save(temp, head, id, kInfinity);
  CHECK_THROWS_WITH(report::copy_best(temp.folder(), temp.reopen(), temp.beside("out")),
                    Says("no best result yet"));
  CHECK_FALSE(fs::exists(temp.beside("out")));

  head.report(id, {{"accuracy", -3}});
  head.commit();
  CHECK(best_of(temp)["value"] == -3);
  CHECK(best_of(temp)["checkpoint"].is_null());
  CHECK_THAT(text_of(report::best_text, temp),
             Says("accuracy -3 at iteration 2") && Says("Checkpoint: none"));
  report::copy_best(temp.folder(), temp.reopen(), temp.beside("out"));
  CHECK(Config::from_json(contents_of(temp.beside("out/config.json"))).get<int>("lr") == 1);
}

TEST_CASE("the best checkpoint is copied") {
  const TempFolder temp;
  Head head(temp.folder());
  const TrialId id = head.add_trial(State::running, R"({"lr":1})");
  const core::CheckpointName first = step_and_save(temp, head, id, 0.5);
  const fs::path out = temp.beside("models/best");
  const auto copy = [&] { return report::copy_best(temp.folder(), temp.reopen(), out); };

  SECTION("with its config, into a new or an empty folder") {
    if (GENERATE(false, true)) fs::create_directories(out);
    CHECK(copy().copied_to == out / "config.json");
    CHECK(contents_of(out / "weights") == "state at 1");
    CHECK(::access((out / "a/run").c_str(), X_OK) == 0);
    CHECK(contents_of(out / "config.json") == "{\"lr\":1}\n");
    CHECK(std::distance(fs::directory_iterator(out), {}) == 3);
  }
  SECTION("after a copy that was killed") {
    put_file(out / ".ratchet-partial/stale", "half");
    copy();
    CHECK(std::distance(fs::directory_iterator(out), {}) == 3);
  }
  SECTION("never over a user's files") {
    put_file(out / "weights", "mine");
    CHECK_THROWS_AS(copy(), InputError);
    CHECK(contents_of(out / "weights") == "mine");
  }
  SECTION("with a config.json of its own") {
    step_and_save(temp, head, id, 0.6, "config.json");
    copy();
    CHECK(contents_of(out / "config.json") == "state at 2");
    CHECK(contents_of(out / "ratchet-config.json") == "{\"lr\":1}\n");
  }
  SECTION("unless it is damaged") {
    put_file(temp.folder().checkpoint(first) / "weights", "state at X");
    CHECK_THROWS_WITH(copy(), Says("damaged") && Says("weights"));
    CHECK_FALSE(fs::exists(out));
  }
  SECTION("or its successor, if the head prunes it meanwhile") {
    const auto reopen_and_prune = [&] {
      store::Reader reader = temp.reader();
      if (head.trial(id).progress.iteration() == 1) {
        head.writes.checkpoints[first].reset();
        step_and_save(temp, head, id, 0.6);
        fs::remove(temp.folder().checkpoint(first) / "weights");
      }
      return reader;
    };
    CHECK(report::copy_best(temp.folder(), reopen_and_prune, out).iteration == 2);
    CHECK(contents_of(out / "weights") == "state at 2");
    CHECK(contents_of(out / "a/run") == "state at 2");
  }
}
