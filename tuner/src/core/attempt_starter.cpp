#include "core/attempt_starter.hpp"

#include <fmt/format.h>

namespace ratchet::core {

void AttemptStarter::start(Trial& trial, const NodeSlots& slots, bool waits) {
  const std::int64_t reached = trial.iteration();
  histories_.roll_back(trial);
  const Pool::Slot& slot = pool_.slot(slots.front());
  const Pool::Worker& worker = pool_.worker(slot.worker);
  const TrialRecord& record = trial.record();
  trial.place(Attempt({.trial = trial.id(),
                       .number = record.attempts,
                       .id = AttemptId{tokens_.next()},
                       .worker = worker.name,
                       .local = worker.machine.local,
                       .waiting = true,
                       .from_iteration = trial.iteration(),
                       .to_iteration = trial.iteration(),
                       .lease = trial.iteration(),
                       .slot = slot.number},
                      std::ssize(slots), Attempt::Origin::this_head),
              revision_.number);
  if (!waits) trial.begin_attempt(clock_.unix_time);

  Attempt& attempt = trial.attempt();
  nodes_.open(attempt);
  nodes_.seat(attempt, slots);
  leases_.plan_decision(trial);
  leases_.extend(trial);
  trials_.save(trial);
  trials_.save_attempt(attempt.record());
  nodes_.start(attempt,
               {.experiment = journal_.id(),
                .trial = static_cast<std::int64_t>(trial.id()),
                .config = rules_.config_of(record),
                .seed = record.seed,
                .progress = record.progress,
                .best = trials_.score_to_beat(),
                .revision = revision_.number,
                .front = checkpoints_.safe_front()},
               record.extended_to > 0 ? std::optional(rules_.stops_of(record)) : std::nullopt);
  note_restart(trial, reached);
}

void AttemptStarter::note_restart(const Trial& trial, std::int64_t reached) {
  const AttemptRecord& attempt = trial.attempt().record();
  const bool restores = trial.attempt().nodes().front().restoring.has_value();
  const std::int64_t from = attempt.from_iteration;
  std::string text;
  if (restores && attempt.number > 0) {
    const std::string cost = reached > from ? fmt::format("{} to repeat", reached - from) : "none lost";
    text = fmt::format("goes on from iteration {} on {} ({})", from, attempt.worker, cost);
  } else if (!restores && reached > 0) {
    text = "has no checkpoint, and starts again on " + attempt.worker;
  }
  if (!text.empty()) journal_.note_on(trial.id(), Note::Kind::restore, text, attempt.worker);
}

void AttemptStarter::take_up(Trial& trial, AttemptRecord attempt, std::int64_t nodes) {
  trial.place(Attempt(std::move(attempt), nodes, Attempt::Origin::earlier_head), trial.record().revision);
  nodes_.open(trial.attempt());
  leases_.plan_decision(trial);
  leases_.honour(trial);
  trials_.save(trial);
}

bool AttemptStarter::attach(Trial& trial, WorkerId worker, const msg::HeldAttempt& held) {
  Attempt& attempt = trial.attempt();
  if (!nodes_.attach(attempt, worker, held)) return false;
  if (held.attempt != attempt.id() || attempt.ending() != nullptr) return true;
  nodes_.tell(attempt, msg::Stored{attempt.id(), attempt.record().results, trials_.score_to_beat(),
                                   checkpoints_.safe_front()});
  nodes_.tell(attempt, msg::Lease{attempt.id(), attempt.record().lease});
  if (trial.record().verdict != Verdict::none) nodes_.tell(attempt, msg::Finish{attempt.id()});
  if (attempt.hand_back_reason())
    nodes_.tell(attempt, msg::HandBack{attempt.id(), trial.record().wish == Wish::stop});
  return true;
}

}  // namespace ratchet::core
