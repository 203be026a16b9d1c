#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <ratchet/experiment.hpp>

namespace ratchet::experiment {

/// Reads 30s, 1.5h, 100ms, 1h30m, "2 days" and bare seconds. None for anything else, for a negative time, and
/// past a hundred years, so that the answer fits any clock's ticks.
std::optional<Experiment::Duration> parse_duration(std::string_view text);

/// Such as 1h30m or 100ms. It reads back as exactly the same time, so round a time that is only for show.
std::string format_duration(Experiment::Duration duration);

}  // namespace ratchet::experiment
