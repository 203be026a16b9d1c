#pragma once

#include <string>
#include <string_view>

// A stage stands between a worker and the runner of an attempt that has `run`, an image, data or protection.
// It makes the job's own folder, starts a keeper, has that start the runner, and then passes the runner
// protocol both ways. It stays, with the environment, until the worker ends it. docs/runner-protocol.md has
// its additions.
namespace ratchet::job {

inline constexpr std::string_view kDeliverOrder = "{\"order\":\"deliver\"}\n";
inline constexpr std::string_view kDismissOrder = "{\"order\":\"dismiss\"}\n";

/// `launch` is a `Launch` as JSON.
[[noreturn]] void stage(const std::string& launch);

}  // namespace ratchet::job
