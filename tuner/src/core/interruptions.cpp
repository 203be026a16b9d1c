#include "core/interruptions.hpp"

#include "logic/stops.hpp"

#include <algorithm>

namespace ratchet::core {
namespace {

using Kind = AttemptEnding::Kind;

/// When the first node ends, the others fail, and the news of that may come first.
constexpr Seconds kNewsDelay = 2;
constexpr Seconds kFinalSave = 15;

}  // namespace

Seconds time_to_leave(const Trial& trial) {
  const AttemptRecord& attempt = trial.attempt().record();
  const double results = static_cast<double>(attempt.results + 1);
  const Seconds step = std::max(trial.progress().last.seconds, attempt.step_seconds / results);
  // Only the time of all its saves is known. One save is taken to be as long as that, but no more than a
  // minute longer than their mean for each result.
  return 1.5 * step + std::min(attempt.save_seconds, attempt.save_seconds / results + 60);
}

Seconds patience_with(const Trial& trial) {
  constexpr Seconds kLeast = 20;
  return kLeast + 2 * (time_to_leave(trial) + trial.attempt().record().save_seconds);
}

void Interruptions::hand_back(Trial& trial, EndReason reason, Seconds patience) {
  Attempt& attempt = trial.attempt();
  if (attempt.hand_back(reason))
    nodes_.tell(attempt, msg::HandBack{attempt.id(), trial.record().wish == Wish::stop});
  // The first node may have ended already, and the others cannot be saved.
  if (attempt.awaits_further_nodes()) patience = 0;
  if (patience < kForever) set_deadline(trial, {Kind::handed_back}, patience);
}

// An upload may take any time, and the final save comes after it.
void Interruptions::follow_wish(Trial& trial) {
  const Wish wish = trial.record().wish;
  if (wish == Wish::none || trial.attempt().is_leaving()) return;
  hand_back(trial, EndReason::paused,
            wish == Wish::stop && !plan_.delivers ? patience_with(trial) : kForever);
}

void Interruptions::set_deadline(Trial& trial, AttemptEnding ending, Seconds patience) {
  trial.attempt().set_deadline(clock_.now + patience, std::move(ending));
  agenda_.add_at(clock_.now + patience, trial.id());
}

void Interruptions::excuse_pause(Trial& trial, Seconds seconds) {
  Attempt& attempt = trial.attempt();
  if (attempt.deadline()) agenda_.add_at(attempt.postpone_deadline(seconds), trial.id());
}

void Interruptions::enforce_deadline(Trial& trial) {
  if (trial.attempt().enforce_deadline(clock_.now)) checkpoints_.abandon(trial.id());
}

void Interruptions::on_node_lost(Trial& trial, std::size_t rank, Kind kind) {
  Attempt& attempt = trial.attempt();
  Attempt::Node& node = attempt.node(rank);
  node.worker.reset();
  if (rank > 0) {
    if (!node.dismissed) break_up(trial, {kind});
    return nodes_.dismiss(node);
  }
  nodes_.vacate(node);
  // With its last word and its last checkpoint here, the worker had nothing more to give.
  if (attempt.ending() != nullptr && !checkpoints_.arriving(trial.id())) return;
  checkpoints_.abandon(trial.id());
  attempt.close({kind});
}

void Interruptions::on_absence(Trial& trial) {
  const Attempt& attempt = trial.attempt();
  for (std::size_t rank = 0; rank < attempt.nodes().size(); ++rank) {
    if (!attempt.nodes()[rank].worker && (rank > 0 || attempt.ending() == nullptr))
      on_node_lost(trial, rank, Kind::head_lost);
  }
}

void Interruptions::on_first_node_ended(Trial& trial) {
  const Attempt& attempt = trial.attempt();
  const auto is_dismissed = [](const Attempt::Node& node) { return node.dismissed; };
  if (attempt.nodes().size() > 1 && attempt.ending()->kind == Kind::failed &&
      std::none_of(attempt.nodes().begin() + 1, attempt.nodes().end(), is_dismissed))
    set_deadline(trial, *attempt.ending(), kNewsDelay);
}

void Interruptions::on_further_node_ended(Trial& trial, const msg::Ended& ended) {
  const std::size_t rank = trial.attempt().rank_of(ended.attempt);
  Attempt::Node& node = trial.attempt().node(rank);
  if (node.dismissed) return;
  const AttemptEnding ending = AttemptEnding::of(ended);
  if (ending.kind == Kind::failed || ending.kind == Kind::timed_out || ending.kind == Kind::infeasible ||
      ending.kind == Kind::gpu_full || ending.kind == Kind::damaged) {
    break_up(trial, {Kind::failed, "on node " + std::to_string(rank) + ", " + ending.cause});
  } else if (!ending.is_finish()) {
    break_up(trial, {Kind::partner_left});
  }
  nodes_.dismiss(node);
}

void Interruptions::break_up(Trial& trial, AttemptEnding ending) {
  Attempt& attempt = trial.attempt();
  if (attempt.ending() != nullptr) {
    if (!attempt.awaits_further_nodes()) return;
    if (attempt.ending()->kind == Kind::failed && ending.kind == Kind::failed)
      ending.cause += "\non node 0, " + attempt.ending()->cause;
    if (attempt.ending()->kind != Kind::failed || ending.kind != Kind::partner_left)
      attempt.close(std::move(ending));
    return;
  }
  const std::optional<WorkerId> worker = attempt.worker();
  const bool is_saving = attempt.is_leaving() || trial.record().verdict != Verdict::none ||
                         logic::completes(plan_.stops, trial.progress()) ||
                         (worker && !pool_.takes_trials(*worker));
  const Seconds patience = is_saving ? kFinalSave : ending.kind == Kind::failed ? kNewsDelay : 0;
  set_deadline(trial, std::move(ending), patience);
}

void Interruptions::on_transfer_failed(Trial& trial, const std::string& reason) {
  Attempt& attempt = trial.attempt();
  if (attempt.ending() == nullptr || attempt.ending()->takes_checkpoints())
    attempt.close({Kind::failed, "its checkpoint could not be fetched: " + reason});
}

}  // namespace ratchet::core
