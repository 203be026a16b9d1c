#pragma once

#include <string>

#include "job/url.hpp"
#include "os/command.hpp"

namespace ratchet::job {

/// What rclone calls an `s3` or `gs` URL.
std::string rclone_path(const Url& url);

/// Adds the variables that tell rclone where the bucket is and who asks; any RCLONE_ variable stays as it is.
/// rclone turns to a metadata service for credentials only if `cloud`, "aws" or "gcp", is the bucket's.
os::Environment rclone_environment(const Url& url, os::Environment environment, const std::string& cloud);

/// Why a call of rclone has failed.
std::string rclone_complaint(os::CommandResult outcome);

}  // namespace ratchet::job
