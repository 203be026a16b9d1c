#pragma once

#include <array>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "os/process.hpp"

namespace ratchet::script {

/// What each `{name}` stands for. That is one word, except for `{args}` and its variants.
using Words = std::map<std::string, std::vector<std::string>, std::less<>>;

inline constexpr auto kOwnPlaceholders =
    std::to_array<std::string_view>({"args", "args:equals", "args:hydra", "checkpoint_dir", "trial_id"});

/// Replaces each `{name}` of `words`, unless it follows `$`, so that the shell reads each word as one word of
/// text, inside quotes or not. A word that the shell could take for more is passed in a variable, added to
/// `environment`.
std::string fill_command(std::string_view command, const Words& words, os::Environment& environment);

/// Each `{name}` that is plainly meant to be replaced, since it stands outside quotes, or alone in double
/// quotes. Those of awk, JSON, Python and the shell itself are left out.
std::vector<std::string> names_in_braces(std::string_view command);

/// Replaces each `{name}` in text that no shell reads.
std::string fill_text(std::string_view text, const Words& words);

}  // namespace ratchet::script
