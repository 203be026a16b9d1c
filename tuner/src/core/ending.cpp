#include "core/ending.hpp"

#include <stdexcept>
#include <utility>

namespace ratchet::core {
namespace {

using Kind = AttemptEnding::Kind;
using Effect = AttemptOutcome::Effect;
using Strikes = AttemptOutcome::Strikes;
using Judgement = std::pair<Effect, EndReason>;

Kind kind_of(const msg::Ended& ended) {
  using How = msg::Ended::How;
  // clang-format off
  switch (ended.how) {
    case How::finished: return ended.exited ? Kind::exited : Kind::finished;
    case How::handed_back: return Kind::handed_back;
    case How::notice: return Kind::notice;
    case How::unstarted: return Kind::unstarted;
    case How::no_room: return Kind::no_room;
    case How::damaged: return Kind::damaged;
    case How::failed: return Kind::failed;
    case How::timed_out: return Kind::timed_out;
    case How::infeasible: return Kind::infeasible;
    case How::refused: return Kind::refused;
    case How::unable: return Kind::unable;
    case How::gpu_full: return Kind::gpu_full;
  }
  // clang-format on
  throw std::logic_error("an attempt ended in an unknown way");
}

Judgement judge_finish(const AttemptEnding& ending, const Circumstances& at) {
  const bool exited = ending.kind == Kind::exited;
  // A trial that only pauses uploads its outputs again when it ends.
  if (!ending.cause.empty() && (exited || at.verdict != Verdict::pause))
    return {Effect::undelivered, EndReason::failed};
  const bool ends_trial = exited || at.met_stop || at.verdict == Verdict::stop;
  return {Effect::concluded, ends_trial ? EndReason::finished : EndReason::paused};
}

// A config is blamed only while its workers are known to be sound.
Judgement judge_failure(const Circumstances& at) {
  if (!at.has_worker) return {Effect::preempted, EndReason::worker_lost};
  if (at.node_has_notice) return {Effect::preempted, EndReason::notice};
  return {Effect::suspected, EndReason::failed};
}

Judgement judge(const AttemptEnding& ending, const Circumstances& at) {
  if (!at.begun) return {Effect::uncounted, {}};
  switch (ending.kind) {
    case Kind::unstarted:
      return {Effect::uncounted, {}};
    case Kind::finished:
    case Kind::exited:
      return judge_finish(ending, at);
    case Kind::handed_back:
      return {at.hand_back == EndReason::notice ? Effect::preempted : Effect::set_back,
              at.hand_back.value_or(EndReason::paused)};
    case Kind::no_room:
      return {Effect::set_back, EndReason::paused};
    case Kind::refused:
      return {Effect::set_back, EndReason::cancelled};
    case Kind::unable:  // Trouble that follows a trial around is the trial's.
      return at.strikes < 2 ? Judgement{Effect::worker_unable, EndReason::cancelled} : judge_failure(at);
    case Kind::gpu_full:  // Another process may hold the GPU's memory.
      return at.worker_is_proven || at.strikes > 0 ? Judgement{Effect::rejected, EndReason::failed}
                                                   : Judgement{Effect::worker_unable, EndReason::cancelled};
    case Kind::head_lost:
      return {Effect::set_back, EndReason::head_lost};
    case Kind::notice:
    case Kind::partner_left:
      return {Effect::preempted, EndReason::notice};
    case Kind::worker_vanished:
    case Kind::worker_left:
      return {Effect::preempted, EndReason::worker_lost};
    case Kind::damaged:
      return at.restoring ? Judgement{Effect::checkpoint_damaged, EndReason::cancelled} : judge_failure(at);
    case Kind::timed_out:
      return at.rejects_timeouts ? Judgement{Effect::rejected, EndReason::failed} : judge_failure(at);
    case Kind::infeasible:
      return {Effect::rejected, EndReason::failed};
    case Kind::failed:
      break;
  }
  return judge_failure(at);
}

Strikes strikes_after(Kind kind, const Circumstances& at) {
  if (at.saved) return Strikes::reset;
  if (kind == Kind::head_lost) return Strikes::keep;
  // A script that exits as if it were signalled, while its worker has no notice, may do so for ever.
  const bool by_itself = kind == Kind::notice && at.is_script && !at.worker_closed;
  return kind == Kind::worker_vanished || kind == Kind::unable || kind == Kind::gpu_full || by_itself
             ? Strikes::add
             : Strikes::reset;
}

}  // namespace

AttemptEnding AttemptEnding::of(const msg::Ended& ended) {
  return {kind_of(ended),
          ended.log_tail.empty() ? ended.cause : ended.cause + "\nthe end of its log:\n" + ended.log_tail};
}

bool AttemptEnding::is_loss() const {
  return kind == Kind::worker_vanished || kind == Kind::worker_left || kind == Kind::head_lost;
}

bool AttemptEnding::is_orderly() const {
  return !forced &&
         (is_finish() || kind == Kind::handed_back || kind == Kind::notice || kind == Kind::partner_left);
}

AttemptOutcome outcome_of(const AttemptEnding& ending, const Circumstances& circumstances) {
  const auto [effect, reason] = judge(ending, circumstances);
  return {effect, reason,
          effect == Effect::uncounted ? Strikes::keep : strikes_after(ending.kind, circumstances),
          ending.takes_checkpoints() && ending.kind != Kind::timed_out &&
              circumstances.hand_back != EndReason::cancelled};
}

}  // namespace ratchet::core
