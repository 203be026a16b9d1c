#pragma once

#include <ratchet/config.hpp>

#include "script/command_line.hpp"

namespace ratchet::script {

/// What a config puts into a command: a word for each of the space's `parameters`, which is empty if that is
/// inactive or null, and the words of `{args}` and its variants.
Words words_of(const Config& config, const std::vector<std::string>& parameters);

}  // namespace ratchet::script
