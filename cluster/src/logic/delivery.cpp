#include "logic/delivery.hpp"

#include "messages/overloaded.hpp"

namespace ratchet::logic {
namespace {

constexpr std::size_t kFixedFields = 48;

Arrival advance(std::uint64_t& seen, std::uint64_t number) {
  if (number <= seen) return Arrival::stale;
  if (number != seen + 1) return Arrival::gap;
  seen = number;
  return Arrival::next;
}

std::size_t weight(const Contents& contents) {
  std::size_t total = contents.stream ? contents.stream->size() : 0;
  for (const ManifestEntry& entry : *contents.manifest)
    total += kFixedFields + entry.path.size() + entry.target.size();
  return total;
}

std::size_t weight(const std::optional<Contents>& contents) { return contents ? weight(*contents) : 0; }

}  // namespace

void WorkerSession::open() {
  stamp_ = {stamp_.worker, stamp_.session + 1, 0, 1};
  seen_ = 0;
}

msg::Stamp WorkerSession::next() {
  ++stamp_.number;
  return stamp_;
}

Arrival WorkerSession::check(const msg::Stamp& stamp) {
  if (stamp.worker != stamp_.worker || stamp.session != stamp_.session) return Arrival::stale;
  if (stamp.number == 0 || (established() && stamp.epoch != stamp_.epoch)) return Arrival::gap;
  const Arrival arrival = advance(seen_, stamp.number);
  if (arrival == Arrival::next) stamp_.epoch = stamp.epoch;
  return arrival;
}

bool HeadSession::is_hello(const msg::WorkerFrame& frame) {
  return frame.stamp.epoch == 0 && frame.messages.size() == 1 &&
         std::holds_alternative<msg::Hello>(frame.messages.front());
}

msg::Stamp HeadSession::next() {
  ++stamp_.number;
  return stamp_;
}

Arrival HeadSession::check(const msg::Stamp& stamp) {
  if (stamp.session < stamp_.session) return Arrival::stale;
  if (stamp.session != stamp_.session || stamp.epoch != stamp_.epoch) return Arrival::gap;
  return advance(seen_, stamp.number);
}

std::size_t weight(const Result& result) { return sizeof(Result) + result.metrics.size(); }

std::size_t weight(const msg::ToHead& message) {
  const Overloaded variable_part{
      [](const msg::Results& batch) {
        std::size_t total = 0;
        for (const Result& result : batch.results) total += weight(result);
        return total;
      },
      [](const msg::Offer& offer) {
        return weight(offer.progress.last) + weight(offer.contents) + offer.memo.size();
      },
      [](const msg::Ended& ended) { return ended.cause.size() + ended.log_tail.size(); },
      [](const msg::Rewritten& file) { return file.path.size(); },
      [](const msg::Log& log) { return log.bytes.size(); },
      [](const auto& /*small*/) { return std::size_t{0}; }};
  return kFixedFields + std::visit(variable_part, message);
}

std::size_t weight(const msg::ToWorker& message) {
  const Overloaded variable_part{[](const Plan& plan) { return weight(plan.program.files); },
                                 [](const msg::Start& start) {
                                   return start.config.size() + start.memo.size() +
                                          weight(start.progress.last) + weight(start.restore);
                                 },
                                 [](const auto& /*small*/) { return std::size_t{0}; }};
  return kFixedFields + std::visit(variable_part, message);
}

}  // namespace ratchet::logic
