#include <sys/inotify.h>
#include <sys/resource.h>

#include <future>
#include <map>
#include <thread>

#include "store/fixture.hpp"
#include "support/catch.hpp"

using namespace ratchet;
using namespace ratchet::testing;
using store::Folder;
using store::Store;

namespace {

std::map<fs::path, std::string> files_in(const Folder& folder) {
  std::map<fs::path, std::string> files;
  for (const auto& entry : fs::directory_iterator(folder.root()))
    files[entry.path()] = contents_of(entry.path());
  return files;
}

void execute(const Folder& folder, const std::string& sql) {
  fs::create_directories(folder.root());
  store::sqlite::Connection(folder.database(), store::sqlite::Connection::Access::write).execute(sql);
}

void start_one_trial(Head& head) {
  const TrialId id = head.add_trial();
  head.add({.trial = id, .worker = "w0"});
  head.report(id, {{"accuracy", 0.5}});
  head.writes.workers["w0"] = core::WorkerRecord{.name = "w0"};
  head.commit();
}

}  // namespace

TEST_CASE("a folder names its files") {
  const Folder folder("./runs/a/");
  CHECK(folder.root() == fs::current_path() / "runs/a");
  CHECK(folder.log(TrialId{3}) == folder.root() / "trials/3/log.txt");
  CHECK(folder.checkpoint({TrialId{3}, 12, 0}) == folder.root() / "trials/3/checkpoints/12");
  CHECK(folder.checkpoint({TrialId{3}, 12, 2}) == folder.root() / "trials/3/checkpoints/12.2");
}

TEST_CASE("a second head is told who owns the folder") {
  const TempFolder temp;
  CHECK_FALSE(store::owner_of(temp.folder()));
  put_file(temp.folder().lock_file(), "99999999 a-host-with-a-much-longer-name-than-this-one-has.example\n");
  {
    const store::Lock lock(temp.folder());
    const store::Owner owner = store::owner_of(temp.folder()).value_or(store::Owner{});
    CHECK(owner.pid == ::getpid());
    CHECK(owner.on_this_host);
    CHECK_THROWS_AS(store::Lock(temp.folder()), InputError);
    CHECK_THROWS_WITH(store::Lock(temp.folder()),
                      Says("process " + std::to_string(::getpid()) + " on " + owner.host));
    CHECK(store::owner_of(temp.folder()));
  }
  CHECK_FALSE(store::owner_of(temp.folder()));
}

TEST_CASE("a head waits for a command that is editing its folder") {
  const TempFolder temp;
  std::optional<store::Lock> editor(std::in_place, temp.folder(), store::Lock::Term::brief);
  const int watch = ::inotify_init1(IN_CLOEXEC);
  REQUIRE(::inotify_add_watch(watch, temp.folder().lock_file().c_str(), IN_ACCESS) >= 0);
  auto head = std::async(std::launch::async, [&] { const store::Lock lock(temp.folder()); });
  inotify_event reading{};  // of the editor's name, which shows that the head has found the folder locked
  CHECK(::read(watch, &reading, sizeof reading) > 0);
  ::close(watch);
  editor.reset();
  CHECK_NOTHROW(head.get());
}

TEST_CASE("a program that the head started does not keep the lock") {
  const TempFolder temp;
  std::optional<store::Lock> lock(temp.folder());
  FILE* child = ::popen("exec cat", "we");
  REQUIRE(child != nullptr);
  lock.reset();
  while (store::owner_of(temp.folder()))
    std::this_thread::yield();  // exec closes it a moment after popen returns
  CHECK(::pclose(child) == 0);
}

TEST_CASE("asking for the owner never fails a head, and never sees half a name") {
  const TempFolder temp;
  bool saw_other = false;
  {
    const std::jthread asker([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        if (const auto owner = store::owner_of(temp.folder())) saw_other |= owner->pid != ::getpid();
      }
    });
    for (int i = 0; i < 500; ++i) REQUIRE_NOTHROW(store::Lock(temp.folder()));
  }
  CHECK_FALSE(saw_other);
}

TEST_CASE("what is not an experiment is refused, and left as it was") {
  const TempFolder temp;
  const Folder folder = temp.folder();
  std::string message;
  SECTION("somebody's files") {
    put_file(folder.root() / "thesis.tex", "mine");
    message = "thesis.tex";
  }
  SECTION("trials without their database") {
    put_file(folder.log(TrialId{0}), "log");
    put_file(folder.database(), "");
    message = "not an experiment";
  }
  SECTION("a file that is no database") {
    put_file(folder.database(), std::string(GENERATE(5, 5000), 'x'));
    message = "not a Ratchet database";
  }
  SECTION("another program's database") {
    execute(folder, "PRAGMA journal_mode = WAL; CREATE TABLE trials(id)");
    message = "not a Ratchet database";
  }
  SECTION("a newer format") {
    Head(folder).commit();
    execute(folder, "PRAGMA user_version = 1000");
    message = "use a newer Ratchet";
  }
  const auto before = files_in(folder);
  CHECK_THROWS_AS(Store::check(folder), InputError);
  CHECK_THROWS_WITH(Store(folder), Says(message));
  CHECK_THROWS_AS(temp.reader(), InputError);
  CHECK((files_in(folder) == before));
}

TEST_CASE("a missing experiment gets a plain message") {
  const TempFolder temp;
  CHECK_NOTHROW(Store::check(temp.folder()));
  CHECK_THROWS_WITH(temp.reader(), Says("no such folder"));
  CHECK_FALSE(fs::exists(temp.folder().root()));

  put_file(temp.beside("sweep.yaml"), "");
  CHECK_THROWS_WITH(store::Reader(Folder(temp.beside("sweep.yaml"))), Says("is a file"));
  CHECK_THROWS_WITH(Store::check(Folder(temp.beside("sweep.yaml"))), Says("is not a folder"));

  const Store store(temp.folder());
  CHECK_THROWS_WITH(temp.reader(), Says("has not started"));
}

TEST_CASE("a head may be killed at any write while it creates the folder") {
  // A limit on the size of files ends the process at the first write that would pass it.
  int status = -1;
  int kills = 0;
  for (rlim_t bytes = 0; status != 0; bytes += 4096) {
    const TempFolder temp;
    status = in_child([&] {
      const rlimit size{bytes, bytes};
      const rlimit no_core{0, 0};
      ::setrlimit(RLIMIT_CORE, &no_core);
      ::setrlimit(RLIMIT_FSIZE, &size);
      std::signal(SIGXFSZ, SIG_DFL);
      Head head(temp.folder());
      start_one_trial(head);
      return true;
    });
    REQUIRE((status == 0 || WIFSIGNALED(status)));
    kills += status == 0 ? 0 : 1;

    REQUIRE_NOTHROW(Store::check(temp.folder()));
    Head head(temp.folder());
    CHECK(head.store.load().trials.size() == (status == 0 ? 1 : 0));
    CHECK(temp.reader().settings().name == "sweep");
  }
  CHECK(kills > 10);
}

TEST_CASE("a killed head's folder can be moved, read and resumed") {
  const TempFolder temp;
  REQUIRE(run_and_kill(temp.folder(), start_one_trial));
  REQUIRE_FALSE(fs::is_empty(temp.folder().database().concat("-wal")));
  const Folder moved(temp.beside("moved"));
  fs::rename(temp.folder().root(), moved.root());

  store::Reader reader(moved);
  CHECK_FALSE(reader.head_is_live());
  CHECK(reader.experiment().state == core::ExperimentState::interrupted);
  CHECK(reader.trial(TrialId{0}).value_or(core::TrialRecord{}).progress.iteration() == 1);
  CHECK(reader.attempts(TrialId{0}).at(0).end == core::EndReason::head_lost);
  CHECK(reader.workers().empty());
  CHECK(Head(moved).store.load().trials.at(0).state == core::TrialState::running);
}

TEST_CASE("a read-only folder can be read") {
  const TempFolder temp;
  const Folder folder = temp.folder();
  const bool was_killed = GENERATE(false, true);
  const bool has_index = GENERATE(false, true);
  CAPTURE(was_killed, has_index);
  if (was_killed) {
    REQUIRE(run_and_kill(folder, start_one_trial));
  } else {
    Head head(folder);
    start_one_trial(head);
  }
  if (!has_index) fs::remove(folder.database().concat("-shm"));
  if (!has_index && !was_killed) fs::remove(folder.database().concat("-wal"));

  for (const auto& entry : fs::directory_iterator(folder.root()))
    fs::permissions(entry.path(), fs::perms{0444});
  fs::permissions(folder.root(), fs::perms{0555});
  fs::permissions(folder.root().parent_path(), fs::perms{0755});
  CHECK(in_child([&] {
          constexpr uid_t kNobody = 65534;
          if (::geteuid() == 0 && ::setuid(kNobody) != 0) return false;  // root may write anywhere
          return temp.reader().best_trials(5).size() == 1 && !store::owner_of(folder);
        }) == 0);
  fs::permissions(folder.root(), fs::perms{0755});
}

TEST_CASE("the database is not opened beside a head on another host") {
  const TempFolder temp;
  Head head(temp.folder());
  start_one_trial(head);
  temp.reader().copy_to(temp.beside("copy.db"));
  put_file(temp.folder().lock_file(), "42 node-3.example\n");
  CHECK_THROWS_WITH(temp.reader(), Says("a head on node-3.example"));

  store::Reader reader(temp.folder(), temp.beside("copy.db"));
  CHECK(reader.experiment().state == core::ExperimentState::running);
  CHECK(reader.workers().size() == 1);
}
