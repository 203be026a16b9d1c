#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "mirror/records.hpp"

// A record's file is MessagePack, followed by the 32 hexadecimal digits of its XXH3 hash.
namespace ratchet::mirror {

std::string encode(const StateId& id, const Record& record);

/// None if the bytes are not those that were written for this id. Throws InputError, naming the mirror at
/// `where`, if they are of a newer format.
std::optional<Record> decode(const StateId& id, std::string_view bytes, const std::string& where);

}  // namespace ratchet::mirror
