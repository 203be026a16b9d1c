#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "mirror/place.hpp"
#include "store/reader.hpp"

namespace ratchet::head {

using OpenReader = std::function<store::Reader(const store::Folder&)>;

/// Makes `into` a consistent copy of an experiment's folder or a lasting head's, live or not, without the
/// head's keys and its machines. Its files are hard links where they can be, so it is quick and takes little
/// room, but no head must run in it.
void capture(const store::Folder& folder, const OpenReader& open, const std::filesystem::path& into);

/// Writes such a copy to a new place: to a path as a folder of its own, and to a URL as a mirror of one
/// state. Throws InputError if the place is not empty.
void back_up(const store::Folder& folder, const OpenReader& open, const mirror::Address& address,
             const std::function<void(std::string)>& warn);

}  // namespace ratchet::head
