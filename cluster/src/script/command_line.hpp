#pragma once

#include <map>
#include <string>
#include <string_view>

#include <ratchet/config.hpp>

#include "os/process.hpp"

namespace ratchet::script {

using Words = std::map<std::string, std::string, std::less<>>;

/// Text as it is, and anything else as JSON.
std::string word_of(const Value& value);

/// Replaces each `{name}` of `words`, unless it follows `$`, so that the shell reads the value as one word of
/// text, inside quotes or not. A value that the shell could take for more is passed in a variable, added to
/// `environment`.
std::string fill_command(std::string_view command, const Words& words, os::Environment& environment);

/// The same for text that no shell reads.
std::string fill_text(std::string_view text, const Words& words);

}  // namespace ratchet::script
