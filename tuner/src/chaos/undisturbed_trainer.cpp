#include "chaos/undisturbed_trainer.hpp"

#include <fmt/format.h>

#include "logic/stops.hpp"
#include "os/gpus.hpp"
#include "script/state_folder.hpp"
#include "validate/script_rehearsal.hpp"

namespace ratchet::chaos {
namespace {

namespace fs = std::filesystem;
using Leave = logic::RunOrder::Leave;

std::int64_t last_of(const History& history) { return history.empty() ? 0 : history.rbegin()->first; }

}  // namespace

UndisturbedTrainer::UndisturbedTrainer(os::Loop& loop, const core::Rules& rules,
                                       const std::vector<RecordedTrial>& trials, const fs::path& scratch,
                                       std::function<void(std::int64_t)> on_step)
    : loop_(loop),
      reaper_(loop),
      rules_(rules),
      trials_(trials),
      scratch_(scratch),
      on_step_(std::move(on_step)) {
  for (const RecordedTrial& trial : trials) {
    if (trial.record.parent) cloned_.emplace(*trial.record.parent, trial.cloned_at());
  }
}

Training UndisturbedTrainer::train(const RecordedTrial& trial) {
  const core::TrialRecord& record = trial.record;
  const bool has_exited =
      record.state == core::TrialState::completed && !logic::completes(rules_.plan.stops, record.progress);
  const std::int64_t until =
      trial.iteration() + (has_exited || record.state == core::TrialState::failed ? 1 : 0);
  Training training = train(trial, until);
  // A run retries a failure, so one that comes by chance must not count here either.
  for (std::int64_t retries = 0;
       training.failure && record.state != core::TrialState::failed && retries < record.failures; ++retries)
    training = train(trial, until);
  // A script may print on before it can be stopped.
  training.history.erase(training.history.upper_bound(until), training.history.end());
  return training;
}

Training UndisturbedTrainer::train(const RecordedTrial& trial, std::int64_t until) {
  Training training;
  msg::Start start{.resources = Resources::of_machine(0, os::visible_gpus()).grant(rules_.demand.each),
                   .trial = trial.id(),
                   .config = trial.record.config,
                   .seed = trial.record.seed};
  const os::Scratch place(scratch_.path());
  std::optional<fs::path> restore;
  try {
    if (const Origin* origin = origin_of(trial)) {
      script::copy_state(origin->folder, restore.emplace(place.path() / "checkpoint"));
      start.memo = origin->memo;
      start.progress.last.iteration = trial.cloned_at();
      training.history = origin->history;
    }
    if (until <= last_of(training.history)) return training;
    validate::Rehearsal rehearsal(loop_, reaper_, rules_.plan, start, restore);
    rules_.is_script() ? step_script(rehearsal, trial, until, training.history)
                       : step_trainable(rehearsal, trial, until, training.history);
  } catch (const validate::Failure& failure) {
    training.failure = failure.what();
  }
  return training;
}

void UndisturbedTrainer::step_trainable(validate::Rehearsal& rehearsal, const RecordedTrial& trial,
                                        std::int64_t until, History& history) {
  rehearsal.start();
  for (std::int64_t iteration = last_of(history) + 1; iteration <= until; ++iteration) {
    Metrics result = rehearsal.step();
    const bool is_last = logic::completes(rules_.plan.stops, Result{.iteration = iteration}, result);
    history[iteration] = std::move(result);
    on_step_(iteration);
    if (lacks_origin(trial, iteration)) {
      const os::Scratch place(scratch_.path());
      if (rehearsal.save(place.path() / "saved"))
        keep_origin(trial, iteration, place.path() / "saved", "", history);
    }
    if (is_last) return;
  }
}

void UndisturbedTrainer::step_script(validate::Rehearsal& rehearsal, const RecordedTrial& trial,
                                     std::int64_t until, History& history) {
  const os::Scratch shelf(scratch_.path());
  validate::ScriptRehearsal script(rehearsal, rules_.plan, shelf.path());
  const History& results = script.results();
  const auto take_results = [&] {
    if (results.empty()) return;
    // A restored script may go back, and its results then replace the inherited ones.
    history.erase(history.lower_bound(results.begin()->first), history.end());
    history.insert(results.begin(), results.end());
  };
  try {
    bool goes_on = true;
    for (std::int64_t pruned = 0; goes_on && last_of(results) < until;) {
      goes_on = script.step();
      on_step_(last_of(results));
      // A checkpoint of every epoch could fill the disk.
      for (auto next = script.checkpoints().upper_bound(pruned); next != script.checkpoints().end(); ++next) {
        pruned = next->first;
        if (!lacks_origin(trial, pruned)) os::remove_quietly(next->second.folder);
      }
    }
    if (!goes_on || lacks_origin(trial, until)) script.finish(goes_on ? Leave::verdict : Leave::stop);
  } catch (const validate::Failure&) {
    take_results();
    throw;
  }
  take_results();
  for (const auto& [iteration, checkpoint] : script.checkpoints()) {
    if (lacks_origin(trial, iteration))
      keep_origin(trial, iteration, checkpoint.folder, checkpoint.memo, history);
  }
}

const UndisturbedTrainer::Origin* UndisturbedTrainer::origin_of(const RecordedTrial& clone) {
  if (clone.cloned_at() == 0 || !clone.record.parent) return nullptr;
  const RecordedTrial& parent = trials_.at(static_cast<std::size_t>(*clone.record.parent));
  const Point point{parent.record.id, clone.cloned_at()};
  if (parent.cloned_at() == point.second) return origin_of(parent);
  // A script that saves only when it is told to stop has left no checkpoint on its way.
  if (!origins_.contains(point) && can_train(parent)) train(parent, point.second);
  const auto found = origins_.find(point);
  return found == origins_.end() ? nullptr : &found->second;
}

bool UndisturbedTrainer::lacks_origin(const RecordedTrial& trial, std::int64_t iteration) const {
  const Point point{trial.record.id, iteration};
  return cloned_.contains(point) && !origins_.contains(point);
}

void UndisturbedTrainer::keep_origin(const RecordedTrial& trial, std::int64_t iteration,
                                     const fs::path& folder, const std::string& memo,
                                     const History& history) {
  Origin& origin = origins_[{trial.record.id, iteration}];
  origin.folder = scratch_.path() / fmt::format("origin-{}-{}", trial.id(), iteration);
  origin.memo = memo;
  origin.history.insert(history.begin(), history.upper_bound(iteration));
  script::copy_state(folder, origin.folder);
}

}  // namespace ratchet::chaos
