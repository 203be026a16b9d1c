#pragma once

#include <string>

#include "mirror/place.hpp"

namespace ratchet::mirror {

/// The variables with which rclone logs in to `[user@]host[:port]` as `ssh` would. rclone reads neither
/// ~/.ssh/config nor, unasked, any list of known hosts. A host that is not known is trusted the first time,
/// and noted in ~/.ratchet/known_hosts.
os::Environment sftp_environment(const std::string& authority, const Place::Limits& limits);

}  // namespace ratchet::mirror
