#include "os/addresses.hpp"

#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <fstream>
#include <memory>
#include <sstream>

#include <fmt/format.h>

#include "os/file.hpp"

namespace ratchet::os {

std::string address_towards(const std::string& host) {
  const addrinfo wanted{.ai_socktype = SOCK_DGRAM};
  addrinfo* found = nullptr;
  if (::getaddrinfo(host.c_str(), "9", &wanted, &found) != 0) return {};
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, ::freeaddrinfo);
  for (; found != nullptr; found = found->ai_next) {
    const Descriptor socket(::socket(found->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    sockaddr_storage storage{};
    auto* own = reinterpret_cast<sockaddr*>(&storage);
    socklen_t size = sizeof storage;
    std::array<char, NI_MAXHOST> name{};
    if (::connect(socket.get(), found->ai_addr, found->ai_addrlen) != 0 ||
        ::getsockname(socket.get(), own, &size) != 0 ||
        ::getnameinfo(own, size, name.data(), name.size(), nullptr, 0, NI_NUMERICHOST) != 0)
      continue;
    const std::string address = name.data();
    return address.starts_with("127.") || address == "::1" ? "" : address;
  }
  return {};
}

int free_port() {
  const Descriptor socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{.sin_family = AF_INET};
  auto* own = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (::bind(socket.get(), own, size) != 0 || ::getsockname(socket.get(), own, &size) != 0)
    throw_errno("cannot find a free port");
  return ntohs(address.sin_port);
}

bool is_own_connection(int from_port, int to_port) {
  // Only an established connection, whose state is 01, is sure to be listed with its user.
  const std::string wanted =
      fmt::format(": {0:08X}:{1:04X} {0:08X}:{2:04X} 01 ", htonl(INADDR_LOOPBACK), from_port, to_port);
  std::ifstream table("/proc/net/tcp");
  for (std::string row; std::getline(table, row);) {
    const std::size_t at = row.find(wanted);
    if (at == std::string::npos) continue;
    std::string skipped;
    uid_t user = 0;
    return std::istringstream(row.substr(at + wanted.size())) >> skipped >> skipped >> skipped >> user &&
           user == ::geteuid();
  }
  return false;
}

}  // namespace ratchet::os
