#include <ostream>

#include "json/writer.hpp"
#include "report/cost.hpp"
#include "report/deadline.hpp"
#include "report/marks.hpp"
#include "report/metrics.hpp"
#include "report/names.hpp"
#include "report/pick.hpp"
#include "report/reasons.hpp"
#include "report/status.hpp"
#include "report/stints.hpp"
#include "store/mirror_lag.hpp"

namespace ratchet::report {
namespace {

using json::unless_empty;

void append_cost(json::Writer& out, const Cost& cost, std::optional<double> money = {}) {
  out.key("cost").begin_object();
  if (money) member(out, "money", *money);
  member(out, "preemptions", cost.preemptions);
  member(out, "steps_repeated", cost.steps_repeated);
  member(out, "seconds_repeated", cost.seconds_repeated);
  member(out, "step_seconds", cost.time.stepping);
  member(out, "save_seconds", cost.time.saving);
  member(out, "save_share", cost.save_share());
  out.end_object();
}

void append_attempt(json::Writer& out, const core::AttemptRecord& attempt) {
  out.begin_object();
  member(out, "worker", attempt.worker);
  member(out, "from_iteration", attempt.from_iteration);
  member(out, "to_iteration", attempt.to_iteration);
  member(out, "end", unless_empty(attempt.end ? name_of(*attempt.end) : ""));
  member(out, "cause", unless_empty(attempt.cause));
  member(out, "started_at", attempt.started_at);
  member(out, "ended_at", attempt.ended_at);
  member(out, "program", unless_empty(attempt.program));
  out.end_object();
}

void append_trial(json::Writer& out, store::Reader& reader, const Marks& marks,
                  const core::TrialRecord& trial, Reasons& reasons) {
  const std::vector<core::CheckpointRecord> checkpoints = reader.checkpoints(trial.id);
  out.begin_object();
  member(out, "id", static_cast<std::int64_t>(trial.id));
  member(out, "state", name_of(trial.state));
  member(out, "reason", unless_empty(reasons.of(trial)));
  member(out, "config", json::Raw{trial.config});
  member(out, "iteration", trial.progress.iteration());
  member(out, "checkpoint_iteration",
         checkpoints.empty() ? std::nullopt : std::optional(checkpoints.back().name.iteration));
  member(out, "metrics", metrics_of(trial.progress.last));
  member(out, "value", reader.objective().value_of(trial.progress));
  if (const Objective& objective = reader.objective(); objective.has_criteria()) {
    const std::optional<Result> ranked = ranked_result(reader, trial);
    member(out, "values", ranked ? values_of(objective, *ranked) : Metrics());
    member(out, "within_limits", ranked && ranked->criteria.violation() == 0);
    if (!objective.further.empty()) member(out, "on_front", marks.is_on_front(trial.id));
  }
  member(out, "repeat_of",
         trial.repeat_of ? std::optional(static_cast<std::int64_t>(*trial.repeat_of)) : std::nullopt);
  member(out, "forgotten", trial.forgotten);
  member(out, "diverged_at", reader.diverged_at(trial));
  member(out, "revision", trial.revision);
  member(out, "seed", trial.seed);
  member(out, "failures", trial.failures);
  member(out, "preemptions", trial.preemptions);
  member(out, "error", unless_empty(trial.error));
  member(out, "parent",
         trial.parent ? std::optional(static_cast<std::int64_t>(*trial.parent)) : std::nullopt);

  Cost cost;
  cost.add(trial);
  out.key("attempts").begin_array();
  for (const core::AttemptRecord& attempt : reader.attempts(trial.id)) {
    append_attempt(out, attempt);
    cost.add(attempt);
  }
  out.end_array();
  append_cost(out, cost);
  out.end_object();
}

void append_worker(json::Writer& out, const core::WorkerRecord& worker) {
  out.begin_object();
  member(out, "id", worker.name);
  member(out, "name", worker.name);
  member(out, "host", worker.host);
  member(out, "pid", worker.pid);
  member(out, "cpus", static_cast<double>(worker.resources.total(kCpu)) / kWhole);
  member(out, "gpus", worker.resources.total(kGpu) / kWhole);
  member(out, "memory_bytes", worker.resources.memory_bytes());
  member(out, "spot", worker.spot);
  member(out, "type", unless_empty(worker.type));
  member(out, "zone", unless_empty(worker.zone));
  out.end_object();
}

}  // namespace

void status_json(const store::Folder& folder, store::Reader& reader, std::ostream& out) {
  const Experiment& settings = reader.settings();
  const core::ExperimentRecord experiment = reader.experiment();
  json::Writer text;
  text.begin_object();
  member(text, "name", settings.name);
  member(text, "state", name_of(experiment.state));
  member(text, "metric", unless_empty(settings.metric));
  member(text, "mode",
         unless_empty(settings.metric.empty()                  ? ""
                      : settings.mode == Experiment::Mode::max ? "max"
                                                               : "min"));
  member(text, "description", unless_empty(settings.description));
  member(text, "tags", settings.tags);
  member(text, "folder", folder.root().native());
  member(text, "elapsed_seconds", experiment.elapsed);
  member(text, "error", unless_empty(experiment.error));
  member(text, "waiting", unless_empty(experiment.waiting));
  if (const std::optional<DeadlineState> deadline = deadline_of(settings, experiment)) {
    text.key("deadline").begin_object();
    members(text, "at", deadline->at, "expected_at", deadline->expected_at, "missed", deadline->is_missed);
    text.end_object();
  }
  if (const std::optional<store::MirrorLag> lag = store::mirror_lag(folder, reader)) {
    text.key("mirror").begin_object();
    members(text, "url", lag->state.address, "lag_seconds", lag->seconds, "problem",
            unless_empty(lag->state.problem));
    text.end_object();
  }

  const Marks marks(reader);
  const Stints stints(folder, reader);
  Reasons reasons(reader);
  Cost cost{.time = reader.time_spent()};
  text.key("trials").begin_array();
  reader.for_each_trial([&](core::TrialRecord trial) {
    trial.seconds_repeated += stints.lost_before_results(trial);
    append_trial(text, reader, marks, trial, reasons);
    out << text.take();
    cost.add(trial);
  });
  text.end_array();

  text.key("workers").begin_array();
  for (const core::WorkerRecord& worker : reader.workers()) append_worker(text, worker);
  text.end_array();
  append_cost(text, cost, experiment.money);
  text.end_object();
  out << text.take() << '\n';
}

}  // namespace ratchet::report
