# plant(NAME FILE PROMISE RIGHT WRONG): with WRONG in place of RIGHT, the checker must find PROMISE broken.

plant(no_fencing tuner/src/core/experiment_core.cpp "Same answer"
  [[if (trial == nullptr || trial->attempt()->worker != worker) return false;]]
  [[const auto there = scope_.placements.trials_on(worker);
    if (trial == nullptr && there.empty()) return false;
    if (trial == nullptr) trial = &roster_.at(there.front());]])

plant(send_before_commit tuner/src/core/switchboard.cpp "Store first"
  [[gate_.then(letter(worker, std::move(message)));]]
  [[send_now(worker, std::move(message));]])

plant(prune_before_commit tuner/src/core/ledger.cpp "Whole checkpoints: the store names .* which is gone"
  [[head_.gate.then([this, name] {]]
  [[std::invoke([this, name] {]])

plant(row_before_sync tuner/src/core/ledger.cpp "Whole checkpoints: the store names .* before it is durable"
  [[entry.stage = Stage::publishing;]]
  [[entry.stage = Stage::publishing;
    journal_.writes().checkpoints.insert_or_assign(entry.record.name, entry.record);]])

plant(no_rollback tuner/src/core/trial.cpp "One history"
  [[scope_.journal.writes().history.emplace_back(Truncate{id(), iteration});]]
  "")

plant(no_wait_for_received cluster/src/logic/attempt_driver.cpp "Loses little"
  [[received_ >= saves_begun_]]
  [[true]])

plant(preemption_counts tuner/src/core/trial_attempt.cpp "Preemption is not failure"
  [[++record_.preemptions;]]
  [[++record_.failures;]])

plant(scheduler_forgets tuner/src/core/strategy.cpp "The head may die too"
  [[if (event.order > scheduler_saved_)]]
  [[if (event.order > scheduler_saved_ && event.kind != Kind::report)]])
