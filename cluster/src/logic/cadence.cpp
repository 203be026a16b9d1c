#include "logic/cadence.hpp"

#include <algorithm>
#include <cmath>

#include "logic/objective.hpp"

namespace ratchet::logic {
namespace {

constexpr double kShare = 0.05;
constexpr double kCreditPerSecond = kShare / (1 - kShare);

}  // namespace

void Cadence::stepped(Seconds seconds) { credit_ += seconds * kCreditPerSecond; }

void Cadence::saved(Seconds seconds) {
  credit_ -= seconds;
  cost_ = seconds;
}

bool Cadence::due(std::int64_t iteration, bool new_best) const {
  switch (plan_.cadence) {
    case Plan::Cadence::automatic:
      return credit_ >= (new_best ? -cost_ : cost_);
    case Plan::Cadence::fixed:
      return iteration % plan_.every == 0;
    case Plan::Cadence::never:
      break;
  }
  return false;
}

void Cadence::limit(RunOrder& order, std::int64_t iteration, double best_loss) const {
  if (plan_.cadence == Plan::Cadence::fixed) {
    order.until = iteration + std::min(order.until - iteration, plan_.every - iteration % plan_.every);
  } else if (plan_.cadence == Plan::Cadence::automatic) {
    const bool overdrawn = credit_ < -cost_;
    const Seconds missing = (overdrawn ? -cost_ : cost_) - credit_;
    order.seconds = std::min(order.seconds, std::max(0.0, missing / kCreditPerSecond));
    if (overdrawn || plan_.metric.empty()) return;
    const double better = std::nextafter(std::min(best_loss, kDiverged), -kForever);
    order.bounds.push_back(plan_.maximise ? Bound{plan_.metric, std::nullopt, -better}
                                          : Bound{plan_.metric, better, std::nullopt});
  }
}

}  // namespace ratchet::logic
