#include "report/stints.hpp"

#include <algorithm>

#include "os/loop.hpp"
#include "store/heartbeat.hpp"
#include "store/queue_file.hpp"

namespace ratchet::report {
namespace {

using core::AttemptRecord;
using core::EndReason;

std::optional<double> last_save(store::Reader& reader, const AttemptRecord& attempt) {
  const std::vector<double> times = reader.save_times(attempt);
  if (times.empty()) return std::nullopt;
  return std::max(times.back(), attempt.started_at);
}

bool was_interrupted(const AttemptRecord& attempt, bool is_last) {
  return attempt.end == EndReason::notice || attempt.end == EndReason::worker_lost ||
         attempt.end == EndReason::head_lost || (attempt.end == EndReason::failed && !is_last);
}

/// Where the attempt after this one began, or will.
std::int64_t resumed_from(store::Reader& reader, const std::vector<AttemptRecord>& attempts,
                          std::size_t index) {
  if (index + 1 < attempts.size()) return attempts[index + 1].from_iteration;
  const auto checkpoints = reader.checkpoints(attempts[index].trial);
  return checkpoints.empty() ? 0 : checkpoints.back().name.iteration;
}

// The results up to both iterations are still in the history, so these are the times that the steps took.
Interruption cost_of_steps(store::Reader& reader, const AttemptRecord& attempt, std::int64_t resumed) {
  const auto time_at = [&](std::int64_t iteration) {
    return reader.result(attempt.trial, iteration).value_or(Result()).total_seconds;
  };
  const Work reached{attempt.to_iteration, time_at(attempt.from_iteration) + attempt.step_seconds};
  if (resumed >= reached.steps) return {{}, reached};
  return {{reached.steps - resumed, std::max(reached.seconds - time_at(resumed), 0.0)}, reached};
}

}  // namespace

Stints::Stints(const store::Folder& folder, store::Reader& reader)
    : reader_(reader), lives_of_heads_(store::lives_of_heads(store::head_of(folder))) {}

double Stints::end_of(const AttemptRecord& attempt) const {
  const double end = std::max(attempt.started_at, attempt.ended_at.value_or(os::unix_time()));
  if (attempt.end != EndReason::head_lost) return end;
  // It is the next head that records such an end, at any time later.
  const auto next_head = lives_of_heads_.upper_bound(attempt.started_at);
  const double head_lived_until = next_head == lives_of_heads_.begin() ? 0 : std::prev(next_head)->second;
  const double worked_until = attempt.started_at + attempt.step_seconds + attempt.save_seconds;
  return std::min(end, std::max({head_lived_until, worked_until, last_save(reader_, attempt).value_or(0)}));
}

std::vector<Stint> Stints::of(const core::TrialRecord& trial) const {
  const std::vector<AttemptRecord> attempts = reader_.attempts(trial.id);
  std::vector<Stint> stints;
  bool has_saved = false;
  Seconds spent = 0;
  for (std::size_t i = 0; i < attempts.size(); ++i) {
    const AttemptRecord& attempt = attempts[i];
    Stint& stint =
        stints.emplace_back(Stint{attempt, end_of(attempt), attempt.from_iteration > 0 || has_saved});
    spent += stint.end - attempt.started_at;
    if (!was_interrupted(attempt, i + 1 == attempts.size())) continue;
    if (attempt.to_iteration > 0 || reader_.settings().command.empty()) {
      stint.interruption = cost_of_steps(reader_, attempt, resumed_from(reader_, attempts, i));
      continue;
    }
    const std::optional<double> saved_at = last_save(reader_, attempt);
    has_saved = has_saved || saved_at;
    const Seconds lost = std::max(stint.end - saved_at.value_or(attempt.started_at), 0.0);
    stint.interruption = Interruption{{0, lost}, {0, has_saved ? spent : lost}};
  }
  return stints;
}

std::vector<Stint> Stints::all() const {
  std::vector<Stint> stints;
  reader_.for_each_trial([&](const core::TrialRecord& trial) {
    for (Stint& stint : of(trial)) stints.push_back(std::move(stint));
  });
  std::ranges::stable_sort(stints, {}, [](const Stint& stint) { return stint.attempt.started_at; });
  return stints;
}

std::vector<Interruption> Stints::interruptions_of(const core::TrialRecord& trial) const {
  std::vector<Interruption> interruptions;
  if (trial.attempts <= 1 && trial.preemptions == 0 && trial.state == core::TrialState::completed) return {};
  for (const Stint& stint : of(trial)) {
    if (stint.interruption) interruptions.push_back(*stint.interruption);
  }
  return interruptions;
}

Seconds Stints::lost_before_results(const core::TrialRecord& trial) const {
  Seconds lost = 0;
  if (reader_.settings().command.empty()) return lost;
  for (const Interruption& one : interruptions_of(trial))
    lost += one.at_stake.steps == 0 ? one.lost.seconds : 0;
  return lost;
}

}  // namespace ratchet::report
