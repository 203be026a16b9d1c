#pragma once

#include "core/attempt_closer.hpp"
#include "core/interruptions.hpp"
#include "core/leases.hpp"

namespace ratchet::core {

/// An event only records a fact about a trial. A review then makes every transition that the facts allow, so
/// it does not matter in which order they became known. Review a trial after anything that concerns it.
class Reviewer {
 public:
  Reviewer(TrialTable& trials, Interruptions& interruptions, Leases& leases, NodeControl& nodes,
           AttemptCloser& closer, Lifecycle& lifecycle)
      : trials_(trials),
        interruptions_(interruptions),
        leases_(leases),
        nodes_(nodes),
        closer_(closer),
        lifecycle_(lifecycle) {}

  void review(Trial& trial);

 private:
  void review_attempt(Trial& trial);

  TrialTable& trials_;
  Interruptions& interruptions_;
  Leases& leases_;
  NodeControl& nodes_;
  AttemptCloser& closer_;
  Lifecycle& lifecycle_;
};

}  // namespace ratchet::core
