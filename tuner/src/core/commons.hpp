#pragma once

#include "core/clock.hpp"
#include "core/gate.hpp"
#include "core/head_io.hpp"
#include "core/holds.hpp"
#include "core/pool.hpp"
#include "core/switchboard.hpp"
#include "core/tokens.hpp"

namespace ratchet::core {

/// What a provider adds to the pool.
struct Supply {
  std::optional<msg::Machine> machine;  ///< if that is known
  std::string problem;                  ///< why it adds none just now
};

/// What the experiments of one head share.
struct Commons {
  Commons(HeadIo& head_io, std::uint64_t seed, Seconds timeout)
      : io(head_io), worker_timeout(timeout), tokens(seed), links(io, clock, gate, timeout) {}
  Commons(const Commons&) = delete;
  Commons& operator=(const Commons&) = delete;

  HeadIo& io;
  Seconds worker_timeout;
  Clock clock;
  Tokens tokens;
  Gate gate{clock};
  Switchboard links;
  Pool pool;
  Holds holds{pool, links};
  Supply supply;
  std::uint64_t turns = 0;
  std::int64_t workers_named = 0;
};

}  // namespace ratchet::core
