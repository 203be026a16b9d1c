#include "core/ending.hpp"

#include "core/trial.hpp"
#include "support/catch.hpp"

namespace ratchet::test {

using core::Attempt;
using core::AttemptOutcome;
using core::Circumstances;
using core::EndReason;
using core::Trial;
using core::Verdict;
using Kind = core::AttemptEnding::Kind;
using Effect = AttemptOutcome::Effect;
using Strikes = AttemptOutcome::Strikes;

TEST_CASE("each ending has its outcome") {
  struct Row {
    core::AttemptEnding ending;
    Circumstances circumstances;
    Effect effect;
    EndReason reason;
  };
  const std::vector<Row> rows = {
      {{Kind::finished}, {.met_stop = true}, Effect::concluded, EndReason::finished},
      {{Kind::finished}, {.verdict = Verdict::stop}, Effect::concluded, EndReason::finished},
      {{Kind::finished}, {.verdict = Verdict::pause}, Effect::concluded, EndReason::paused},
      {{Kind::exited}, {.verdict = Verdict::pause}, Effect::concluded, EndReason::finished},
      {{Kind::finished, "no upload"}, {.met_stop = true}, Effect::undelivered, EndReason::failed},
      {{Kind::finished, "no upload"}, {.verdict = Verdict::pause}, Effect::concluded, EndReason::paused},
      {{Kind::handed_back}, {.hand_back = EndReason::cancelled}, Effect::set_back, EndReason::cancelled},
      {{Kind::handed_back}, {.hand_back = EndReason::notice}, Effect::preempted, EndReason::notice},
      {{Kind::no_room}, {}, Effect::set_back, EndReason::paused},
      {{Kind::head_lost}, {}, Effect::set_back, EndReason::head_lost},
      {{Kind::partner_left}, {}, Effect::preempted, EndReason::notice},
      {{Kind::worker_vanished}, {}, Effect::preempted, EndReason::worker_lost},
      {{Kind::damaged}, {.restoring = true}, Effect::checkpoint_damaged, EndReason::cancelled},
      {{Kind::damaged}, {}, Effect::suspected, EndReason::failed},
      {{Kind::failed}, {}, Effect::suspected, EndReason::failed},
      {{Kind::failed}, {.has_worker = false}, Effect::preempted, EndReason::worker_lost},
      {{Kind::failed}, {.node_has_notice = true}, Effect::preempted, EndReason::notice},
      {{Kind::timed_out}, {}, Effect::suspected, EndReason::failed},
      {{Kind::timed_out}, {.rejects_timeouts = true}, Effect::rejected, EndReason::failed},
      {{Kind::infeasible}, {.node_has_notice = true}, Effect::rejected, EndReason::failed}};
  for (const Row& row : rows) {
    CAPTURE(&row - rows.data());
    const AttemptOutcome outcome = outcome_of(row.ending, row.circumstances);
    CHECK(outcome.effect == row.effect);
    CHECK(outcome.reason == row.reason);
  }
}

TEST_CASE("an attempt that never had its slot counts for nothing, however it ends") {
  for (int kind = 0; kind <= static_cast<int>(Kind::head_lost); ++kind) {
    const AttemptOutcome outcome = core::outcome_of({static_cast<Kind>(kind)}, {.begun = false});
    CHECK(outcome.effect == Effect::uncounted);
    CHECK(outcome.strikes == Strikes::keep);
  }
}

TEST_CASE("only a loss without warning and without a new checkpoint is a strike") {
  const auto strikes = [](Kind kind, const Circumstances& at) {
    return core::outcome_of({kind}, at).strikes;
  };
  CHECK(strikes(Kind::worker_vanished, {}) == Strikes::add);
  CHECK(strikes(Kind::worker_vanished, {.saved = true}) == Strikes::reset);
  CHECK(strikes(Kind::worker_left, {}) == Strikes::reset);
  CHECK(strikes(Kind::head_lost, {}) == Strikes::keep);
  CHECK(strikes(Kind::notice, {}) == Strikes::reset);
  CHECK(strikes(Kind::notice, {.is_script = true}) == Strikes::add);
  CHECK(strikes(Kind::notice, {.is_script = true, .worker_closed = true}) == Strikes::reset);
}

TEST_CASE("a trial refuses a transition that its phase does not have") {
  Trial trial({});
  CHECK_THROWS_WITH(trial.resume(), Says("trial 0 cannot be resumed"));
  CHECK_THROWS_AS(trial.attempt(), std::logic_error);
  trial.place(Attempt({.waiting = true}, 1, Attempt::Origin::this_head), 0);
  CHECK(trial.record().state == core::TrialState::pending);
  CHECK(trial.begin_attempt(1));
  CHECK(trial.record().state == core::TrialState::running);
  CHECK_THROWS_AS(trial.stop_early(), std::logic_error);
  CHECK_THROWS_AS(trial.pause(), std::logic_error);
  trial.end_attempt({Effect::concluded});
  trial.complete(false);
  CHECK_THROWS_AS(trial.cancel(), std::logic_error);
  CHECK(trial.record().state == core::TrialState::completed);
}

}  // namespace ratchet::test
