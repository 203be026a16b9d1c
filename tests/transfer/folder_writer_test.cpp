#include "transfer/folder_writer.hpp"

#include <fstream>
#include <memory>
#include <string>

#include "os/scratch.hpp"
#include "support/catch.hpp"
#include "transfer/pack.hpp"

namespace ratchet::transfer {
namespace {

namespace fs = std::filesystem;

/// A folder with the one file `weights`, of 4 bytes.
LocalFolder make_checkpoint(const fs::path& folder) {
  fs::create_directory(folder);
  std::ofstream(folder / "weights") << "1234";
  return {folder, pack(folder).manifest};
}

TEST_CASE("a known file that cannot be read is fetched, or copied from the next place") {
  const os::Scratch scratch(fs::temp_directory_path());
  const LocalFolder intact = make_checkpoint(scratch.path() / "intact");
  const LocalFolder damaged{scratch.path() / "damaged", intact.manifest};
  fs::create_directories(damaged.folder / "weights");

  FolderWriter fetching({scratch.path() / "fetched", intact.manifest}, false);
  REQUIRE(fetching.begin({damaged}).size() == 1);
  fetching.write("1234");
  CHECK(*pack(scratch.path() / "fetched").manifest == *intact.manifest);

  FolderWriter copying({scratch.path() / "copied", intact.manifest}, false);
  CHECK(copying.begin({damaged, intact}).empty());
  CHECK(*pack(scratch.path() / "copied").manifest == *intact.manifest);
}

// To try each of them for each of them would take hours.
TEST_CASE("the most files that a checkpoint may have are all equal, and their known folder is gone") {
  const os::Scratch scratch(fs::temp_directory_path());
  ManifestEntry entry = make_checkpoint(scratch.path() / "one").manifest->front();
  const auto manifest = std::make_shared<Manifest>();
  while (manifest->size() < kMaxCheckpointFiles) {
    entry.path = std::to_string(manifest->size());
    manifest->push_back(entry);
  }
  const auto spans =
      FolderWriter({scratch.path() / "new", manifest}, false).begin({{scratch.path() / "gone", manifest}});
  REQUIRE(spans.size() == 1);
  CHECK(spans[0].length == 4 * kMaxCheckpointFiles);
}

}  // namespace
}  // namespace ratchet::transfer
