#include "simulation/trainable.hpp"

#include <limits>

namespace ratchet::simulation {

using How = msg::Ended::How;

Trainable::Defect Trainable::defect_of(std::uint64_t seed) const {
  Dice dice(seed);
  if (!dice.chance(ways_.broken_trials)) return Defect::none;
  if (ways_.broken_trials == 1) return Defect::crashes;
  return dice.among({Defect::crashes, may_hang_ ? Defect::hangs : Defect::crashes, Defect::infeasible,
                     Defect::diverges, Defect::lacks_objective});
}

Trainable::Step Trainable::true_step(std::uint64_t seed, const std::string& config, std::int64_t iteration,
                                     std::uint64_t state) const {
  std::uint64_t of_config = 0;
  // A parameter that a user adds has no effect, since older trials' results must not depend on when they ran.
  for (const char c : config.substr(0, std::min(config.find(R"(,"c":)"), config.size() - 1)) + '}')
    of_config = 31 * of_config + static_cast<unsigned char>(c);
  Dice dice(state ^ Dice(seed).bits() ^ Dice(of_config + static_cast<std::uint64_t>(iteration)).bits());
  Step step{{ways_.step * (0.5 + dice.uniform())}, {}, dice.bits()};
  step.metrics["state"] = static_cast<double>(step.state >> 40);
  const Defect defect = defect_of(seed);
  if (iteration % ways_.objective_every == 0 && defect != Defect::lacks_objective) {
    const double loss = Dice(of_config).uniform() + 1 / static_cast<double>(iteration) + 0.3 * dice.uniform();
    step.metrics["loss"] =
        defect == Defect::diverges && iteration > 1 ? std::numeric_limits<double>::quiet_NaN() : loss;
  }
  if (dice.chance(ways_.done)) step.metrics["done"] = 1;
  if (dice.chance(0.9)) step.metrics["cost"] = Dice(~of_config).uniform() + 0.3 * dice.uniform();
  return step;
}

Trainable::Call Trainable::setup(const msg::Start& start) {
  return without_data_.contains(start.attempt) ? failing(start, ways_.setup, How::failed, kNoData)
                                               : flaky(start, ways_.setup);
}

Trainable::Step Trainable::step(const msg::Start& start, std::int64_t iteration, std::uint64_t state) {
  Step step = true_step(start.seed, start.config, iteration, state);
  const Seconds seconds = step.call.seconds;
  const std::int64_t breaks_at = ways_.broken_trials == 1 ? 1 : 1 + static_cast<std::int64_t>(start.seed % 4);
  switch (iteration >= breaks_at ? defect_of(start.seed) : Defect::none) {
    case Defect::crashes:
      step.call = failing(start, seconds, How::failed, "it died of SIGSEGV");
      break;
    case Defect::hangs:
      step.call = failing(start, kForever, How::failed, "");
      break;
    case Defect::infeasible:
      step.call = failing(start, seconds, How::infeasible, "the model is too large");
      break;
    default:
      step.call = flaky(start, seconds);
  }
  return step;
}

Trainable::Call Trainable::flaky(const msg::Start& start, Seconds seconds) {
  return dice_.chance(ways_.flakiness) ? failing(start, seconds, How::failed, "it threw") : Call{seconds};
}

Trainable::Call Trainable::failing(const msg::Start& start, Seconds seconds, How how, const char* cause) {
  ++failures_[TrialId{start.trial}];
  return {seconds, logic::Breakdown{how, cause}};
}

std::int64_t Trainable::failures(TrialId trial) const {
  const auto found = failures_.find(trial);
  return found == failures_.end() ? 0 : found->second;
}

}  // namespace ratchet::simulation
