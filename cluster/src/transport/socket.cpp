#include "transport/socket.hpp"

#include <array>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <mutex>
#include <utility>

#include "transport/keys.hpp"
#include "transport/wire.hpp"

namespace ratchet::transport {
namespace {

constexpr std::size_t kKeyBytes = 32;
constexpr std::size_t kKeyCharacters = 40;
constexpr int kFairShare = 64;
/// No message of ours has more. The rest of a longer one is thrown away.
constexpr std::size_t kMostParts = 8;

// Even a call that does not block polls the socket's mailbox, which a signal can interrupt.
template <class Call>
int uninterrupted(const Call& call) {
  int result = 0;
  do {
    result = call();
  } while (result < 0 && zmq_errno() == EINTR);
  return result;
}

void generate_pair(std::string& public_key, std::string& secret_key) {
  std::array<char, kKeyCharacters + 1> open{};
  std::array<char, kKeyCharacters + 1> secret{};
  if (zmq_curve_keypair(open.data(), secret.data()) != 0) throw zmq::error_t();
  public_key = open.data();
  secret_key = secret.data();
}

}  // namespace

Keys Keys::generate() {
  Keys keys;
  generate_pair(keys.head_public, keys.head_secret);
  generate_pair(keys.client_public, keys.client_secret);
  return keys;
}

bool is_key(const std::string& text) {
  std::array<std::uint8_t, kKeyBytes> bytes{};
  return text.size() == kKeyCharacters && std::strlen(text.c_str()) == kKeyCharacters &&
         zmq_z85_decode(bytes.data(), text.c_str()) != nullptr;
}

std::shared_ptr<zmq::context_t> shared_context() {
  static std::mutex mutex;
  static std::weak_ptr<zmq::context_t> current;
  const std::lock_guard lock(mutex);
  std::shared_ptr<zmq::context_t> context = current.lock();
  if (!context) current = context = std::make_shared<zmq::context_t>();
  return context;
}

zmq::message_t message_of(std::string bytes) {
  auto* owned = new std::string(std::move(bytes));
  return {owned->data(), owned->size(),
          [](void* /*data*/, void* hint) { delete static_cast<std::string*>(hint); }, owned};
}

Socket::Socket(os::Loop& loop, zmq::socket_type type, std::function<void(Parts&)> on_message)
    : loop_(loop), context_(shared_context()), socket_(*context_, type), on_message_(std::move(on_message)) {
  socket_.set(zmq::sockopt::linger, 0);
  socket_.set(zmq::sockopt::maxmsgsize, static_cast<std::int64_t>(kMaxPacketBytes));
  readable_ = loop.on_readable(socket_.get(zmq::sockopt::fd), [this] { receive(); });
  receive_soon();
}

Socket::~Socket() {
  // ZeroMQ's own thread would block on an event that nobody is left to read.
  if (monitor_) zmq_socket_monitor(socket_.handle(), nullptr, 0);
}

bool Socket::has_input() {
  int events = 0;
  std::size_t size = sizeof events;
  uninterrupted([&] { return zmq_getsockopt(socket_.handle(), ZMQ_EVENTS, &events, &size); });
  return (events & ZMQ_POLLIN) != 0;
}

void Socket::receive_soon() {
  if (std::exchange(receive_is_due_, true)) return;
  loop_.post(lifetime_.guard([this] {
    receive_is_due_ = false;
    receive();
  }));
}

void Socket::receive() {
  const std::weak_ptr<void> alive = lifetime_.watch();
  const std::function<void(Parts&)> on_message = on_message_;
  for (int count = 0; count < kFairShare; ++count) {
    if (!has_input()) return;
    Parts parts;
    for (bool more = true; more;) {
      zmq::message_t part;
      if (uninterrupted([&] { return zmq_msg_recv(part.handle(), socket_.handle(), ZMQ_DONTWAIT); }) < 0)
        break;
      more = part.more();
      if (parts.size() < kMostParts) parts.push_back(std::move(part));
    }
    if (!parts.empty()) on_message(parts);
    if (alive.expired()) return;
  }
  receive_soon();
}

Socket::Sent Socket::send(Parts parts) {
  Sent sent = Sent::queued;
  for (zmq::message_t& part : parts) {
    const int flags = ZMQ_DONTWAIT | (&part == &parts.back() ? 0 : ZMQ_SNDMORE);
    if (uninterrupted([&] { return zmq_msg_send(part.handle(), socket_.handle(), flags); }) >= 0) continue;
    sent = zmq_errno() == EHOSTUNREACH ? Sent::unreachable : Sent::full;
    break;
  }
  // The descriptor signals only changes, and a send may have swallowed one.
  if (!receive_is_due_ && has_input()) receive_soon();
  return sent;
}

void Socket::monitor(int events, std::function<void(int, int)> on_event) {
  static std::atomic<std::uint64_t> monitors = 0;
  const std::string endpoint = "inproc://monitor-" + std::to_string(monitors++);
  if (uninterrupted([&] { return zmq_socket_monitor(socket_.handle(), endpoint.c_str(), events); }) < 0)
    throw zmq::error_t();
  monitor_ =
      std::make_unique<Socket>(loop_, zmq::socket_type::pair, [report = std::move(on_event)](Parts& parts) {
        std::uint16_t event = 0;
        std::int32_t value = 0;
        std::memcpy(&event, parts.front().data(), sizeof event);
        std::memcpy(&value, parts.front().data<char>() + sizeof event, sizeof value);
        report(event, value);
      });
  monitor_->raw().set(zmq::sockopt::rcvhwm, 0);
  monitor_->connect(endpoint);
}

void Socket::connect(const std::string& endpoint) {
  if (uninterrupted([&] { return zmq_connect(socket_.handle(), endpoint.c_str()); }) < 0)
    throw std::runtime_error("cannot connect to " + endpoint + ": " + zmq_strerror(zmq_errno()));
}

bool Socket::bind(const std::string& endpoint) {
  return uninterrupted([&] { return zmq_bind(socket_.handle(), endpoint.c_str()); }) == 0;
}

}  // namespace ratchet::transport
