#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ratchet::experiment {

/// The bytes that `8G`, `512 MiB` or `1.5gb` stand for. Every unit is a power of 1,024. There are none
/// without a unit, below 1 MiB or above 1,024 TiB.
std::optional<std::uint64_t> parse_size(std::string_view text);

/// Text that `parse_size` reads back exactly.
std::string size_text(std::uint64_t bytes);

}  // namespace ratchet::experiment
