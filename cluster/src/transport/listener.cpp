#include "transport/listener.hpp"

#include <netdb.h>

#include <array>
#include <cstring>
#include <map>
#include <optional>
#include <set>
#include <system_error>
#include <utility>

#include "os/file.hpp"
#include "transport/socket.hpp"
#include "transport/wire.hpp"

namespace ratchet::transport {
namespace {

// A ROUTER names each connection by a zero and a counter. A peer that chose its own name is not one of ours.
using RoutingId = std::array<char, 5>;

std::optional<msg::Route> route_of(const zmq::message_t& id) {
  if (id.size() != sizeof(RoutingId) || *id.data<char>() != 0) return std::nullopt;
  std::uint32_t counter = 0;
  std::memcpy(&counter, id.data<char>() + 1, sizeof counter);
  return msg::Route{counter};
}

zmq::message_t id_of(msg::Route route) {
  const auto counter = static_cast<std::uint32_t>(route);
  RoutingId id{};
  std::memcpy(&id[1], &counter, sizeof counter);
  return {id.data(), id.size()};
}

// ZeroMQ binds to addresses and interfaces, but does not look up names.
std::string numeric_address(const std::string& host) {
  addrinfo hints{};
  hints.ai_family = host.find(':') == std::string::npos ? AF_INET : AF_INET6;
  addrinfo* found = nullptr;
  if (::getaddrinfo(host.c_str(), nullptr, &hints, &found) != 0) return host;
  std::array<char, NI_MAXHOST> text{};
  ::getnameinfo(found->ai_addr, found->ai_addrlen, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
  ::freeaddrinfo(found);
  return hints.ai_family == AF_INET ? text.data() : "[" + std::string(text.data()) + "]";
}

}  // namespace

// Without ZeroMQ's draft API, a closed connection is reported only by its descriptor, which may be in use
// again by then. So the routes last seen on that descriptor are probed: a ROUTER refuses to send to one that
// is gone, and it is gone only once all that it sent has been read.
class Listener::State {
 public:
  State(os::Loop& loop, const std::filesystem::path& path, Events events)
      : loop_(loop),
        events_(std::move(events)),
        router_(loop, zmq::socket_type::router, [this](Socket::Parts& parts) { receive(parts); }),
        probe_timer_(loop, [this] { probe(); }) {
    router_.raw().set(zmq::sockopt::router_mandatory, true);
    router_.raw().set(zmq::sockopt::rcvhwm, 64);
    router_.raw().set(zmq::sockopt::backlog, 1024);
    router_.raw().set(zmq::sockopt::linger, 500);
    router_.monitor(ZMQ_EVENT_DISCONNECTED, [this](int /*event*/, int descriptor) { suspect(descriptor); });
    if (!router_.bind("ipc://" + path.string())) os::throw_errno("cannot listen on " + path.string());
  }

  // Options apply to the binds that follow them, so the Unix socket stays without CURVE.
  int listen(const std::string& host, int port, const Keys& keys) {
    client_key_ = keys.client_public;
    if (!gatekeeper_) {
      gatekeeper_ = std::make_unique<Socket>(loop_, zmq::socket_type::rep,
                                             [this](Socket::Parts& parts) { admit(parts); });
      if (!gatekeeper_->bind("inproc://zeromq.zap.01")) os::throw_errno("cannot check the keys of peers");
    }
    const std::string address = numeric_address(host);
    zmq::socket_t& socket = router_.raw();
    socket.set(zmq::sockopt::curve_server, true);
    socket.set(zmq::sockopt::curve_secretkey, keys.head_secret);
    socket.set(zmq::sockopt::zap_domain, "ratchet");
    socket.set(zmq::sockopt::ipv6, address.starts_with('['));
    socket.set(zmq::sockopt::tcp_keepalive, 1);
    if (!router_.bind("tcp://" + address + ":" + (port == 0 ? "*" : std::to_string(port))))
      os::throw_errno("cannot listen on " + host + ":" + std::to_string(port));
    const std::string endpoint = socket.get(zmq::sockopt::last_endpoint);
    loop_.post(lifetime_.guard([this] { router_.receive(); }));
    return std::stoi(endpoint.substr(endpoint.rfind(':') + 1));
  }

  bool send(msg::Route route, std::string bytes) {
    return router_.send(parts_of(id_of(route), message_of(std::move(bytes)))) != Socket::Sent::unreachable;
  }

 private:
  static constexpr Seconds kFirstProbe = 0.0002;
  static constexpr Seconds kLastProbe = 2;

  void receive(Socket::Parts& parts) {
    const std::optional<msg::Route> route = route_of(parts.front());
    if (!route || parts.size() != 2) return;
    // A connection may have closed, and been reported, before its first packet is read.
    if (routes_.emplace(zmq_msg_get(parts.back().handle(), ZMQ_SRCFD), *route).second && closed_before_)
      suspect(*route);
    std::optional<msg::Packet> packet;
    try {
      packet = decode(parts.back().to_string_view());
    } catch (const BadPacket& error) {
      send(*route, encode(msg::Refusal{error.what()}));
      return;
    }
    events_.on_packet(*route, std::move(*packet));
  }

  void suspect(int descriptor) {
    closed_before_ = true;
    for (auto it = routes_.lower_bound({descriptor, {}}); it != routes_.end() && it->first == descriptor;
         ++it)
      suspect(it->second);
  }

  void suspect(msg::Route route) {
    suspects_[route] = os::now() + kLastProbe;
    probe_delay_ = kFirstProbe;
    probe_timer_.set_in(0);
  }

  void probe() {
    router_.receive();
    for (const auto& [route, until] : std::map(suspects_)) {
      const bool gone = !send(route, {});
      if (gone || os::now() > until) suspects_.erase(route);
      if (!gone) continue;
      std::erase_if(routes_, [gone_route = route](const auto& entry) { return entry.second == gone_route; });
      events_.on_closed(route);
    }
    if (!suspects_.empty()) probe_timer_.set_in(probe_delay_ *= 2);
  }

  // The ZAP protocol: version, request id, domain, address, routing id, mechanism, then the client's key.
  void admit(Socket::Parts& request) {
    constexpr std::size_t kKeyPart = 6;
    constexpr std::size_t kKeyBytes = 32;
    std::array<char, 41> key{};
    const bool known =
        request.size() > kKeyPart && request[kKeyPart].size() == kKeyBytes &&
        zmq_z85_encode(key.data(), request[kKeyPart].data<std::uint8_t>(), kKeyBytes) == client_key_;
    gatekeeper_->send(parts_of(message_of("1.0"), std::move(request.at(1)), message_of(known ? "200" : "400"),
                               message_of(""), message_of(""), message_of("")));
  }

  os::Loop& loop_;
  Events events_;
  std::string client_key_;
  std::unique_ptr<Socket> gatekeeper_;
  Socket router_;
  std::set<std::pair<int, msg::Route>> routes_;  ///< by descriptor
  std::map<msg::Route, Seconds> suspects_;
  bool closed_before_ = false;
  Seconds probe_delay_ = kFirstProbe;
  os::Timer probe_timer_;
  os::Lifetime lifetime_;
};

Listener::Listener(os::Loop& loop, const std::filesystem::path& socket, Events events)
    : state_(std::make_unique<State>(loop, socket, std::move(events))) {}

Listener::~Listener() = default;

int Listener::listen(const std::string& host, int port, const Keys& keys) {
  takes_remote_peers_ = true;
  return state_->listen(host, port, keys);
}

void Listener::send(msg::Route route, const msg::Packet& packet) { state_->send(route, encode(packet)); }

}  // namespace ratchet::transport
