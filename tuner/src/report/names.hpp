#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "core/records.hpp"
#include "store/enum_names.hpp"

// Words and numbers for people.
namespace ratchet::report {

/// Such as "early_stopped"; for the states of experiments and trials, and the ends of attempts.
using store::name_of;

/// Indexed by core::TrialState.
using TrialCounts = std::array<std::int64_t, store::count_of<core::TrialState>()>;

/// Makes any bytes safe for one line of a terminal: a control character, or a byte that is not UTF-8, is
/// spelled out, as \n or \x1b.
std::string printable(std::string_view text);

/// With `to` wherever it had `from`, which is not empty.
std::string replaced(std::string text, std::string_view from, std::string_view to);

/// Such as 0.0123, adam or [64,32].
std::string short_value(const Value& value);

/// Such as `lr=0.0123 optimiser=adam hidden=[64,32]`, with floats rounded. It is printable.
std::string short_config(std::string_view json);

/// Such as 0.8512.
std::string short_number(double number);

/// Such as 0.4s, 12s, 3m20s or 2h05m.
std::string short_duration(Seconds seconds);

/// Such as "512 bytes" or "1.5 GiB".
std::string short_bytes(std::uint64_t bytes);

/// Such as "1 trial" or "2 trials".
std::string counted(std::int64_t count, std::string_view noun);

/// For a table: the objectives' names, and a trial's values of them, such as "0.93, 4.1" or "0.95 outside
/// limits".
std::string objective_heading(const Objective& objective);
std::string objective_cell(const Objective& objective, double loss, const Criteria& criteria);
std::string objective_cell(const Objective& objective, const Progress& progress);

/// Such as "2 running, 5 completed", without the states that no trial is in.
std::string describe(const TrialCounts& counts);

}  // namespace ratchet::report
