#pragma once

#include <cstdint>
#include <memory>

#include <ratchet/scheduler.hpp>

namespace ratchet::schedulers {

// The options must have no problems.
std::unique_ptr<Scheduler> make_stopping_asha(const SchedulerOptions& options, std::uint64_t seed);
std::unique_ptr<Scheduler> make_promoting_asha(const SchedulerOptions& options, std::uint64_t seed);
std::unique_ptr<Scheduler> make_auto(std::optional<std::int64_t> max_t);
std::unique_ptr<Scheduler> make_median(const SchedulerOptions& options);
std::unique_ptr<Scheduler> make_pbt(const SchedulerOptions& options, const Space& space, std::uint64_t seed);

}  // namespace ratchet::schedulers
