#include <sys/stat.h>

#include <fstream>
#include <random>

#include "os/scratch.hpp"
#include "support/catch.hpp"
#include "transfer/fetcher.hpp"
#include "transfer/lender.hpp"
#include "transfer/pack.hpp"

namespace ratchet::transfer {
namespace {

namespace fs = std::filesystem;

void write(const fs::path& path, std::size_t size, unsigned seed) {
  std::string bytes(size, '\0');
  std::minstd_rand bits(seed);
  for (char& byte : bytes) byte = static_cast<char>(bits());
  fs::create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << bytes;
}

/// A lender and a fetcher with real folders. `network` stands between them.
struct Link {
  static constexpr TransferId kId{1};
  static constexpr std::size_t kFrozenBytes = 3 * kChunkBytes + 1;
  static constexpr std::size_t kWeightBytes = 2 * kChunkBytes;

  Link() {
    write(source / "empty", 0, 1);
    write(source / "model/frozen", kFrozenBytes, 2);
    write(source / "model/run \xff.sh", 10, 3);
    write(source / "weights", kWeightBytes, 4);
    fs::permissions(source / "model/run \xff.sh", fs::perms::owner_exec, fs::perm_options::add);
    fs::create_directory(source / "nothing");
    manifest = pack(source).manifest;
  }

  /// Throws what the fetch ends with.
  void fetch(const std::vector<LocalFolder>& known = {}) {
    std::exception_ptr outcome;
    lender.lend(kId, {source, manifest});
    const auto ask = [this](const msg::Fetch& wanted) {
      lender.serve(wanted, [this](const msg::Chunk& chunk) { network(chunk); });
    };
    fetcher.fetch({kId, {target, manifest}, known, true, ask, [&](const std::exception_ptr& error) {
                     outcome = error;
                     loop.stop();
                   }});
    loop.run();
    if (outcome) std::rethrow_exception(outcome);
  }

  bool arrived_whole() const { return *pack(target).manifest == *manifest; }

  os::Scratch scratch{fs::temp_directory_path()};
  fs::path source = scratch.path() / "source";
  fs::path target = scratch.path() / "target";
  std::shared_ptr<const Manifest> manifest;
  os::Loop loop;
  Lender lender{loop};
  Fetcher fetcher{loop};
  std::function<void(msg::Chunk)> network = [this](msg::Chunk chunk) { fetcher.on_chunk(std::move(chunk)); };
};

TEST_CASE("a folder arrives whole though chunks are lost, repeated and reordered") {
  const unsigned seed = GENERATE(range(1U, 9U));
  Link link;
  std::mt19937 bits(seed);
  std::vector<msg::Chunk> seen;
  os::Timer reconnect(link.loop, [&] { link.fetcher.repeat(); });
  link.network = [&](const msg::Chunk& chunk) {
    seen.push_back(chunk);
    if (bits() % 2 == 0) link.fetcher.on_chunk(seen[bits() % seen.size()]);
    if (bits() % 3 != 0) link.fetcher.on_chunk(chunk);
    reconnect.set_in(0.005);
  };
  link.fetch();
  CHECK(link.arrived_whole());
}

TEST_CASE_METHOD(Link, "a lost last chunk is asked for again") {
  bool lost = false;
  network = [&](const msg::Chunk& chunk) {
    if (chunk.offset + chunk.bytes.size() < stream_size(*manifest) || std::exchange(lost, true))
      fetcher.on_chunk(chunk);
  };
  fetch();
  CHECK(lost);
  CHECK(arrived_whole());
}

TEST_CASE_METHOD(Link, "unchanged files are not sent again") {
  const LocalFolder earlier{scratch.path() / "earlier", manifest};
  fs::copy(source, earlier.folder, fs::copy_options::recursive);
  write(source / "weights", kWeightBytes, 5);
  fs::rename(source / "model/frozen", source / "renamed");
  manifest = pack(source).manifest;
  std::uint64_t needed = kWeightBytes;

  SECTION("if the earlier copy is intact") {}
  SECTION("unless the earlier copy is damaged") {
    write(earlier.folder / "model/frozen", kFrozenBytes, 6);
    needed += kFrozenBytes;
  }
  SECTION("unless the earlier copy is gone") {
    fs::remove_all(earlier.folder);
    needed = stream_size(*manifest);
  }
  std::map<std::uint64_t, std::uint64_t> chunks;  // by offset, since a slow machine causes repeats
  network = [&](const msg::Chunk& chunk) {
    chunks[chunk.offset] = chunk.bytes.size();
    fetcher.on_chunk(chunk);
  };
  fetch({earlier});
  for (const auto& [offset, size] : chunks) needed -= size;
  CHECK(needed == 0);
  CHECK(arrived_whole());
}

TEST_CASE_METHOD(Link, "damage is reported, and leaves no folder") {
  SECTION("other bytes") { write(source / "weights", kWeightBytes, 5); }
  SECTION("a shorter file") { fs::resize_file(source / "weights", 1); }
  SECTION("a longer file") { fs::resize_file(source / "weights", kWeightBytes + 1); }
  SECTION("a missing file") { fs::remove(source / "weights"); }
  SECTION("a link in place of a file") {
    fs::rename(source / "weights", scratch.path() / "outside");
    fs::create_symlink(scratch.path() / "outside", source / "weights");
  }
  SECTION("a bit that flips on the way") {
    network = [&](msg::Chunk chunk) {
      chunk.bytes.back() ^= 1;
      fetcher.on_chunk(std::move(chunk));
    };
  }
  CHECK_THROWS_AS(fetch(), DamagedFile);
  CHECK(!fs::exists(target));
}

TEST_CASE_METHOD(Link, "an abandoned transfer leaves no folder") {
  network = [&](const msg::Chunk& chunk) {
    fetcher.on_chunk(chunk);
    fetcher.abandon(kId);
  };
  CHECK_THROWS_AS(fetch(), Unavailable);
  CHECK(!fs::exists(target));
}

TEST_CASE_METHOD(Link, "a fetch outside the stream or of another transfer gets no answer") {
  const std::uint64_t size = stream_size(*manifest);
  lender.lend(kId, {source, manifest});
  for (const msg::Fetch& wanted : {msg::Fetch{TransferId{2}, 0, 1}, msg::Fetch{kId, size, 1},
                                   msg::Fetch{kId, ~0ULL, 2}, msg::Fetch{kId, 0, kChunkBytes + 1}})
    lender.serve(wanted, [](const msg::Chunk& /*chunk*/) { FAIL_CHECK("it was answered"); });
  lender.serve({kId, size - 1, 1}, [&](const msg::Chunk& chunk) {
    CHECK(chunk.bytes.size() == 1);
    loop.stop();
  });
  loop.run();
}

TEST_CASE_METHOD(Link, "pipes, and links that leave the folder, are not packed") {
  SECTION("a link to a folder") { fs::create_directory_symlink(scratch.path(), source / "odd"); }
  SECTION("a link to a file") { fs::create_symlink("../weights", source / "odd"); }
  SECTION("a pipe") { REQUIRE(::mkfifo((source / "odd").c_str(), 0600) == 0); }
  CHECK_THROWS_WITH(pack(source), Says("`odd` is a"));
}

}  // namespace
}  // namespace ratchet::transfer
