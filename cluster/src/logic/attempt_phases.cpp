#include "logic/attempt_phases.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace ratchet::logic {

using How = msg::Ended::How;

Seconds hook_limit(Seconds step_timeout) { return std::max(30.0, 10 * step_timeout); }

ReportedEnding ending_of(const phase::Any& phase, const EndingFacts& facts) {
  if (std::holds_alternative<phase::Waiting>(phase)) return {How::unstarted};
  // Once all of its work is saved, nothing that goes wrong changes its ending.
  const bool is_saved = std::holds_alternative<phase::Closing>(phase);
  if (facts.breakdown && !is_saved) {
    // A notice often hits every process on a machine, so a failure after one proves nothing.
    const bool is_excused = facts.has_notice && facts.breakdown->how == How::failed;
    return {is_excused ? How::notice : facts.breakdown->how, facts.breakdown->cause};
  }
  if (facts.is_overdue && std::holds_alternative<phase::Stepping>(phase)) {
    return {How::timed_out, fmt::format("step {} took longer than step_timeout ({:g} s)", facts.iteration + 1,
                                        facts.step_timeout)};
  }
  if (facts.is_overdue && !is_saved) {
    return {How::failed,
            fmt::format("{} took longer than {:g} s (ten times step_timeout, and 30 s at least)",
                        std::holds_alternative<phase::Saving>(phase) ? "save()" : "setup() or load()",
                        hook_limit(facts.step_timeout))};
  }
  if (!facts.delivery_problem.empty()) return {How::finished, facts.delivery_problem};
  if (facts.departure == Departure::handed_back) return {How::handed_back};
  if (facts.departure == Departure::notice) return {How::notice};
  return {How::finished};
}

}  // namespace ratchet::logic
