#include "core/worker_health.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

namespace ratchet::core {
namespace {

/// One trial that passes on its second try may only be flaky. A worker that has done well gets one more
/// doubt.
constexpr std::size_t kFewestPassed = 2;
/// On a worker that has done well, a shorter run of failures is more likely one of bad configs.
constexpr std::size_t kFewestFailures = 4;
/// A sick worker fails at once, so it could use up all samples before a sound one has ended its first trial.
constexpr std::size_t kMostUncheckedFailures = 16;

}  // namespace

WorkerHealth::WorkerHealth(const Pool& pool, Journal& journal, const RevisionRecord& revision,
                           std::vector<TrackRecord> stored)
    : pool_(pool), journal_(journal), revision_(revision) {
  for (TrackRecord& record : stored) {
    const bool has_ended =
        record.local && record.failed_at.empty() && !pool.workers().contains(record.worker);
    if (record.revision != revision.number || has_ended) {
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

void WorkerHealth::on_own_failure(TrialId trial) {
  for (const WorkerId suspect : suspects_) {
    if (std::erase(records_.at(suspect).confirmed, trial) > 0) save(records_.at(suspect));
  }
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

std::set<WorkerId> WorkerHealth::failing_unchecked() const {
  std::set<WorkerId> workers = unproven();
  std::erase_if(workers, [&](WorkerId worker) {
    return records_.at(worker).failed_at.size() < kMostUncheckedFailures || does_well_elsewhere(worker);
  });
  return workers;
}

bool WorkerHealth::is_proven(WorkerId worker) const {
  const auto found = records_.find(worker);
  return found != records_.end() && found->second.has_done_well && found->second.failed_at.empty();
}

bool WorkerHealth::does_well_elsewhere(WorkerId worker) const {
  return std::ranges::any_of(pool_.workers(), [&](const auto& other) {
    return is_proven(other.first) && !are_one_machine(worker, other.first);
  });
}

bool WorkerHealth::is_doubtful(const TrackRecord& record, TrialId trial, std::int64_t failures) const {
  if (failures == 0 || forgiven_.contains(trial)) return false;
  const std::size_t trials = record.failed_at.size();
  if (record.has_done_well) {
    return std::ranges::count(record.confirmed, trial) >= failures && trials > 1 &&
           trials * static_cast<std::size_t>(failures) >= kFewestFailures;
  }
  const auto has_done_well = [&](WorkerId other) {
    return records_.contains(other) && records_.at(other).has_done_well;
  };
  return (trials > 1 || failures > 1) && std::ranges::none_of(failed_on(trial), has_done_well);
}

std::vector<TrialId> WorkerHealth::take_doubtful(const std::function<std::int64_t(TrialId)>& final_failures) {
  std::vector<TrialId> doubtful;
  for (const WorkerId worker : suspects_) {
    TrackRecord& record = records_.at(worker);
    if (record.confirmed.empty() || !does_well_elsewhere(worker)) continue;
    for (const TrialId trial : std::set(record.confirmed.begin(), record.confirmed.end())) {
      if (!is_doubtful(record, trial, final_failures(trial))) continue;
      std::erase(record.confirmed, trial);
      record.forgiven.insert(trial);
      forgiven_.insert(trial);
      save(record);
      doubtful.push_back(trial);
    }
  }
  return doubtful;
}

std::vector<WorkerHealth::Diagnosis> WorkerHealth::take_diagnoses() {
  std::vector<Diagnosis> diagnoses;
  if (!std::exchange(has_news_, false)) return diagnoses;
  for (const WorkerId worker : suspects_) {
    const TrackRecord& record = records_.at(worker);
    if (!pool_.workers().contains(worker) || pool_.worker(worker).health != Health::active ||
        record.passed_elsewhere.size() < kFewestPassed + (record.has_done_well ? 1 : 0))
      continue;
    diagnoses.push_back({worker, fmt::format("{} trials failed there and passed on another worker: {}",
                                             record.passed_elsewhere.size(), record.cause)});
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
