#pragma once

#include <string>
#include <string_view>

// A proxy is a process between a worker and the runner of an attempt that has `run`, an image, data or
// protection. It makes the job's own folder, starts a keeper, asks the keeper to start the runner, and then
// relays the runner protocol both ways. The proxy and the job's environment last until the worker ends them.
// docs/runner-protocol.md lists the orders and events that a proxy adds.
namespace ratchet::job {

inline constexpr std::string_view kDeliverOrder = "{\"order\":\"deliver\"}\n";
/// How the order begins. It goes on as `save` does.
inline constexpr std::string_view kSaveOutputsOrder = R"({"order":"save_outputs")";
inline constexpr std::string_view kDismissOrder = "{\"order\":\"dismiss\"}\n";

/// Runs this process as the proxy of one attempt. `launch` is a `Launch` as JSON.
[[noreturn]] void serve_proxy(const std::string& launch);

}  // namespace ratchet::job
