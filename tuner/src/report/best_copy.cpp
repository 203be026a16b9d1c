#include <fcntl.h>

#include <algorithm>
#include <stdexcept>
#include <system_error>
#include <vector>

#include <fmt/format.h>

#include "report/best.hpp"
#include "report/names.hpp"
#include "store/file.hpp"
#include "transfer/folder_writer.hpp"

namespace ratchet::report {
namespace {

namespace fs = std::filesystem;

/// The user's folder, and a draft inside it, so that no file appears under its own name before all are whole.
class Destination {
 public:
  explicit Destination(fs::path path) : path_(std::move(path)), draft_(path_ / ".ratchet-partial") {
    const auto is_draft = [&](const fs::directory_entry& entry) {
      return entry.path() == draft_;
    };  // of a killed copy
    if (fs::exists(path_) &&
        !(fs::is_directory(path_) && std::all_of(fs::directory_iterator(path_), {}, is_draft)))
      throw InputError(path_.string() +
                       " exists and is not an empty folder; remove it, or choose another --out");
    is_ours_ = fs::create_directories(path_);
  }
  Destination(const Destination&) = delete;
  Destination& operator=(const Destination&) = delete;

  ~Destination() {
    std::error_code ignored;
    fs::remove_all(draft_, ignored);
    if (is_ours_) fs::remove(path_, ignored);  // only if it is empty
  }

  const fs::path& new_draft() {
    fs::remove_all(draft_);
    fs::create_directory(draft_);
    return draft_;
  }

  void publish() {
    const std::vector<fs::path> entries(fs::directory_iterator(draft_), fs::directory_iterator{});
    for (const fs::path& entry : entries) fs::rename(entry, path_ / entry.filename());
  }

 private:
  fs::path path_;
  fs::path draft_;
  bool is_ours_ = false;
};

/// Whether the original was there, and is what the manifest says.
bool copy_file(const fs::path& from, const fs::path& to, const ManifestEntry& entry, std::span<char> buffer) {
  std::optional<store::File> original = store::File::if_present(from);
  if (!original) return false;
  store::File copy(to, O_WRONLY | O_CREAT | O_EXCL, 0600);
  transfer::Hasher hasher;
  for (std::string_view bytes; !(bytes = original->read(buffer)).empty();) {
    hasher.add(bytes);
    copy.write(bytes);
  }
  copy.flush();
  return hasher.finish() == entry.hash;
}

/// Returns the first file that is missing or has changed, if any.
std::optional<fs::path> copy_files(const fs::path& from, const fs::path& to, const Manifest& manifest) {
  std::vector<char> buffer(1 << 20);
  for (const ManifestEntry& entry : manifest) {
    if (!transfer::create_unless_file(to, entry) &&
        !copy_file(from / entry.path, to / entry.path, entry, buffer))
      return from / entry.path;
  }
  transfer::set_modes_and_times(to, manifest);
  return std::nullopt;
}

/// The reader is gone before the copying starts, which may take long.
std::pair<Best, Manifest> look_up(const store::Reopen& reopen) {
  store::Reader reader = reopen();
  Best best = find_best(reader);
  Manifest manifest = best.checkpoint ? reader.manifest(best.checkpoint->name) : Manifest();
  return {std::move(best), std::move(manifest)};
}

bool have_same_checkpoint(const Best& a, const Best& b) {
  return a.checkpoint && b.checkpoint && a.checkpoint->attempt == b.checkpoint->attempt &&
         a.checkpoint->number == b.checkpoint->number && a.checkpoint->name == b.checkpoint->name;
}

}  // namespace

Best copy_best(const store::Folder& folder, const store::Reopen& reopen, const fs::path& to) {
  constexpr int kTries = 100;
  auto [best, manifest] = look_up(reopen);
  Destination destination(to);
  for (int tries = 0; tries < kTries; ++tries) {
    const fs::path& draft = destination.new_draft();
    const auto bad_file = best.checkpoint
                              ? copy_files(folder.checkpoint(best.checkpoint->name), draft, manifest)
                              : std::nullopt;
    if (!bad_file) {
      std::string name = "config.json";
      while (fs::exists(fs::symlink_status(draft / name))) name.insert(0, "ratchet-");
      store::write_file(draft / name, best.config + "\n");
      destination.publish();
      best.copied_config = to / name;
      return best;
    }

    // The head removes a checkpoint's row before its files, so one that still has its row was not pruned.
    const Best tried = best;
    std::tie(best, manifest) = look_up(reopen);
    if (have_same_checkpoint(tried, best)) {
      throw std::runtime_error(fmt::format("the best checkpoint is damaged: {} is missing or has changed",
                                           printable(bad_file->native())));
    }
  }
  throw std::runtime_error("the best checkpoint is replaced faster than it can be copied; try again later");
}

}  // namespace ratchet::report
