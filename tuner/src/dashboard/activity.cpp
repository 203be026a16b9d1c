#include "dashboard/activity.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "dashboard/answers.hpp"
#include "json/writer.hpp"
#include "report/names.hpp"

namespace ratchet::dashboard {
namespace {

using core::AttemptRecord;
using core::EndReason;

std::optional<double> last_save(store::Reader& reader, const AttemptRecord& attempt) {
  const std::vector<double> times = reader.save_times(attempt);
  if (times.empty()) return std::nullopt;
  return std::max(times.back(), attempt.started_at);
}

double end_of(store::Reader& reader, const AttemptRecord& attempt) {
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  const double end = std::max(attempt.started_at, attempt.ended_at.value_or(now.count()));
  if (attempt.end != EndReason::head_lost) return end;
  // It is the next head that records such an end, at any time later.
  const double worked_until = attempt.started_at + attempt.step_seconds + attempt.save_seconds;
  return std::min(end, std::max(worked_until, last_save(reader, attempt).value_or(0)));
}

bool was_interrupted(const AttemptRecord& attempt, bool is_last) {
  return attempt.end == EndReason::notice || attempt.end == EndReason::worker_lost ||
         attempt.end == EndReason::head_lost || (attempt.end == EndReason::failed && !is_last);
}

Seconds mean_pace(const std::vector<AttemptRecord>& attempts) {
  Work all;
  for (const AttemptRecord& attempt : attempts) {
    all.steps += attempt.results;
    all.seconds += attempt.step_seconds;
  }
  return all.steps == 0 ? 0 : all.seconds / static_cast<double>(all.steps);
}

/// Where the attempt after this one began, or will.
std::int64_t resumed_from(store::Reader& reader, const std::vector<AttemptRecord>& attempts,
                          std::size_t index) {
  if (index + 1 < attempts.size()) return attempts[index + 1].from_iteration;
  const auto checkpoints = reader.checkpoints(attempts[index].trial);
  return checkpoints.empty() ? 0 : checkpoints.back().name.iteration;
}

}  // namespace

std::vector<Stint> stints_of(store::Reader& reader, const core::TrialRecord& trial) {
  const std::vector<AttemptRecord> attempts = reader.attempts(trial.id);
  const Seconds pace = mean_pace(attempts);
  const auto work = [&](std::int64_t steps) { return Work{steps, pace * static_cast<double>(steps)}; };

  std::vector<Stint> stints;
  bool has_saved = false;
  Seconds spent = 0;
  for (std::size_t i = 0; i < attempts.size(); ++i) {
    const AttemptRecord& attempt = attempts[i];
    Stint stint{attempt, end_of(reader, attempt), attempt.from_iteration > 0 || has_saved};
    spent += stint.end - attempt.started_at;
    if (was_interrupted(attempt, i + 1 == attempts.size())) {
      const std::int64_t lost =
          std::max<std::int64_t>(attempt.to_iteration - resumed_from(reader, attempts, i), 0);
      Interruption cost{work(lost), work(attempt.to_iteration)};
      if (trial.progress.iteration() == 0 && attempt.to_iteration == 0) {
        const std::optional<double> saved_at = last_save(reader, attempt);
        has_saved = has_saved || saved_at;
        cost.lost.seconds = std::max(stint.end - saved_at.value_or(attempt.started_at), 0.0);
        cost.at_stake.seconds = has_saved ? spent : cost.lost.seconds;
      }
      stint.interruption = cost;
    }
    stints.push_back(std::move(stint));
  }
  return stints;
}

std::vector<Stint> all_stints(store::Reader& reader) {
  std::vector<Stint> stints;
  reader.for_each_trial([&](const core::TrialRecord& trial) {
    for (Stint& stint : stints_of(reader, trial)) stints.push_back(std::move(stint));
  });
  std::ranges::stable_sort(stints, {}, [](const Stint& stint) { return stint.attempt.started_at; });
  return stints;
}

void append_members(json::Writer& out, const Stint& stint) {
  const AttemptRecord& attempt = stint.attempt;
  member(out, "trial", number_of(attempt.trial));
  member(out, "worker", attempt.worker);
  member(out, "from", attempt.from_iteration);
  member(out, "to", attempt.to_iteration);
  member(out, "end", attempt.end ? report::name_of(*attempt.end) : "running");
  member(out, "started_at", attempt.started_at);
  member(out, "seconds", stint.end - attempt.started_at);
  if (stint.restored) member(out, "restored", true);
  if (!attempt.cause.empty()) member(out, "cause", attempt.cause);
  if (!stint.interruption) return;
  member(out, "lost_steps", stint.interruption->lost.steps);
  member(out, "lost_seconds", stint.interruption->lost.seconds);
  member(out, "steps_at_stake", stint.interruption->at_stake.steps);
  member(out, "seconds_at_stake", stint.interruption->at_stake.seconds);
}

Axis::Axis(const std::vector<Stint>& stints) {
  constexpr Seconds kShortestGap = 60;
  constexpr double kShareOfBusyTime = 0.25;
  if (stints.empty()) return;
  start_ = end_ = stints.front().attempt.started_at;
  Seconds idle = 0;
  for (const Stint& stint : stints) {
    if (stint.attempt.started_at > end_) {
      gaps_.push_back({end_, stint.attempt.started_at - end_});
      idle += gaps_.back().length;
    }
    end_ = std::max(end_, stint.end);
  }
  const Seconds shortest = std::max(kShortestGap, kShareOfBusyTime * (end_ - start_ - idle));
  std::erase_if(gaps_, [&](const Gap& gap) { return gap.length < shortest; });
}

double Axis::at(double unix_time) const {
  constexpr double kPerSecond = 1e4;  // more digits would only lengthen the answers
  double seconds = unix_time - start_;
  for (const Gap& gap : gaps_) seconds -= std::clamp(unix_time - gap.start, 0.0, gap.length);
  return std::round(std::max(seconds, 0.0) * kPerSecond) / kPerSecond;
}

}  // namespace ratchet::dashboard
