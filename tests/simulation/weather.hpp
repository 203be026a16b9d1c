#pragma once

#include "simulation/dice.hpp"
#include "simulation/scenario.hpp"

namespace ratchet::simulation {

/// Gives every chore a random length, and during a storm drops, repeats and delays frames.
class Weather final : public simulate::Conditions {
 public:
  Weather(const Scenario& scenario, std::uint64_t seed) : scenario_(scenario), dice_(seed) {}

  bool stormy = true;

  Seconds time_for(Chore chore) override {
    if (chore == Chore::frame && trouble()) return dice_.spread(0.01, 5);
    return longest(chore) * dice_.uniform();
  }

  Fate fate() override {
    if (!trouble()) return {};
    const Seconds late = dice_.spread(1e-3, 20);
    return dice_.among<Fate>({{false, std::nullopt}, {true, late}, {false, late}});
  }

 private:
  bool trouble() { return stormy && dice_.chance(scenario_.frame_trouble / 2); }

  Seconds longest(Chore chore) const {
    switch (chore) {
      case Chore::frame:
        return scenario_.frame;
      case Chore::connect:
        return 4 * scenario_.frame;
      case Chore::transfer:
        return scenario_.transfer;
      case Chore::hash:
        return scenario_.trainable.traits.large ? scenario_.transfer / 4 : scenario_.trainable.save;
      case Chore::write:
      case Chore::sync:
        return scenario_.disk;
      case Chore::think:
        return scenario_.thought;
      case Chore::process:
        break;
    }
    return scenario_.trainable.setup;
  }

  const Scenario& scenario_;
  Dice dice_;
};

}  // namespace ratchet::simulation
