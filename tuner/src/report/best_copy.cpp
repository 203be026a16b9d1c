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

/// A pick, with the files of its model.
struct Model {
  Pick pick;
  Manifest manifest;
};

/// The reader is gone before the copying starts, which may take long.
std::pair<Best, std::vector<Model>> look_up(const store::Reopen& reopen, const Selection& selection) {
  store::Reader reader = reopen();
  Best best = find_best(reader, selection);
  std::vector<Model> models;
  for (const Pick& pick : best.top.empty() ? std::vector<Pick>{best} : best.top)
    models.push_back({pick, pick.checkpoint ? reader.manifest(pick.checkpoint->name) : Manifest()});
  return {std::move(best), std::move(models)};
}

bool have_same_checkpoint(const Pick& a, const Pick& b) {
  return a.checkpoint && b.checkpoint && a.checkpoint->attempt == b.checkpoint->attempt &&
         a.checkpoint->number == b.checkpoint->number && a.checkpoint->name == b.checkpoint->name;
}

}  // namespace

std::string config_file_beside(const Manifest& checkpoint) {
  std::string name = "config.json";
  while (std::ranges::count(checkpoint, name, &ManifestEntry::path) > 0) name.insert(0, "ratchet-");
  return name;
}

Best copy_best(const store::Folder& folder, const store::Reopen& reopen, const fs::path& to,
               const Selection& selection) {
  constexpr int kTries = 100;
  auto [best, models] = look_up(reopen, selection);
  Destination destination(to);
  for (int tries = 0; tries < kTries; ++tries) {
    const fs::path& draft = destination.new_draft();
    std::optional<fs::path> bad_file;
    Pick tried;
    for (auto model = models.begin(); model != models.end() && !bad_file; ++model) {
      tried = model->pick;
      const fs::path place =
          selection.top ? draft / fmt::format("trial-{}", static_cast<std::int64_t>(tried.trial)) : draft;
      fs::create_directory(place);
      if (tried.checkpoint)
        bad_file = copy_files(folder.checkpoint(tried.checkpoint->name), place, model->manifest);
      const std::string name = config_file_beside(model->manifest);
      store::write_file(place / name, tried.config + "\n");
      best.copied_to = selection.top ? to : to / name;
    }
    if (!bad_file) {
      destination.publish();
      return best;
    }

    // The head removes a checkpoint's row before its files, so one that still has its row was not pruned.
    std::tie(best, models) = look_up(reopen, selection);
    if (std::ranges::any_of(models,
                            [&](const Model& model) { return have_same_checkpoint(tried, model.pick); })) {
      throw std::runtime_error(fmt::format("the best checkpoint is damaged: {} is missing or has changed",
                                           printable(bad_file->native())));
    }
  }
  throw std::runtime_error("the best checkpoint is replaced faster than it can be copied; try again later");
}

}  // namespace ratchet::report
