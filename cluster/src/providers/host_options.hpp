#pragma once

namespace ratchet::providers {

struct HostSettings {};
struct SshOptions {};
struct GcpOptions {};
struct AwsOptions {};

}  // namespace ratchet::providers
