#include <map>

#include "core/checkpoint_table.hpp"
#include "core/pool.hpp"
#include "logic/backlog.hpp"
#include "messages/manifest.hpp"
#include "support/catch.hpp"

namespace ratchet::test {
namespace {

using Gpus = std::vector<std::string>;

Demand need(Milli cpus, Milli gpus) { return {Resources::of_trial(cpus, gpus)}; }

/// Takes slots until none is left, and counts them by their GPUs.
std::map<Gpus, int> fill(core::Pool& pool, const Demand& demand) {
  std::map<Gpus, int> slots;
  for (std::uint64_t id = 0; pool.acquire(SlotId{id}, demand); ++id)
    ++slots[pool.slot(SlotId{id}).granted.devices(kGpu)];
  return slots;
}

/// Does nothing, and remembers how many checkpoints it was to publish.
struct IdleIo final : core::HeadIo {
  void send(msg::Route, const msg::HeadFrame&) override {}
  void commit(core::Commit) override {}
  void receive(ExperimentId, core::Intake) override {}
  void abandon(TransferId) override {}
  void discard(ExperimentId, TransferId) override {}
  void publish(ExperimentId, std::vector<core::Publication> batch) override { published += batch.size(); }
  void remove(ExperimentId, const core::CheckpointName&) override {}
  void lend(ExperimentId, TransferId, const core::CheckpointRecord&) override {}
  void withdraw(TransferId) override {}
  void think(ExperimentId, std::function<core::Answer()>) override {}
  void append_log(ExperimentId, TrialId, std::string, WorkerId) override {}
  void announce(ExperimentId, const core::Note&) override {}
  void give_up_on(const msg::Machine&) override {}

  std::size_t published = 0;
};

ManifestEntry folder(const char* path) { return {path, ManifestEntry::Kind::folder}; }

}  // namespace

TEST_CASE("a share of a GPU never spans devices") {
  core::Pool pool;
  pool.add(WorkerId{1}, "w0", {.resources = Resources::of_machine(16 * kWhole, {"3", "5"})});
  CHECK(pool.room(need(kWhole, 400), 100) == 4);
  CHECK(fill(pool, need(kWhole, 400)) == std::map<Gpus, int>{{{"3"}, 2}, {{"5"}, 2}});
  CHECK(pool.room(need(kWhole, 400), 100) == 0);
  CHECK(pool.room(need(kWhole, 200), 100) == 2);
  pool.release(SlotId{0});
  CHECK(pool.room(need(kWhole, 400), 100) == 1);
  CHECK(pool.room(need(kWhole, kWhole), 100) == 0);
}

TEST_CASE("whole GPUs are not shared, and CPUs limit GPU trials too") {
  core::Pool pool;
  pool.add(WorkerId{1}, "w0", {.resources = Resources::of_machine(4 * kWhole, {"0", "1", "2", "3", "4"})});
  CHECK(pool.room(need(3 * kWhole, kWhole), 100) == 1);
  CHECK(fill(pool, need(kWhole, 2 * kWhole)) == std::map<Gpus, int>{{{"0", "1"}, 1}, {{"2", "3"}, 1}});
}

TEST_CASE("a trial goes to the emptiest worker that takes trials") {
  core::Pool pool;
  pool.add(WorkerId{1}, "w0", {.resources = Resources::of_machine(2 * kWhole)});
  pool.add(WorkerId{2}, "w1", {.resources = Resources::of_machine(8 * kWhole)});
  pool.add(WorkerId{3}, "w2", {.resources = Resources::of_machine(64 * kWhole), .max_trials = 1});
  REQUIRE(pool.acquire(SlotId{1}, {}));
  CHECK(pool.slot(SlotId{1}).worker == WorkerId{2});
  pool.set_availability(WorkerId{2}, msg::Availability::leaving);
  REQUIRE(pool.acquire(SlotId{2}, {}));
  CHECK(pool.slot(SlotId{2}).worker == WorkerId{1});
  CHECK(pool.room({}, 100) == 2);
}

TEST_CASE("a damaged checkpoint that is dropped is not copied for a clone afterwards") {
  IdleIo io;
  const core::Clock clock;
  core::Gate gate(clock);
  core::WorkerSessions sessions(io, clock, gate, 10);
  core::Journal journal({}, {}, clock, gate, io);
  const core::CheckpointName original{TrialId{0}, 4};
  core::CheckpointTable checkpoints({}, {{.name = original}}, clock, gate, sessions, journal, io);
  checkpoints.copy(original, TrialId{1});
  CHECK(checkpoints.drop(original) == std::set{TrialId{1}});
  gate.begin_commit();
  gate.end_commit();
  checkpoints.flush();
  CHECK(io.published == 0);
  CHECK(checkpoints.newest(TrialId{1}) == nullptr);
}

TEST_CASE("no path of a manifest leaves its folder") {
  CHECK_FALSE(problem_with({{"..hidden"}, folder("a"), {"a/b"}, {"a/c..d"}}));
  const std::string path = GENERATE(as<std::string>(), "..", "../x", "a/..", "a/../../x", "/etc/passwd",
                                    "a//b", "a/.", "a/", "missing/b", "", std::string("b\0c", 3));
  CAPTURE(path);
  CHECK(problem_with({folder("a"), {path}}) == "it names a path that is not inside it");
}

TEST_CASE("a manifest names each path once, and puts nothing inside a file") {
  CHECK(problem_with({{"a"}, {"a"}}) == "its paths are out of order");
  CHECK(problem_with({{"a"}, {"a/b"}}) == "it names a path that is not inside it");
}

TEST_CASE("output that the head does not take is dropped, oldest first, and says so") {
  logic::LogBacklog log;
  const std::string megabyte(1 << 20, 'x');
  for (int i = 0; i < 100; ++i) log.add(megabyte);
  log.add("\nlast words\n");
  std::string sent;
  while (!log.empty()) sent += log.take();
  CHECK(sent.size() < 5 << 20);
  CHECK_THAT(sent.substr(0, 80), Says("bytes of output dropped"));
  CHECK(sent.ends_with("last words\n"));
}

}  // namespace ratchet::test
