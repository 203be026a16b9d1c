#include "core/histories.hpp"

namespace ratchet::core {

void Histories::take_up(const TrialRecord& record) { budget_.spend(own_iterations(record)); }

void Histories::add(Trial& trial, const Result& result) {
  const std::int64_t gained = result.iteration - trial.iteration();
  budget_.release(trial.attempt().take_reserved(gained));
  budget_.spend(gained);
  trial.add_result(result);
  if (losses_ && result.loss) (*losses_)[trial.id()].add(result.iteration, *result.loss, result.criteria);
}

void Histories::store(TrialId trial, std::vector<Result> results) {
  const std::int64_t order = journal_.number_results(std::ssize(results));
  journal_.writes().history.emplace_back(Append{trial, order, std::move(results)});
}

void Histories::amend(Trial& trial, const Result& amendment) {
  Progress progress = trial.progress();
  progress.last.metrics = amendment.metrics;
  if (losses_ && progress.last.loss) {  // The metric that a limit or a further objective needs may come late.
    LossHistory& losses = (*losses_)[trial.id()];
    losses.drop_after(trial.iteration() - 1);
    losses.add(trial.iteration(), *progress.last.loss, amendment.criteria);
    losses.sum_up(progress);
  }
  checkpoints_.amend(trial.id(), progress);
  trial.amend_result(std::move(progress));
  journal_.writes().history.emplace_back(Truncate{trial.id(), trial.iteration() - 1});
  store(trial.id(), {trial.progress().last});
}

void Histories::roll_back(Trial& trial) {
  const CheckpointRecord* checkpoint = checkpoints_.newest(trial.id());
  roll_back_to(trial, checkpoint != nullptr ? checkpoint->progress : Progress{}, false);
}

void Histories::go_back_before(Trial& trial, std::int64_t iteration) {
  // A result follows at once, so only the losses of this `Progress` matter.
  Progress target{{.iteration = iteration - 1, .total_seconds = trial.progress().last.total_seconds}};
  correct_losses(trial.id(), target);
  agenda_.add(checkpoints_.drop_from(trial.id(), iteration));
  roll_back_to(trial, std::move(target), true);  // Its worker has been told the verdict, and will end it.
}

void Histories::roll_back_to(Trial& trial, Progress target, bool verdict_stands) {
  const std::int64_t iteration = target.iteration();
  if (iteration == trial.iteration()) return;
  const std::int64_t spent = own_iterations(trial.record());
  trial.roll_back_to(std::move(target), verdict_stands);
  budget_.spend(own_iterations(trial.record()) - spent);
  journal_.writes().history.emplace_back(Truncate{trial.id(), iteration});
  events_.rollback(trial.id(), iteration);
  if (losses_) (*losses_)[trial.id()].drop_after(iteration);
}

void Histories::inherit(TrialRecord& clone, const Trial& parent) {
  const CheckpointRecord* original = checkpoints_.published(parent.id(), parent.iteration());
  if (original == nullptr) return;
  clone.progress = original->progress;
  clone.judged = clone.inherited = clone.progress.iteration();
  const std::int64_t order = journal_.number_results(clone.inherited);
  journal_.writes().history.emplace_back(Inherit{clone.id, parent.id(), clone.inherited, order});
  checkpoints_.copy(original->name, clone.id);
  if (losses_) ((*losses_)[clone.id] = (*losses_)[parent.id()]).drop_after(clone.inherited);
}

void Histories::correct_losses(TrialId trial, Progress& progress) {
  if (losses_) (*losses_)[trial].sum_up(progress);
}

}  // namespace ratchet::core
