#include "core/worker_health.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

namespace ratchet::core {
namespace {

/// One trial that passes on its second try may only be flaky. A worker that has done well gets one more
/// doubt.
constexpr std::size_t kFewestPassed = 2;
/// Trials that have no retry can show nothing elsewhere, so there must be enough to rule out bad configs.
constexpr std::ptrdiff_t kFewestFailed = 5;

}  // namespace

WorkerHealth::WorkerHealth(const Pool& pool, Journal& journal, const RevisionRecord& revision,
                           std::vector<TrackRecord> stored)
    : pool_(pool), journal_(journal), revision_(revision) {
  for (TrackRecord& record : stored) {
    if (record.revision != revision.number) {
      journal_.writes().track_records[record.worker].reset();
      continue;
    }
    if (!record.failed_at.empty()) suspects_.insert(record.worker);
    forgiven_.insert(record.forgiven.begin(), record.forgiven.end());
    records_.emplace(record.worker, std::move(record));
  }
}

TrackRecord& WorkerHealth::record_of(WorkerId worker) {
  if (const auto found = records_.find(worker); found != records_.end()) return found->second;
  return records_[worker] = {.worker = worker, .local = pool_.worker(worker).machine.local};
}

void WorkerHealth::save(TrackRecord& record) {
  record.revision = revision_.number;
  journal_.writes().track_records[record.worker] = record;
  has_news_ = true;
}

void WorkerHealth::clear_failures(TrackRecord& record) {
  record.failed_at.clear();
  record.passed_elsewhere.clear();
  record.confirmed.clear();
  record.cause.clear();
  suspects_.erase(record.worker);
  save(record);
}

bool WorkerHealth::is_local(WorkerId worker) const {
  const auto found = records_.find(worker);
  return found != records_.end() ? found->second.local : pool_.worker(worker).machine.local;
}

bool WorkerHealth::are_one_machine(WorkerId one, WorkerId other) const {
  return one == other || (is_local(one) && is_local(other));
}

void WorkerHealth::on_failure(WorkerId worker, const AttemptRecord& attempt) {
  TrackRecord& record = record_of(worker);
  record.failed_at[attempt.trial] = attempt.to_iteration;
  record.cause = attempt.cause.substr(0, attempt.cause.find('\n'));
  suspects_.insert(worker);
  save(record);
}

void WorkerHealth::on_confirmed(WorkerId worker, const AttemptRecord& attempt) {
  const auto found = records_.find(worker);
  if (found == records_.end() || !found->second.failed_at.contains(attempt.trial)) return;
  found->second.confirmed.push_back(attempt.trial);
  save(found->second);
}

void WorkerHealth::on_progress(WorkerId worker, TrialId trial, std::int64_t iteration, bool concluded) {
  for (const WorkerId suspect : suspects_) {
    TrackRecord& record = records_.at(suspect);
    const auto failure = record.failed_at.find(trial);
    // It may have failed in the save after its next step.
    if (failure != record.failed_at.end() && !are_one_machine(worker, suspect) &&
        (concluded || iteration > failure->second + 1) && record.passed_elsewhere.insert(trial).second)
      save(record);
  }
  if (!concluded) return;
  TrackRecord& record = record_of(worker);
  if (!std::exchange(record.has_done_well, true) || !record.failed_at.empty()) clear_failures(record);
}

void WorkerHealth::on_lost(WorkerId worker) {
  const auto found = records_.find(worker);
  if (found == records_.end() || !found->second.confirmed.empty() || !found->second.forgiven.empty()) return;
  records_.erase(found);
  suspects_.erase(worker);
  journal_.writes().track_records[worker].reset();
}

void WorkerHealth::forget_failures() {
  while (!suspects_.empty()) clear_failures(records_.at(*suspects_.begin()));
}

std::set<WorkerId> WorkerHealth::failed_on(TrialId trial) const {
  std::set<WorkerId> workers;
  for (const WorkerId suspect : suspects_) {
    if (!records_.at(suspect).failed_at.contains(trial) || !workers.insert(suspect).second) continue;
    if (!is_local(suspect)) continue;
    for (const auto& [id, other] : pool_.workers()) {
      if (other.machine.local) workers.insert(id);
    }
  }
  return workers;
}

std::set<WorkerId> WorkerHealth::unproven() const {
  std::set<WorkerId> workers = suspects_;
  std::erase_if(workers, [&](WorkerId worker) { return records_.at(worker).has_done_well; });
  return workers;
}

bool WorkerHealth::has_failed_only_on(WorkerId worker, TrialId trial) const {
  const auto is_here = [&](WorkerId other) { return are_one_machine(worker, other); };
  return !forgiven_.contains(trial) && std::ranges::all_of(failed_on(trial), is_here);
}

bool WorkerHealth::does_well_elsewhere(WorkerId worker) const {
  return std::ranges::any_of(records_, [&](const auto& other) {
    return other.second.has_done_well && other.second.failed_at.empty() &&
           pool_.workers().contains(other.first) && !are_one_machine(worker, other.first);
  });
}

std::vector<TrialId> WorkerHealth::take_doubtful(const std::function<std::int64_t(TrialId)>& final_failures) {
  std::vector<TrialId> doubtful;
  for (const WorkerId worker : suspects_) {
    TrackRecord& record = records_.at(worker);
    if (record.has_done_well || record.confirmed.empty() || !does_well_elsewhere(worker)) continue;
    for (const TrialId trial : std::set(record.confirmed.begin(), record.confirmed.end())) {
      const auto has_done_well = [&](WorkerId other) {
        return records_.contains(other) && records_.at(other).has_done_well;
      };
      if (final_failures(trial) < (record.failed_at.size() > 1 ? 1 : 2) || forgiven_.contains(trial) ||
          std::ranges::any_of(failed_on(trial), has_done_well))
        continue;
      std::erase(record.confirmed, trial);
      record.forgiven.insert(trial);
      forgiven_.insert(trial);
      save(record);
      doubtful.push_back(trial);
    }
  }
  return doubtful;
}

std::string WorkerHealth::reason_to_set_aside(WorkerId worker, const TrackRecord& record) const {
  if (record.passed_elsewhere.size() >= kFewestPassed + (record.has_done_well ? 1 : 0))
    return fmt::format("{} trials failed there and passed on another worker: {}",
                       record.passed_elsewhere.size(), record.cause);
  if (record.has_done_well || std::ssize(record.failed_at) < kFewestFailed) return {};
  const auto failed = std::ranges::count_if(
      record.failed_at, [&](const auto& failure) { return has_failed_only_on(worker, failure.first); });
  if (failed < kFewestFailed || !does_well_elsewhere(worker)) return {};
  return fmt::format("all {} trials failed there, while trials pass on another worker: {}",
                     record.failed_at.size(), record.cause);
}

std::vector<WorkerHealth::Diagnosis> WorkerHealth::take_diagnoses() {
  std::vector<Diagnosis> diagnoses;
  if (!std::exchange(has_news_, false)) return diagnoses;
  for (const WorkerId worker : suspects_) {
    if (!pool_.workers().contains(worker) || pool_.worker(worker).health != Health::active) continue;
    if (std::string reason = reason_to_set_aside(worker, records_.at(worker)); !reason.empty())
      diagnoses.push_back({worker, std::move(reason)});
  }
  return diagnoses;
}

std::vector<TrialId> WorkerHealth::take_failures(WorkerId worker) {
  const auto found = records_.find(worker);
  if (found == records_.end()) return {};
  std::vector<TrialId> trials = std::exchange(found->second.confirmed, {});
  found->second.forgiven.insert(trials.begin(), trials.end());
  forgiven_.insert(trials.begin(), trials.end());
  save(found->second);
  return trials;
}

}  // namespace ratchet::core
