#pragma once

#include <set>
#include <utility>
#include <vector>

#include "core/blame.hpp"
#include "core/budget.hpp"
#include "core/ledger.hpp"
#include "core/placements.hpp"
#include "core/rules.hpp"
#include "core/strategy.hpp"
#include "core/tally.hpp"

namespace ratchet::core {

/// What the trials of one experiment share.
struct Scope {
  /// Takes the checkpoints out of `stored`.
  Scope(Commons& commons, Rules experiment_rules, const Strategy::Parts& parts, Stored& stored)
      : head(commons),
        rules(std::move(experiment_rules)),
        journal(head, rules.plan.experiment, stored.experiment),
        ledger(head, journal, {rules.settings.checkpoint.keep, rules.settings.checkpoint.keep_trials},
               std::move(stored.checkpoints)),
        strategy(head, journal, parts, stored),
        budget(rules.settings.budget.iterations),
        placements(head.pool, rules.demand.nodes),
        losses(std::move(stored.losses)) {}
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;

  Commons& head;
  const Rules rules;
  Journal journal;
  Ledger ledger;
  Strategy strategy;
  IterationBudget budget;
  Placements placements;
  std::map<TrialId, LossHistory> losses;  ///< of scripts
  Blame blame;
  FailurePatterns failures;
  Tally tally;
  /// Trials that no event of their own will wake.
  struct {
    std::set<TrialId> for_budget;
    std::set<TrialId> for_searcher;  ///< their judgement may need a trial id
    std::set<TrialId> for_review;    ///< another trial's transition has changed them
    std::set<std::pair<Seconds, TrialId>> for_time;
  } waiting;
  double best_loss = kForever;
  /// Scheduler decisions to clone, with the trial that each replaces. They are acted on in the same
  /// transaction.
  std::vector<std::pair<TrialId, Decision>> clones;
};

}  // namespace ratchet::core
