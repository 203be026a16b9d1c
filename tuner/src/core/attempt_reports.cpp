#include "core/attempt_reports.hpp"

#include <fmt/format.h>

#include "core/lifecycle.hpp"

namespace ratchet::core {

using Kind = AttemptEnding::Kind;

void AttemptReports::begin(Trial& trial) {
  if (!trial.begin_attempt(clock_.unix_time)) return;
  trials_.save(trial);
  trials_.save_attempt(trial.attempt().record());
}

void AttemptReports::on_started(Trial& trial, const msg::Started& started) {
  Attempt& attempt = trial.attempt();
  if (attempt.ending() != nullptr) return;
  begin(trial);
  nodes_.end_restore(attempt.node(0));
  attempt.set_program(started.program);
  trials_.save_attempt(attempt.record());

  // The head finds a change of code only a moment later, and never one to a remote worker's own copy.
  const std::string known = std::exchange(program_of_revision_[trial.record().revision], started.program);
  if (!known.empty() && known != started.program)
    journal_.note_on(trial.id(), Note::Kind::warning,
                     "runs a program that has changed since the attempt before it", attempt.record().worker);
}

void AttemptReports::on_results(Trial& trial, const msg::Results& batch) {
  Attempt& attempt = trial.attempt();
  if (attempt.ending() != nullptr) return;
  begin(trial);
  const std::int64_t known = attempt.record().results - batch.before;
  if (batch.before < 0 || known < 0) return attempt.close({Kind::failed, "its worker left out some results"});

  std::vector<Result> fresh;
  for (std::int64_t i = known; i < std::ssize(batch.results); ++i) {
    const Result& result = batch.results[static_cast<std::size_t>(i)];
    if (!may_follow(trial, result)) {
      attempt.close({Kind::failed, "its worker sent results out of order"});
      break;
    }
    if (result.amends) {
      store(trial, std::exchange(fresh, {}));
      histories_.amend(trial, result);
      trials_.save(trial);
      trials_.save_attempt(attempt.record());
      continue;
    }
    if (result.iteration <= trial.iteration()) {
      store(trial, std::exchange(fresh, {}));
      histories_.go_back_before(trial, result.iteration);
      leases_.plan_decision(trial);
    }
    add_result(trial, result);
    fresh.push_back(result);
  }
  attempt.set_save_seconds(batch.save_seconds);
  store(trial, std::move(fresh));
  if (const auto worker = attempt.worker())
    health_.on_progress(*worker, trial.id(), trial.iteration(), false);
  nodes_.tell_eventually(attempt, msg::Stored{attempt.id(), attempt.record().results, trials_.score_to_beat(),
                                              checkpoints_.safe_front()});
}

bool AttemptReports::fits_objective(const Result& result) const {
  const auto sizes = [](const Criteria& criteria) {
    return std::pair(criteria.further_losses().size(), criteria.excesses().size());
  };
  return !result.loss || sizes(result.criteria) == rules_.plan.objective.criteria_sizes();
}

bool AttemptReports::may_follow(const Trial& trial, const Result& result) const {
  if (!fits_objective(result)) return false;
  if (!rules_.is_script()) return !result.amends && result.iteration == trial.iteration() + 1;
  return result.iteration >= 1 && (!result.amends || result.iteration == trial.iteration());
}

void AttemptReports::add_result(Trial& trial, const Result& result) {
  histories_.add(trial, result);
  const std::string& metric = rules_.plan.objective.metric;
  const bool lacks_objective = !result.loss && !metric.empty();
  if (!lacks_objective) patterns_.on_success();
  if (result.iteration == 1 && journal_.first_time(Journal::Warning::no_objective) && lacks_objective)
    journal_.note_on(trial.id(), Note::Kind::warning,
                     fmt::format("reported {}, but not the objective `{}`", reported_names(result), metric));
  leases_.judge(trial);
}

void AttemptReports::store(const Trial& trial, std::vector<Result> results) {
  if (results.empty()) return;
  histories_.store(trial.id(), std::move(results));
  trials_.save(trial);
  trials_.save_attempt(trial.attempt().record());
}

void AttemptReports::on_offer(Trial& trial, WorkerId worker, msg::Offer offer) {
  Attempt& attempt = trial.attempt();
  if (attempt.ending() != nullptr && !attempt.ending()->takes_checkpoints()) return;
  const std::int64_t iteration = offer.progress.iteration();
  histories_.correct_losses(trial.id(), offer.progress);
  if ((iteration < attempt.record().from_iteration && !rules_.is_script()) || iteration > trial.iteration() ||
      offer.number < 1 || !checkpoints_.offer(trial.id(), worker, offer))
    attempt.close({Kind::failed, "its worker sent a checkpoint that does not match its results"});
}

void AttemptReports::on_withdrawal(const Trial& trial, const msg::Withdrawal& withdrawal) {
  if (rules_.is_script() && trial.attempt().ending() == nullptr)
    histories_.withdraw_checkpoints(trial.id(), withdrawal);
}

void AttemptReports::on_ended(Trial& trial, const msg::Ended& ended) {
  if (trial.attempt().ending() != nullptr) return;
  if (ended.how != msg::Ended::How::unstarted) begin(trial);
  trial.attempt().close_as_reported(AttemptEnding::of(ended), ended.save_seconds);
}

}  // namespace ratchet::core
