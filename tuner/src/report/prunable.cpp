#include "report/prunable.hpp"

#include <algorithm>
#include <set>

#include "report/picker.hpp"

namespace ratchet::report {
namespace {

bool is_over(const core::TrialRecord& trial) {
  return core::has_ended(trial.state) && trial.state != core::TrialState::cancelled;
}

std::set<TrialId> trials_to_keep(store::Reader& reader, std::int64_t keep) {
  std::set<TrialId> kept;
  std::int64_t unsettled = 0;
  reader.for_each_trial([&](const core::TrialRecord& trial) {
    if (!is_over(trial) || trial.forgotten) kept.insert(trial.id);
    unsettled += is_over(trial) ? 0 : 1;
  });
  std::int64_t settled = 0;
  for (const Evidence& config : reader.evidence()) {
    const bool is_open = config.is_open || (config.is_in_doubt && unsettled > 0);
    if (is_open || config.on_front || settled < keep) kept.insert(config.runs.begin(), config.runs.end());
    settled += is_open ? 0 : 1;
  }
  Picker picker(reader);
  settled = 0;
  const std::int64_t count = std::min(keep, reader.trial_count()) + unsettled;
  for (const Pick& pick : picker.leaders(Picker::Among::saved, static_cast<std::size_t>(count))) {
    if (settled == keep) break;
    kept.insert(pick.trial);
    settled += is_over(reader.trial(pick.trial).value_or(core::TrialRecord())) ? 1 : 0;
  }
  if (reader.objective().further.empty()) return kept;
  for (const Pick& pick : picker.front()) kept.insert(pick.trial);
  return kept;
}

}  // namespace

std::map<core::CheckpointName, std::uint64_t> prunable_checkpoints(store::Reader& reader, std::int64_t keep) {
  std::map<core::CheckpointName, std::uint64_t> prunable;
  // Without an answer nothing says which models matter.
  if (reader.objective().metric.empty() || reader.ranking(1).empty()) return prunable;
  const std::set<TrialId> kept = trials_to_keep(reader, keep);
  reader.for_each_checkpoint([&](const core::CheckpointRecord& checkpoint) {
    if (!kept.contains(checkpoint.name.trial))
      prunable[checkpoint.name] = stream_size(reader.manifest(checkpoint.name));
  });
  return prunable;
}

}  // namespace ratchet::report
