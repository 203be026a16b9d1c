#pragma once

#include <cstdint>
#include <memory>

#include <ratchet/scheduler.hpp>

namespace ratchet::schedulers {

// The options must have no problems.
std::unique_ptr<Scheduler> make_asha(const SchedulerOptions& options, std::uint64_t seed);

}  // namespace ratchet::schedulers
