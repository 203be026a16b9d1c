#include "script/private_folder.hpp"

#include <algorithm>
#include <deque>
#include <vector>

#include "script/file_names.hpp"

namespace ratchet::script {
namespace {

namespace fs = std::filesystem;

/// A folder with more entries than this is taken for a data set.
constexpr std::size_t kMostInFolder = 200;
constexpr std::size_t kMostEntries = 5000;
constexpr std::uintmax_t kLargestCopy = 16 << 20;
constexpr std::uintmax_t kMostCopied = 128 << 20;
/// A model that an earlier run has left in the project is likely to be written again, so it is worth far
/// more.
constexpr std::uintmax_t kMostCopiedOfModels = std::uintmax_t{4} << 30;

/// Sorted. It stops after `most` and one more.
std::vector<fs::directory_entry> entries_of(const fs::path& folder, std::size_t most) {
  std::vector<fs::directory_entry> entries;
  std::error_code unreadable;
  for (fs::directory_iterator found(folder, unreadable), end;
       !unreadable && found != end && entries.size() <= most; found.increment(unreadable))
    entries.push_back(*found);
  std::sort(entries.begin(), entries.end());
  return entries;
}

bool is_worth_entering(const fs::path& folder) {
  std::error_code unreadable;
  const std::size_t most = is_output_name(folder.native()) ? kMostEntries : kMostInFolder;
  return !folder.filename().native().starts_with('.') && !is_ratchets_own(folder) &&
         !fs::exists(folder / "pyvenv.cfg", unreadable) && entries_of(folder, most).size() <= most;
}

}  // namespace

bool leads_up(const fs::directory_entry& entry) {
  std::error_code unreadable;
  return entry.is_symlink(unreadable) &&
         (fs::canonical(entry.path().parent_path(), unreadable) / "")
             .native()
             .starts_with((fs::canonical(entry.path(), unreadable) / "").native());
}

bool is_ratchets_own(const fs::path& folder) {
  const std::string name = folder.filename();
  std::error_code unreadable;
  return name == "ratchet-results" || name == "ratchet-heads" || name.starts_with("ratchet-scratch-") ||
         name.starts_with("ratchet-trial-") || fs::exists(folder / "head.lock", unreadable);
}

std::set<std::string> mirror_project(const fs::path& project, const fs::path& folder) {
  std::set<std::string> made;
  std::uintmax_t room_for_small = kMostCopied;
  std::uintmax_t room_for_models = kMostCopiedOfModels;
  fs::create_directories(folder);
  for (std::deque<fs::path> waiting{""}; !waiting.empty(); waiting.pop_front()) {
    for (const fs::directory_entry& entry :
         entries_of(project / waiting.front(), static_cast<std::size_t>(-2))) {
      const fs::path name = waiting.front() / entry.path().filename();
      std::error_code unusable;
      const fs::file_status there = fs::symlink_status(folder / name, unusable);
      const bool is_folder = entry.is_directory(unusable) && !leads_up(entry);
      if (is_folder && fs::is_directory(there)) waiting.push_back(name);
      if (fs::exists(there) || name.filename() == "__pycache__") continue;

      made.insert(name);
      const bool is_file = entry.is_regular_file(unusable);
      const std::uintmax_t size = is_file ? entry.file_size(unusable) : 0;
      const bool is_model = is_model_name(name.native());
      std::uintmax_t& room = is_model ? room_for_models : room_for_small;
      if (is_folder && made.size() < kMostEntries && is_worth_entering(entry.path())) {
        fs::create_directory(folder / name);
        waiting.push_back(name);
      } else if (is_file && (is_model || size <= kLargestCopy) && size <= room &&
                 fs::copy_file(entry.path(), folder / name, unusable)) {
        fs::last_write_time(folder / name, entry.last_write_time(unusable), unusable);
        room -= size;
      } else {
        fs::create_symlink(entry.path(), folder / name);
      }
    }
  }
  return made;
}

}  // namespace ratchet::script
