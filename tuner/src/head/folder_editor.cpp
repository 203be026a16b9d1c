#include "head/folder_editor.hpp"

#include "core/editor.hpp"
#include "experiment/settings.hpp"
#include "head/admission.hpp"
#include "head/checkpoint_files.hpp"
#include "os/loop.hpp"
#include "os/scratch.hpp"
#include "store/lock.hpp"

namespace ratchet::head {

std::optional<std::vector<TrialId>> edit_folder(const store::Folder& folder,
                                                const core::RequestRecord& request) {
  std::optional<store::Lock> lock;
  try {
    lock.emplace(folder, store::Lock::Term::brief);
  } catch (const InputError&) {
    return std::nullopt;
  }
  store::Store store(folder);
  // A request that needs an opening is stored in the first round, and carried out in the second.
  while (true) {
    const std::string yaml = store.settings().value_or("");
    Experiment settings = experiment::from_stored(yaml, folder.settings().string());
    experiment::stand_in_for_own_parts(yaml, settings);
    core::Opening opening = reopening_of(std::move(settings), store);
    CheckpointFiles files(folder, opening.stored.checkpoints);
    const core::Edit edit = core::edit(std::move(opening), request, os::unix_time());
    store.commit(edit.writes);
    os::remove_quietly(folder.staging());
    for (const auto& [name, row] : edit.writes.checkpoints) {
      if (row) continue;
      std::filesystem::create_directory(folder.staging());
      files.remove(name);
      os::remove_quietly(folder.staging());
    }
    if (edit.request.done_at) return edit.request.trials;
  }
}

}  // namespace ratchet::head
