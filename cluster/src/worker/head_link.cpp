#include "worker/head_link.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace ratchet::worker {
namespace {

using Down = transport::Connection::Down;

/// A head that is starting or stopping, or a tunnel with nothing behind it, also hangs up. But not time after
/// time.
constexpr int kMostHangUps = 5;

}  // namespace

HeadLink::HeadLink(os::Loop& loop, Events events)
    : loop_(loop),
      events_(std::move(events)),
      address_(events_.address()),
      retry_(loop, [this] { connect(); }) {
  connect();
}

void HeadLink::connect() {
  try {
    if (tries_ > 0) address_ = events_.address();
  } catch (const std::exception&) {  // its folder is being moved, say
  }
  const auto on_up = [this] {
    up_ = was_up_ = true;
    tries_ = hang_ups_ = 0;
    events_.on_connected();
  };
  control_ = std::make_unique<transport::Connection>(
      loop_, address_,
      transport::Connection::Events{on_up, [this](msg::Packet packet) { receive(std::move(packet)); },
                                    [this](Down why) { on_down(why); }});
}

void HeadLink::receive(msg::Packet packet) {
  if (const auto* refusal = std::get_if<msg::Refusal>(&packet))
    throw std::runtime_error("cannot work with the head at " + address_.endpoint + ": " + refusal->reason);
  events_.on_packet(std::move(packet));
}

void HeadLink::on_down(Down why) {
  control_.reset();
  bulk_.reset();
  const std::string head = "the head at " + address_.endpoint;
  hang_ups_ = why == Down::hung_up || why == Down::denied ? hang_ups_ + 1 : 0;
  const std::string wrong_key =
      head +
      (why == Down::denied ? " refuses this worker's key"
                           : " hangs up, as it does when it is given the wrong key") +
      "; use the join.json that this head wrote";
  // One that has worked waits: its own head may come back.
  if (hang_ups_ == kMostHangUps && !was_up_) throw std::runtime_error(wrong_key);
  if (hang_ups_ == kMostHangUps) events_.say(wrong_key);

  if (std::exchange(up_, false)) {
    events_.on_disconnected();
  } else if (tries_ == (was_up_ ? 1 : 0) && why == Down::unreachable) {
    events_.say("cannot reach " + head + "; trying again");
  }
  retry_.set_in(std::min(0.5, 0.05 * ++tries_));
}

void HeadLink::send(const msg::Packet& packet) {
  if (up_) control_->send(packet);
}

void HeadLink::send_bulk(const msg::Packet& packet) {
  if (!up_) return;
  if (!bulk_) {
    bulk_ = std::make_unique<transport::Connection>(
        loop_, address_,
        transport::Connection::Events{{},
                                      [this](msg::Packet next) { receive(std::move(next)); },
                                      [this](Down /*why*/) { bulk_.reset(); }});
  }
  bulk_->send(packet);
}

}  // namespace ratchet::worker
