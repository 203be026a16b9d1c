#pragma once

#include <filesystem>

namespace ratchet::os {

/// Makes this process and its later children see `folder` in place of the folder `place`. Other processes see
/// no change. The process must have one thread. False if the machine does not allow it.
///
/// A process without privileges needs a user namespace for that, in which set-user-ID programs do not work.
bool mount_privately(const std::filesystem::path& folder, const std::filesystem::path& place);

}  // namespace ratchet::os
