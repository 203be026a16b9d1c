# plant(NAME FILE PROMISE RIGHT WRONG): with WRONG in place of RIGHT, the checker must find PROMISE broken.

plant(no_fencing tuner/src/core/worker_events.cpp "Same answer"
  [[if (!id) return std::nullopt;]]
  [[if (const auto there = placements_.trials_on(worker); !id && !there.empty())
      deliver(trials_.at(there.front()), 0, worker, message);
    if (!id) return std::nullopt;]])

plant(send_before_commit tuner/src/core/worker_sessions.cpp "Store first"
  [[gate_.then(letter(worker, std::move(message)));]]
  [[send_now(worker, std::move(message));]])

plant(prune_before_commit tuner/src/core/checkpoint_table.cpp "Whole checkpoints: the store names .* which is gone"
  [[gate_.then([this, name] {]]
  [[std::invoke([this, name] {]])

plant(row_before_sync tuner/src/core/checkpoint_table.cpp "Whole checkpoints: the store names .* before it is durable"
  [[entry.durability = Durability::publishing;]]
  [[entry.durability = Durability::publishing;
    journal_.writes().checkpoints.insert_or_assign(entry.record.name, entry.record);]])

plant(no_rollback tuner/src/core/histories.cpp "One history"
  [[journal_.writes().history.emplace_back(Truncate{trial.id(), iteration});]]
  "")

plant(no_wait_for_received cluster/src/logic/attempt_driver.cpp "Loses little"
  [[if (awaits_earlier_save())]]
  [[if (false)]])

plant(preemption_counts tuner/src/core/attempt_closer.cpp "Preemption is not failure"
  [[trial.count_preemption();]]
  [[trial.count_failure();]])

plant(scheduler_forgets tuner/src/core/scheduler_driver.cpp "The head may die too"
  [[if (event.order <= saved_order_) continue;]]
  [[if (event.order <= saved_order_ || event.kind == Kind::report) continue;]])

plant(unsaved_trial tuner/src/core/attempt_closer.cpp "Broken invariant"
  [[  trials_.save(trial);]]
  "")

plant(best_unsaved cluster/src/logic/cadence.cpp "The answer is real: the best result"
  [[(new_best && keeps_best()) || ]]
  "")

plant(stale_revision tuner/src/core/trial.cpp "The answer is real: .* old revision"
  [[record_.revision = revision;]]
  "")

plant(retry_in_place tuner/src/core/worker_health.cpp "A sick machine fails no trial"
  [[record.failed_at[attempt.trial] = attempt.to_iteration;]]
  "")

plant(front_pruned tuner/src/core/checkpoint_table.cpp "The answer is real: the best result"
  [[if (is_on_front(owned, index)) return true;]]
  "")
plant(request_twice tuner/src/core/experiment_core.cpp "Requests"
  [[if (const RequestRecord* known = steering_.find(asked.token)) return known;]]
  [[if (const RequestRecord* known = steering_.find(asked.token); known && (known->needs_opening() || !is_interrupted_ && has_worked_)) return known;]])
plant(old_sessions tuner/src/core/head_core.cpp "(Finishes|Preemption is not failure|Stops|Loses little)"
  [[sessions_.break_off_all();]]
  "")

plant(forgotten_start cluster/src/scaling/roster.cpp "Fleets: (a machine leaks|max_workers)"
  [[if (!had_machine) machine.price = 0;]]
  [[return static_cast<void>(machines_.erase(order.name));]])

plant(type_unlimited cluster/src/scaling/autoscaler.cpp "Fleets: max_workers"
  [[const Types open = with_room(types);]]
  [[const Types open = types;]])

plant(free_while_headless cluster/src/scaling/roster.cpp "Fleets: the money"
  [[.paid_until = std::min(rental.paid_until, now_)};]]
  [[.paid_until = now_};]])

plant(segment_first tuner/src/mirror/writer.cpp "The head's disk may go too: (the newest state is not whole|a state lacks)"
  [[if (!update.objects.empty()) storage_.send(update.objects);]]
  [[storage_.write(id, record);
    storage_.send(update.objects);]])

plant(old_head_read tuner/src/mirror/history.cpp "The head's disk may go too: what an old head wrote"
  [[state > *claim.after]]
  [[false]])

plant(old_head_prunes tuner/src/mirror/writer.cpp "The head's disk may go too"
  [[require_highest(term(), storage_);]]
  "")

plant(old_folder_goes_on tuner/src/mirror/writer.cpp "The head's disk may go too: a head goes on without"
  [[throw Refused(Refused::Why::behind);]]
  [[{}]])
