#pragma once

#include "simulate/cluster.hpp"
#include "simulation/dice.hpp"
#include "simulation/scenario.hpp"

namespace ratchet::simulation {

/// Does it to a random victim, if there is any. A freeze, a partition or a full disk passes by itself.
void strike(Fault fault, simulate::Cluster& cluster, Dice& dice);

}  // namespace ratchet::simulation
