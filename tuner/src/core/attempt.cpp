#include "core/attempt.hpp"

#include <algorithm>
#include <utility>

namespace ratchet::core {

using Kind = AttemptEnding::Kind;

Attempt::Attempt(AttemptRecord record, std::int64_t nodes, Origin origin)
    : record_(std::move(record)), phase_(record_.waiting ? Phase(Waiting{}) : Running{}), origin_(origin) {
  // The tokens follow from the first, so a restarted head knows them. They stay clear of its `upload_id`s.
  for (std::uint64_t rank = 0; std::cmp_less(rank, nodes); ++rank)
    nodes_.push_back({AttemptId{static_cast<std::uint64_t>(record_.id) + (rank << 40)}});
}

const AttemptEnding* Attempt::ending() const {
  const auto* closing = std::get_if<Closing>(&phase_);
  return closing != nullptr ? &closing->ending : nullptr;
}

std::optional<EndReason> Attempt::hand_back_reason() const {
  if (const auto* handing_back = std::get_if<HandingBack>(&phase_)) return handing_back->reason;
  const auto* closing = std::get_if<Closing>(&phase_);
  return closing != nullptr ? closing->hand_back : std::nullopt;
}

bool Attempt::begin(double unix_time) {
  if (!std::exchange(record_.waiting, false)) return false;
  record_.started_at = unix_time;
  if (std::holds_alternative<Waiting>(phase_)) phase_ = Running{};
  return true;
}

bool Attempt::hand_back(EndReason reason) {
  const bool is_news = !is_leaving();
  if (reason != EndReason::cancelled) reason = hand_back_reason().value_or(reason);
  if (auto* closing = std::get_if<Closing>(&phase_)) {
    closing->hand_back = reason;
  } else {
    phase_ = HandingBack{reason};
  }
  return is_news;
}

void Attempt::set_deadline(Seconds at, AttemptEnding ending) {
  if (!deadline_) deadline_ = {at, std::move(ending)};
  deadline_->at = std::min(deadline_->at, at);
}

void Attempt::close(AttemptEnding ending) { phase_ = Closing{std::move(ending), hand_back_reason()}; }

void Attempt::close_as_reported(AttemptEnding reported, Seconds save_seconds) {
  record_.save_seconds = save_seconds;
  // A node that went first is the cause of the first node's failure, and it spoils that node's success.
  if (deadline_ && deadline_->ending.kind == Kind::failed && reported.kind == Kind::failed) {
    reported.cause = std::exchange(deadline_, std::nullopt)->ending.cause + "\non node 0, " + reported.cause;
  } else if (deadline_ && (reported.kind == Kind::failed ||
                           (reported.kind == Kind::exited && deadline_->ending.kind != Kind::handed_back))) {
    reported = std::exchange(deadline_, std::nullopt)->ending;
  }
  close(std::move(reported));
}

bool Attempt::enforce_deadline(Seconds now) {
  if (!deadline_ || now < deadline_->at || (ending() != nullptr && !awaits_further_nodes())) return false;
  if (ending() != nullptr && ending()->kind == Kind::failed) {
    deadline_.reset();  // No other node has failed.
    return false;
  }
  close({deadline_->ending.kind, deadline_->ending.cause, true});
  return true;
}

std::vector<WorkerId> Attempt::workers() const {
  std::vector<WorkerId> workers;
  for (const Node& node : nodes_) {
    if (node.worker) workers.push_back(*node.worker);
  }
  return workers;
}

std::optional<std::size_t> Attempt::rank_on(WorkerId worker) const {
  const auto found = std::ranges::find(nodes_, std::optional(worker), &Node::worker);
  if (found == nodes_.end()) return std::nullopt;
  return static_cast<std::size_t>(found - nodes_.begin());
}

std::size_t Attempt::rank_of(AttemptId token) const {
  return static_cast<std::size_t>(std::ranges::find(nodes_, token, &Node::token) - nodes_.begin());
}

bool Attempt::awaits_further_nodes() const {
  return ending() != nullptr &&
         (ending()->kind == Kind::exited || (ending()->kind == Kind::failed && deadline_)) &&
         !std::all_of(nodes_.begin() + 1, nodes_.end(), [](const Node& node) { return node.dismissed; });
}

void Attempt::count_result(const Result& result) {
  ++record_.results;
  record_.to_iteration = result.iteration;
  record_.step_seconds += result.seconds;
}

void Attempt::set_lease(std::int64_t until, std::int64_t newly_reserved) {
  record_.lease = until;
  reserved_ += newly_reserved;
}

std::int64_t Attempt::take_reserved(std::int64_t most) {
  const std::int64_t taken = std::min(most, reserved_);
  reserved_ -= taken;
  return taken;
}

}  // namespace ratchet::core
