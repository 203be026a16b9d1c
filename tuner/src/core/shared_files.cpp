#include "core/shared_files.hpp"

namespace ratchet::core {

bool SharedFiles::on_rewritten(WorkerId worker, const std::string& host, const msg::Rewritten& write,
                               const std::set<TrialId>& suspects) {
  constexpr std::size_t kMostFiles = 10'000;
  if (files_.size() == kMostFiles) files_.clear();
  File& file = files_.try_emplace({host, write.path}, File{suspects, write.modified, worker}).first->second;
  // A worker watches only while it runs a trial, so two that see one write run trials in one folder.
  file.overlaps =
      file.overlaps || write.overlaps || (write.modified == file.modified && worker != file.witness);
  file.was_read = file.was_read || write.was_read;
  // Only the first word of a write counts. A later one may come when its writer has ended.
  if (write.modified > file.modified) {
    std::erase_if(file.suspects, [&](TrialId trial) { return !suspects.contains(trial); });
    file.modified = write.modified;
    file.witness = worker;
  }
  return file.suspects.empty() && file.overlaps && file.was_read;
}

std::string explain_clash(const std::string& path) {
  return "several trials write and read " + path +
         " while they overlap, so their results cannot be trusted; write `workdir: private` to give each "
         "trial a folder of its own, and start again with --fresh. If sharing that file is safe, write "
         "`workdir: shared`";
}

}  // namespace ratchet::core
