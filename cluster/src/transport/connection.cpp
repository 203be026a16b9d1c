#include "transport/connection.hpp"

#include <utility>

#include "transport/socket.hpp"
#include "transport/wire.hpp"

namespace ratchet::transport {
namespace {

constexpr Seconds kConnectLimit = 5;
/// A connection across a broken network is given up after this long without an acknowledgement. A head that
/// is merely stopped still acknowledges, through its kernel, and so keeps its workers.
constexpr int kUnacknowledgedLimitMs = 15'000;
/// The owner makes a new connection instead, since the address may have changed.
constexpr int kNeverReconnectMs = 3'600'000;

msg::Packet decode_or_refuse(const zmq::message_t& message) {
  try {
    return decode(message.to_string_view());
  } catch (const BadPacket& error) {
    return msg::Refusal{error.what()};
  }
}

}  // namespace

Connection::Connection(os::Loop& loop, const Address& address, Events events)
    : events_(std::move(events)), patience_(loop, [this] { go_down(Down::unreachable); }) {
  socket_ = std::make_unique<Socket>(
      loop, zmq::socket_type::dealer, [this, on_packet = events_.on_packet](Socket::Parts& parts) {
        if (parts.back().empty()) return;  // the head probes with these
        const std::weak_ptr<void> alive = lifetime_.watch();
        on_event(ZMQ_EVENT_HANDSHAKE_SUCCEEDED);  // a packet can overtake that news
        if (!alive.expired()) on_packet(decode_or_refuse(parts.back()));
      });
  zmq::socket_t& socket = socket_->raw();
  socket.set(zmq::sockopt::sndhwm, 128);
  socket.set(zmq::sockopt::rcvhwm, 128);
  socket.set(zmq::sockopt::reconnect_ivl, kNeverReconnectMs);
  if (!address.is_local()) {
    socket.set(zmq::sockopt::curve_serverkey, address.keys.head_public);
    socket.set(zmq::sockopt::curve_publickey, address.keys.client_public);
    socket.set(zmq::sockopt::curve_secretkey, address.keys.client_secret);
    socket.set(zmq::sockopt::ipv6, address.endpoint.find('[') != std::string::npos);
    socket.set(zmq::sockopt::tcp_maxrt, kUnacknowledgedLimitMs);
  }
  socket_->monitor(ZMQ_EVENT_HANDSHAKE_SUCCEEDED | ZMQ_EVENT_HANDSHAKE_FAILED_AUTH | ZMQ_EVENT_DISCONNECTED |
                       ZMQ_EVENT_CONNECT_RETRIED,
                   [this](int event, int /*value*/) { on_event(event); });
  socket_->connect(address.endpoint);
  patience_.set_in(kConnectLimit);
}

Connection::~Connection() {
  constexpr int kLingerMs = 500;
  const int linger = up_ && !down_ ? kLingerMs : 0;
  zmq_setsockopt(socket_->raw().handle(), ZMQ_LINGER, &linger, sizeof linger);
}

void Connection::send(const msg::Packet& packet) { socket_->send(parts_of(message_of(encode(packet)))); }

void Connection::on_event(int event) {
  if (event == ZMQ_EVENT_HANDSHAKE_SUCCEEDED) {
    if (down_ || std::exchange(up_, true)) return;
    patience_.set(kForever);
    if (const auto on_up = events_.on_up) on_up();
  } else if (event == ZMQ_EVENT_HANDSHAKE_FAILED_AUTH) {
    go_down(Down::denied);
  } else if (event == ZMQ_EVENT_DISCONNECTED) {
    const std::weak_ptr<void> alive = lifetime_.watch();
    socket_->receive();
    if (!alive.expired()) go_down(up_ ? Down::closed : Down::hung_up);
  } else {
    go_down(Down::unreachable);
  }
}

void Connection::go_down(Down why) {
  if (std::exchange(down_, true)) return;
  patience_.set(kForever);
  const auto on_down = events_.on_down;
  on_down(why);
}

}  // namespace ratchet::transport
