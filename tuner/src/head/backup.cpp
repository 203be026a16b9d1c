#include "head/backup.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "head/checkpoint_files.hpp"
#include "head/stored_credentials.hpp"
#include "job/url.hpp"
#include "mirror/lineage_file.hpp"
#include "mirror/pins.hpp"
#include "mirror/sender.hpp"
#include "os/scratch.hpp"
#include "store/lock.hpp"
#include "store/queue_file.hpp"

namespace ratchet::head {
namespace {

namespace fs = std::filesystem;

/// Whether this name at the top of a folder is the running head's own, or a database's file.
bool is_left_out(const std::string& name) {
  return name == "staging" || name == "cluster" || name.starts_with("ratchet-scratch-") ||
         store::is_reserved_name(name);
}

/// What is in `to` already stays.
void pin_tree(const fs::path& from, const fs::path& to) {
  std::error_code gone;
  const fs::file_status status = fs::symlink_status(from, gone);
  if (fs::is_directory(status)) {
    fs::create_directories(to);
    for (const fs::directory_entry& entry : fs::directory_iterator(from, gone))
      pin_tree(entry.path(), to / entry.path().filename());
    if (gone && gone != std::errc::no_such_file_or_directory) throw std::system_error(gone, from.string());
  } else if (!fs::exists(fs::symlink_status(to))) {
    if (fs::is_symlink(status)) fs::copy_symlink(from, to);
    if (fs::is_regular_file(status)) mirror::pin_file(from, to);
  }
}

void capture_experiment(const store::Folder& folder, const OpenReader& open, const store::Folder& copy) {
  const os::Scratch pins(copy.root());
  mirror::Moment moment = mirror::pin_moment(
      folder, [&] { return open(folder); }, [](const core::CheckpointRecord&) { return true; }, pins.path());
  moment.reader.copy_to(copy.database());
  for (const auto& [name, pinned] : moment.checkpoints) {
    fs::create_directories(copy.checkpoints(name.trial));
    fs::rename(pinned.folder, copy.checkpoint(name));
  }
  // Under a live head, the rest of `trials` is later than the database.
  const bool is_live = moment.reader.head_is_live();
  for (std::int64_t id = 0, count = is_live ? moment.reader.trial_count() : 0; id < count; ++id) {
    fs::create_directories(copy.trial(TrialId{id}));
    pin_tree(folder.older_log(TrialId{id}), copy.older_log(TrialId{id}));
    pin_tree(folder.log(TrialId{id}), copy.log(TrialId{id}));
  }
  for (const fs::directory_entry& entry : fs::directory_iterator(folder.root())) {
    if (!is_left_out(entry.path().filename()) && !(is_live && entry.path() == folder.trials()))
      pin_tree(entry.path(), copy.root() / entry.path().filename());
  }
  remove_stored_credentials(copy);
}

void check_checkpoints(const store::Folder& copy, const fs::path& top,
                       const std::function<void(std::string)>& warn) {
  store::Reader reader(copy);
  reader.for_each_checkpoint([&](const core::CheckpointRecord& checkpoint) {
    const fs::path path = copy.checkpoint(checkpoint.name);
    if (!holds_exactly(path, reader.manifest(checkpoint.name)))
      warn("the checkpoint " + path.lexically_relative(top).string() +
           " is missing or damaged, and so is its copy");
  });
}

void require_empty_folder(const fs::path& path, const store::Folder& source) {
  if (job::is_within(fs::weakly_canonical(path), fs::weakly_canonical(source.root())))
    throw InputError("the backup " + path.string() + " must not be inside the folder that it copies");
  const auto is_leftover = [](const fs::directory_entry& entry) {
    const std::string name = entry.path().filename();
    return name == "lost+found" || name.starts_with("ratchet-scratch-");
  };
  if (fs::exists(path) &&
      !(fs::is_directory(path) && std::all_of(fs::directory_iterator(path), {}, is_leftover)))
    throw InputError(path.string() + " exists and is not an empty folder; give each backup a new place");
}

/// The file that makes it an experiment's or a head's comes last.
void copy_to_folder(const fs::path& captured, const fs::path& path) {
  os::Scratch::sweep(path);
  const os::Scratch draft(path);
  os::output_of(
      {.argv = {"cp", "-RP", "--preserve=mode,timestamps", "--reflink=auto", captured, draft.path() / "copy"},
       .in_this_group = true});
  std::vector<fs::path> entries(fs::directory_iterator(draft.path() / "copy"), {});
  std::partition(entries.begin(), entries.end(),
                 [](const fs::path& entry) { return !store::is_reserved_name(entry.filename()); });
  if (::syncfs(os::File(path, O_RDONLY).descriptor()) != 0) os::throw_errno("cannot sync " + path.string());
  for (const fs::path& entry : entries) fs::rename(entry, path / entry.filename());
  os::sync(path);
}

}  // namespace

void capture(const store::Folder& folder, const OpenReader& open, const fs::path& into) {
  fs::create_directories(into);
  if (!store::is_head_folder(folder.root())) return capture_experiment(folder, open, store::Folder(into));
  pin_tree(folder.root() / store::kQueueFile, into / store::kQueueFile);
  for (const store::Folder& experiment : store::experiments_in(folder.root()))
    capture_experiment(experiment, open, store::Folder(into / experiment.root().filename()));
  for (const fs::directory_entry& entry : fs::directory_iterator(folder.root())) {
    const std::string name = entry.path().filename();
    if (!name.starts_with("ratchet-scratch-") && !store::is_reserved_name(name) && !fs::exists(into / name) &&
        !store::owner_of(store::Folder(entry.path())))
      pin_tree(entry.path(), into / name);
  }
}

void back_up(const store::Folder& folder, const OpenReader& open, const mirror::Address& address,
             const std::function<void(std::string)>& warn) {
  store::is_head_folder(folder.root()) ? void(store::read_queue(folder.root())) : void(open(folder));
  mirror::require_restored(folder);
  const bool is_path = address.kind == mirror::Address::Kind::path;
  if (is_path) require_empty_folder(address.text, folder);
  if (!is_path && !mirror::place_at(address, {})->top().empty())
    throw InputError(address.text + " is not empty; give each backup a new place");

  const fs::path parent = ::access(folder.root().c_str(), W_OK) == 0 ? folder.root()
                          : is_path                                  ? fs::path(address.text)
                                                                     : fs::temp_directory_path();
  os::Scratch::sweep(parent);
  const os::Scratch scratch(parent);
  const store::Folder captured(scratch.path() / "copy");
  capture(folder, open, captured.root());
  if (is_path) {
    for (const store::Folder& experiment : store::is_head_folder(captured.root())
                                               ? store::experiments_in(captured.root())
                                               : std::vector{captured})
      check_checkpoints(experiment, captured.root(), warn);
    return copy_to_folder(captured.root(), address.text);
  }

  mirror::Collector collector(captured, "none", {[](const fs::path&) { return false; }, warn});
  mirror::Sender sender(address, {}, captured, collector);
  mirror::History history = sender.begin(std::nullopt, 0);
  sender.build_on(history, std::nullopt);
  sender.publish(true);
}

}  // namespace ratchet::head
