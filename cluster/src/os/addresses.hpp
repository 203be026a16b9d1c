#pragma once

#include <string>

namespace ratchet::os {

/// This machine's own address on the route to `host`. Empty if that is loopback, or there is no route.
/// Nothing is sent to the host.
std::string address_towards(const std::string& host);

/// A TCP port that nothing uses just now. Throws std::system_error.
int free_port();

/// Whether a process of this user has a TCP connection between these two ports of 127.0.0.1.
bool is_own_connection(int from_port, int to_port);

}  // namespace ratchet::os
