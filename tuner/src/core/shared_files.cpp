#include "core/shared_files.hpp"

#include <algorithm>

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
  file.is_model = write.is_model;
  // A trial has gone on from the model that another one left.
  const bool is_from_another =
      std::ranges::none_of(file.last_suspects, [&](TrialId trial) { return suspects.contains(trial); });
  if (write.was_read_first && write.is_model && !file.last_suspects.empty() && is_from_another) return true;
  // Only the first word of a write counts. A later one may come when its writer has ended.
  if (write.modified > file.modified || file.last_suspects.empty()) file.last_suspects = suspects;
  if (write.modified > file.modified) {
    std::erase_if(file.suspects, [&](TrialId trial) { return !suspects.contains(trial); });
    file.modified = write.modified;
    file.witness = worker;
  }
  return file.suspects.empty() && file.overlaps && file.was_read;
}

std::optional<std::string> SharedFiles::model_in_common(
    const std::function<bool(TrialId)>& has_completed) const {
  std::map<std::string, std::ptrdiff_t> models_on;
  for (const auto& [place, file] : files_) models_on[place.first] += file.is_model ? 1 : 0;
  if (models_on.size() != 1) return std::nullopt;  // The suspects may have had a machine each.
  for (const auto& [place, file] : files_) {
    if (file.is_model && file.overlaps && file.was_read &&
        std::ranges::count_if(file.suspects, has_completed) > models_on.at(place.first))
      return place.second;
  }
  return std::nullopt;
}

std::string explain_clash(const std::string& path) {
  return "several trials write and read " + path +
         ", so their results cannot be trusted; write `workdir: private` to give each "
         "trial a folder of its own, move any old copy of that file out of the project, and start again with "
         "--fresh. If sharing that file is safe, write "
         "`workdir: shared`";
}

}  // namespace ratchet::core
