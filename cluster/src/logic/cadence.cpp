#include "logic/cadence.hpp"

#include <algorithm>

namespace ratchet::logic {
namespace {

constexpr double kShare = 0.05;
constexpr double kCreditPerSecond = kShare / (1 - kShare);

}  // namespace

void Cadence::stepped(Seconds seconds) { credit_ += seconds * kCreditPerSecond; }

void Cadence::saved(Seconds seconds) {
  // Saves of best results must not hold off all others for long.
  credit_ = std::max(credit_ - seconds, -seconds);
  cost_ = seconds;
}

bool Cadence::due(std::int64_t iteration, bool new_best) const {
  switch (plan_.cadence) {
    case Plan::Cadence::automatic:
      return (new_best && keeps_best()) || credit_ >= cost_;
    case Plan::Cadence::fixed:
      return iteration % plan_.every == 0;
    case Plan::Cadence::never:
      break;
  }
  return false;
}

void Cadence::limit(RunOrder& order, std::int64_t iteration, const Score& best) const {
  if (plan_.cadence == Plan::Cadence::fixed) {
    order.until = iteration + std::min(order.until - iteration, plan_.every - iteration % plan_.every);
  } else if (plan_.cadence == Plan::Cadence::automatic) {
    order.seconds = std::min(order.seconds, std::max(0.0, (cost_ - credit_) / kCreditPerSecond));
    if (!keeps_best()) return;
    const Objective& objective = plan_.objective;
    if (!objective.further.empty()) {  // No bounds on single metrics can say which results join a front.
      order.seconds = 0;
      return;
    }
    const double better = objective.value_to_beat(best);
    order.bounds.push_back(objective.maximise ? Bound{objective.metric, std::nullopt, better}
                                              : Bound{objective.metric, better, std::nullopt});
  }
}

}  // namespace ratchet::logic
