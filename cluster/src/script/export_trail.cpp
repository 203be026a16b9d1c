#include "script/export_trail.hpp"

#include <utility>

namespace ratchet::script {
namespace {

/// A checkpoint is offered at most this many results after its own.
constexpr std::int64_t kRecentResults = 4;

}  // namespace

ExportTrail::ExportTrail(ExportIo& io, Side declared, Mark start)
    : io_(io), evidence_({}, declared, start, false) {
  evidence_.on_snapshot(newest_, 0, 0);
}

void ExportTrail::on_look(const std::vector<FileChange>& changes, Moment at) {
  looked_at_ = at.order;
  evidence_.history().on_changes(changes, at);
  if (const auto from = std::exchange(copied_at_, std::nullopt))
    evidence_.on_snapshot(newest_, *from, at.order);
}

void ExportTrail::copy() {
  if (!io_.take_snapshot(newest_ + 1)) return;
  copies_.insert(++newest_);
  copied_at_ = looked_at_;
}

void ExportTrail::review(std::int64_t horizon, Seconds now) {
  evidence_.history().settle_until(horizon);
  evidence_.review(now);
  std::set<SnapshotId> needed{newest_};
  const std::int64_t last = evidence_.history().results();
  for (std::int64_t result = last - kRecentResults; result <= last; ++result)
    needed.insert(
        {evidence_.newest_up_to(result, Side::before), evidence_.newest_up_to(result, Side::after)});
  evidence_.forget_up_to(last - kRecentResults);
  std::erase_if(copies_, [&](SnapshotId id) {
    if (!needed.contains(id)) io_.drop_snapshot(id);
    return !needed.contains(id);
  });
}

bool ExportTrail::is_in_doubt_about(std::int64_t result) const {
  return evidence_.side() == Side::automatic &&
         evidence_.newest_up_to(result, Side::before) != evidence_.newest_up_to(result, Side::after);
}

void ExportTrail::hold(ExportIo::Purpose purpose, std::int64_t result) {
  const SnapshotId id = *copies_.lower_bound(evidence_.newest_up_to(result, evidence_.side()));
  io_.hold(purpose, id, [this](const std::string& path) { return evidence_.is_state(path); });
}

}  // namespace ratchet::script
