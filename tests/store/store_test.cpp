#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <random>
#include <thread>

#include "store/fixture.hpp"
#include "support/catch.hpp"

using namespace ratchet;
using namespace ratchet::testing;
using namespace std::string_literals;
using store::Store;

namespace {

const std::string kBytes = "a\0\xff\xc3(\"'"s;
constexpr std::uint64_t kHuge = 0xfedcba9876543210;

Progress odd_progress() { return {{3, kBytes, kInfinity, 0.1, 0.3, 1.7e9 + 0.1}, -0.0, -kInfinity, 2}; }

std::vector<std::pair<TrialId, Result>> results_in(store::Reader reader) {
  std::vector<std::pair<TrialId, Result>> results;
  reader.for_each_result([&](TrialId id, const Result& result) { results.emplace_back(id, result); });
  return results;
}

}  // namespace

TEST_CASE("a new store is empty, and keeps its settings") {
  const TempFolder temp;
  {
    Store store(temp.folder());
    CHECK_FALSE(store.settings());
    const core::Stored stored = store.load();
    CHECK(stored.experiment == core::ExperimentRecord{});
    CHECK(stored.trials.empty());
    CHECK(stored.searcher.order == 0);
    store.set_settings("name: first\n");
    store.set_settings(kSettings);
  }
  CHECK(contents_of(temp.folder().settings()) == kSettings);
  put_file(temp.folder().settings(), "name: edited\n");
  CHECK(Store(temp.folder()).settings() == kSettings);
}

TEST_CASE("every field of every record comes back exactly") {
  const TempFolder temp;
  const core::TrialRecord trial{TrialId{0},
                                core::TrialState::early_stopped,
                                kBytes,
                                kHuge,
                                odd_progress(),
                                4,
                                core::Verdict::pause,
                                5,
                                6,
                                7,
                                8,
                                kBytes + "e",
                                TrialId{9},
                                10,
                                11,
                                1.25};
  const core::TrialRecord blank{.id = TrialId{1}};
  const core::AttemptRecord attempt{TrialId{0},
                                    1,
                                    AttemptId{kHuge},
                                    kBytes,
                                    true,
                                    false,
                                    2,
                                    3,
                                    4,
                                    core::EndReason::failed,
                                    true,
                                    kBytes + "c",
                                    "p",
                                    5.5,
                                    6.5,
                                    7.5,
                                    8.5,
                                    9,
                                    10};
  const core::AttemptRecord open{.trial = TrialId{1}, .waiting = true};
  const Manifest manifest = {{"d", ManifestEntry::Kind::folder, 0, {}},
                             {"d/\xff\n", ManifestEntry::Kind::file, 1ULL << 40, {kHuge, 1}, 0751, 17},
                             {.path = "e", .kind = ManifestEntry::Kind::link, .target = "d"}};
  const core::CheckpointName name{TrialId{0}, 3, 2};
  const core::Writes writes{
      .experiment = {core::ExperimentState::failed, kBytes, "why", 1.5, 2, 3, kBytes, 5.5},
      .trials = {{trial.id, trial}, {blank.id, blank}},
      .attempts = {{{TrialId{0}, 0}, core::AttemptRecord{.end = core::EndReason::notice}},
                   {{TrialId{0}, 1}, attempt},
                   {{TrialId{1}, 0}, open}},
      .checkpoints = {{name, core::CheckpointRecord{name, AttemptId{kHuge}, 4, odd_progress(),
                                                    std::make_shared<Manifest>(manifest), "memo"}}},
      .workers = {{"w0", core::WorkerRecord{.name = "w0"}}},
      .events = {{9, core::Event::Kind::clone, TrialId{1}, 2, kInfinity, 0.1, Ending::infeasible, kBytes,
                  core::Event::Action::clone, TrialId{3}},
                 {.order = 4}},
      .searcher = core::Snapshot{4, kBytes},
      .scheduler = core::Snapshot{9, ""},
      .requests = {{0, core::RequestRecord::Kind::retry_failed, 1.5, 2.5}, {.id = 1}}};
  {
    Store store(temp.folder());
    std::thread([&] { store.commit(writes); }).join();
  }

  const core::Stored stored = Store(temp.folder()).load();
  CHECK(stored.experiment == writes.experiment);
  REQUIRE(stored.trials == std::deque{trial, blank});
  CHECK(std::signbit(stored.trials[0].progress.last_loss.value_or(0)));
  CHECK(stored.attempts == std::vector{attempt, open});
  REQUIRE(stored.checkpoints.size() == 1);
  const core::CheckpointRecord& checkpoint = stored.checkpoints[0];
  CHECK(std::tuple(checkpoint.name, checkpoint.attempt, checkpoint.number, checkpoint.progress,
                   *checkpoint.manifest) == std::tuple(name, AttemptId{kHuge}, 4, odd_progress(), manifest));
  CHECK(checkpoint.memo == "memo");
  CHECK(stored.workers == std::vector{"w0"s});
  REQUIRE(stored.events.size() == 2);
  const core::Event& event = stored.events[1];
  CHECK(std::tuple(event.order, event.kind, event.trial, event.iteration, event.loss, event.best_loss,
                   event.ending, event.bytes) ==
        std::tuple(9, core::Event::Kind::clone, TrialId{1}, 2, kInfinity, 0.1, Ending::infeasible, kBytes));
  CHECK(std::tuple(event.action, event.parent) == std::tuple(core::Event::Action::clone, TrialId{3}));
  CHECK_FALSE(stored.events[0].action);
  CHECK(stored.requests == writes.requests);
  CHECK(std::tuple(stored.searcher.order, stored.searcher.bytes) == std::tuple(4, kBytes));
  CHECK(std::tuple(stored.scheduler.order, stored.scheduler.bytes) == std::tuple(9, ""));
}

TEST_CASE("an empty optional removes its record, and notes add up") {
  const TempFolder temp;
  Head head(temp.folder());
  const TrialId id = head.add_trial();
  head.add({.trial = id});
  const core::CheckpointName whole = head.save(id);
  const core::CheckpointName partial = head.save(id, {}, 1);
  head.writes.workers["w0"] = core::WorkerRecord{.name = "w0"};
  head.writes.notes.push_back({1, core::Note::Kind::loss, id, "w0", kBytes});
  head.commit();

  head.writes.attempts[{id, 0}].reset();
  head.writes.checkpoints[whole].reset();
  head.writes.workers["w0"].reset();
  head.writes.notes.push_back({.text = "later"});
  head.commit();

  const core::Stored stored = head.store.load();
  CHECK(stored.attempts.empty());
  CHECK(stored.workers.empty());
  REQUIRE(stored.checkpoints.size() == 1);
  CHECK(stored.checkpoints[0].name == partial);
  std::vector<std::string> notes;
  temp.reader().for_each_note([&](const core::Note& note) { notes.push_back(note.worker + note.text); });
  CHECK(notes == std::vector{"w0" + kBytes, "later"s});
}

TEST_CASE("a checkpoint may have 100,000 files") {
  const TempFolder temp;
  Manifest manifest;
  for (std::uint64_t i = 0; i < kMaxCheckpointFiles; ++i)
    manifest.push_back({.path = std::to_string(100'000 + i), .size = i, .hash = {i, ~i}});
  Head head(temp.folder());
  const core::CheckpointName name = head.save(head.add_trial(), manifest);
  head.commit();
  CHECK((*head.store.load().checkpoints.at(0).manifest == manifest));
  CHECK((temp.reader().manifest(name) == manifest));
}

TEST_CASE("appends, rollbacks and clones leave one history, in the recorded order") {
  const TempFolder temp;
  Head head(temp.folder());
  std::mt19937 random(GENERATE(1, 2, 3));
  std::vector<std::pair<TrialId, Result>> expected;
  std::vector<std::int64_t> lengths;
  std::int64_t order = 0;

  for (int change = 0; change < 400; ++change) {
    const auto dice = random() % 20;
    if (lengths.empty() || dice == 0) {
      head.add_trial();
      lengths.push_back(0);
    }
    const std::size_t index = random() % lengths.size();
    const auto id = static_cast<TrialId>(index);
    const auto cut = static_cast<std::int64_t>(random() % (lengths[index] + 1));
    if (dice == 1) {
      const TrialId clone = head.add_trial();
      head.writes.history.emplace_back(core::Inherit{clone, id, cut, order});
      for (const auto& [owner, result] : std::vector(expected)) {
        if (owner == id && result.iteration <= cut) expected.emplace_back(clone, result);
      }
      lengths.push_back(cut);
      order += cut;
    } else if (dice < 5) {
      head.writes.history.emplace_back(core::Truncate{id, cut});
      std::erase_if(expected,
                    [&](const auto& entry) { return entry.first == id && entry.second.iteration > cut; });
      lengths[index] = cut;
    } else {
      core::Append append{id, order};
      for (auto count = random() % 4; count > 0; --count, ++order) {
        append.results.push_back({.iteration = ++lengths[index], .metrics = std::to_string(order)});
        expected.emplace_back(id, append.results.back());
      }
      head.writes.history.emplace_back(std::move(append));
    }
    if (random() % 40 == 0) head.commit();
  }
  head.commit();
  CHECK(expected.size() > 100);
  CHECK((results_in(temp.reader()) == expected));
}

TEST_CASE("a commit that would double an iteration writes nothing") {
  const TempFolder temp;
  Head head(temp.folder());
  const TrialId id = head.add_trial();
  head.report(id, {{"accuracy", 1}});
  head.commit();

  core::Writes bad{.trials = {{TrialId{1}, {.id = TrialId{1}}}}};
  bad.history.emplace_back(core::Append{id, 1, {{.iteration = 2}, {.iteration = 1}}});
  CHECK_THROWS_WITH(head.store.commit(bad), Says("experiment.db"));
  head.commit();
  CHECK(head.store.load().trials.size() == 1);
  CHECK(results_in(temp.reader()).size() == 1);
}

TEST_CASE("a commit that the disk refuses gives the cause, and earlier ones stand") {
  const TempFolder temp;
  CHECK(in_child([&] {
          Head head(temp.folder());
          head.add_trial();
          head.commit();
          std::signal(SIGXFSZ, SIG_IGN);
          const rlimit limit{1 << 20, 1 << 20};
          ::setrlimit(RLIMIT_FSIZE, &limit);
          head.add_trial(core::TrialState::running, std::string(2 << 20, ' '));
          try {
            head.commit();
          } catch (const std::runtime_error& error) {
            put_file(temp.beside("error"), error.what());
          }
          return true;
        }) == 0);
  CHECK_THAT(contents_of(temp.beside("error")), Says("cannot write") && Says("File too large"));
  CHECK(Store(temp.folder()).load().trials.size() == 1);
}

TEST_CASE("a reader in the middle of a read keeps its snapshot, and the head goes on") {
  const TempFolder temp;
  std::optional<Head> head(temp.folder());
  const TrialId id = head->add_trial();
  head->report(id, {{"accuracy", 1}});
  head->report(id, {{"accuracy", 2}});
  head->commit();

  store::Reader reader = temp.reader();
  int seen = 0;
  reader.for_each_result([&](TrialId, const Result&) {
    // Enough for SQLite to try to move its log into the database.
    head->add_trial(core::TrialState::running, std::string(20 << 20, ' '));
    head->report(id, {{"accuracy", 3}});
    head->commit();
    ++seen;
  });
  head.reset();
  Head(temp.folder()).commit();
  CHECK(seen == 2);
  CHECK(reader.trial_count() == 1);
  CHECK(results_in(temp.reader()).size() == 4);
}

TEST_CASE("copies that are made during commits are consistent") {
  const TempFolder temp;
  Head head(temp.folder());
  const TrialId id = head.add_trial();
  head.commit();
  const std::jthread writer([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      head.report(id, {{"accuracy", 1}});
      head.commit();
    }
  });

  const fs::path copy = temp.folder().staging() / "copy.db";
  for (std::size_t results = 0; results < 20;) {
    store::Reader(temp.folder()).copy_to(copy);
    store::Reader reader(temp.folder(), copy);
    const std::int64_t recorded = reader.experiment().results_recorded;
    results = results_in(std::move(reader)).size();
    REQUIRE(results == static_cast<std::size_t>(recorded));
  }
  CHECK(std::distance(fs::directory_iterator(temp.folder().staging()), {}) == 1);
}
