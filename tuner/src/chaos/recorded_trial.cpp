#include "chaos/recorded_trial.hpp"

#include <algorithm>
#include <utility>

namespace ratchet::chaos {
namespace {

std::optional<Fault> fault_that_ended(const core::AttemptRecord& attempt) {
  const auto fault = [&](FaultKind kind) {
    return Fault{kind, static_cast<std::int64_t>(attempt.trial), attempt.to_iteration};
  };
  if (attempt.end == core::EndReason::notice) return fault(FaultKind::notice);
  if (attempt.end == core::EndReason::worker_lost) return fault(FaultKind::node_kill);
  if (attempt.end == core::EndReason::head_lost) return fault(FaultKind::head_kill);
  return std::nullopt;
}

}  // namespace

std::int64_t RecordedTrial::cloned_at() const {
  if (!record.parent) return 0;
  return attempts.empty() ? record.inherited : attempts.front().from_iteration;
}

Beginning RecordedTrial::beginning_before(std::int64_t result) const {
  const auto found = std::find_if(beginnings.rbegin(), beginnings.rend(),
                                  [&](const Beginning& one) { return one.iteration < result; });
  return found == beginnings.rend() ? Beginning{} : *found;
}

std::int64_t RecordedTrial::restores() const {
  std::int64_t count = 0;
  for (std::size_t i = 0; i < attempts.size(); ++i)
    count += beginnings[i].restored && beginnings[i].fault && attempts[i].results > 0 ? 1 : 0;
  return count;
}

std::vector<RecordedTrial> read_trials(store::Reader& reader) {
  std::vector<RecordedTrial> trials;
  reader.for_each_trial([&](const core::TrialRecord& record) {
    RecordedTrial& trial = trials.emplace_back();
    trial.record = record;
    trial.attempts = reader.attempts(record.id);
    Beginning next;
    for (const core::AttemptRecord& attempt : trial.attempts) {
      next.iteration = attempt.from_iteration;
      // A checkpoint of iteration 0 is one that was saved inside the first step.
      next.restored = next.after && (next.iteration > 0 || trial.saves > 0);
      trial.beginnings.push_back(next);
      trial.saves += std::ssize(reader.save_times(attempt));
      next = {.after = attempt.end, .fault = fault_that_ended(attempt)};
    }
  });
  return trials;
}

History read_history(store::Reader& reader, TrialId trial) {
  History history;
  reader.for_each_result_of(
      trial, [&](const Result& result) { history[result.iteration] = Metrics::from_json(result.metrics); });
  return history;
}

std::vector<Fault> landed_faults(const std::vector<Strike>& strikes,
                                 const std::vector<RecordedTrial>& trials) {
  std::map<std::ptrdiff_t, Fault> by_strike;
  for (const RecordedTrial& trial : trials) {
    for (const core::AttemptRecord& attempt : trial.attempts) {
      const std::optional<Fault> fault = fault_that_ended(attempt);
      if (!fault || trial.iteration() == 0) continue;
      const auto strike = std::ranges::find_if(strikes, [&](const Strike& one) {
        return one.kind == fault->kind && one.at >= attempt.started_at &&
               (one.kind == FaultKind::head_kill || one.worker == attempt.worker);
      });
      if (strike != strikes.end()) by_strike.emplace(strike - strikes.begin(), *fault);
    }
  }
  std::vector<Fault> faults;
  for (const auto& [order, fault] : by_strike) faults.push_back(fault);
  return faults;
}

}  // namespace ratchet::chaos
