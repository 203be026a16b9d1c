#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ratchet::document {

inline constexpr std::size_t kLongestShown = 80;

/// ASCII letters only, so that no locale changes the answer.
std::string lower_case(std::string_view text);

/// Control characters are written as \xNN.
std::string one_line(std::string_view text);

/// Cuts text that is too long for a message.
std::string shortened(std::string_view text, std::size_t longest = kLongestShown);

/// Shortened, and between backticks.
std::string ticked(std::string_view text);

/// "a, b or c", where `last` is "or".
std::string joined(const std::vector<std::string>& parts, std::string_view last);

/// The name that `typed` is most likely a slip for, if any is close.
std::optional<std::string_view> nearest(std::string_view typed, std::span<const std::string_view> names);

}  // namespace ratchet::document
