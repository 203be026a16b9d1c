#pragma once

namespace ratchet::providers {

struct LocalOptions {};
struct CommandOptions {};
struct SlurmOptions {};
struct KubernetesOptions {};

}  // namespace ratchet::providers
