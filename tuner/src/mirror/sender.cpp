#include "mirror/sender.hpp"

#include "mirror/lineage_file.hpp"
#include "os/machine.hpp"
#include "os/scratch.hpp"

namespace ratchet::mirror {
namespace {

std::filesystem::path outbox_of(const store::Folder& head) { return head.mirror() / "out"; }

}  // namespace

Sender::Sender(const Address& address, const Place::Limits& limits, store::Folder head, Collector& collector)
    : head_(std::move(head)), collector_(collector), archive_(address, limits, outbox_of(head_)) {}

History Sender::begin(const std::optional<Lineage>& lineage, std::uint64_t head_id) {
  writer_.emplace(archive_, [this](const Lineage& now) { write_lineage(head_, now); });
  return writer_->begin(lineage, os::random_bits(), head_id);
}

void Sender::build_on(History& history, std::optional<History::Choice> base) {
  writer_.value().build_on(history, std::move(base));
  has_base_ = true;
}

double Sender::publish(bool is_ending) {
  Writer& writer = writer_.value();
  if (!update_) update_ = collector_.collect(writer, writer.is_snapshot_due(is_ending), outbox_of(head_));
  writer.publish(*update_);
  os::remove_quietly(outbox_of(head_));
  return std::exchange(update_, std::nullopt).value().time;
}

}  // namespace ratchet::mirror
