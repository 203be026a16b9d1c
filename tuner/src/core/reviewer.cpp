#include "core/reviewer.hpp"

namespace ratchet::core {

void Reviewer::review(Trial& trial) {
  if (trial.is<Trial::Placed>()) review_attempt(trial);
  if (trial.is<Trial::Pending>()) lifecycle_.settle(trial);
  trials_.set_readiness(trial.id(), lifecycle_.readiness_of(trial));
}

void Reviewer::review_attempt(Trial& trial) {
  interruptions_.enforce_deadline(trial);
  Attempt& attempt = trial.attempt();
  interruptions_.follow_wish(trial);
  if (const AttemptEnding* ending = attempt.ending()) {
    leases_.release(attempt);
    closer_.close(trial, AttemptEnding(*ending));
  } else if (attempt.worker()) {
    leases_.judge(trial);
    if (leases_.extend(trial)) nodes_.tell(attempt, msg::Lease{attempt.id(), attempt.record().lease});
  }
}

}  // namespace ratchet::core
