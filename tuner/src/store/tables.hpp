#pragma once

#include <memory>

#include "core/records.hpp"
#include "store/codecs.hpp"
#include "store/table.hpp"

// The tables of an experiment's database, each with its one list of columns. Long columns come last. To add
// a column, list it with the format that brings it; the migration and the reading of older folders follow.
namespace ratchet::store {

struct SettingsRow {
  std::int64_t id = 0;  ///< there is only one
  std::string yaml;
};

void columns(Is<SettingsRow> auto& row, const auto& column) {
  column("id", row.id);
  column("yaml", row.yaml);
}

inline constexpr Table<SettingsRow> kSettings{{"settings", "id"}};

struct ExperimentRow {
  std::int64_t id = 0;  ///< there is only one
  core::ExperimentRecord record;
  std::int64_t stamp = 0;  ///< see `Stamp`
};

void columns(Is<ExperimentRow> auto& row, const auto& column) {
  column("id", row.id);
  column("state", row.record.state);
  column("elapsed", row.record.elapsed);
  column("results_recorded", row.record.results_recorded);
  column("workers_named", row.record.workers_named);
  column("counted_at", row.record.counted_at, Since{2, "0"});
  column("first_since_change", row.record.first_since_change, Since{2, "0"});
  column("money", row.record.money, Since{2, "0"});
  column("paid_until", row.record.paid_until, Since{2, "0"});
  column("began_at", row.record.began_at, Since{2, "0"});
  column("expected_at", row.record.expected_at, Since{2, "0"});
  column("has_finished", row.record.has_finished, Since{2, "state = 'finished'"});
  column("stamp", row.stamp, Since{2, "0"});
  column("waiting", row.record.waiting);
  column("error", row.record.error);
  column("clash", row.record.clash, Since{2, "''"});
}

inline constexpr Table<ExperimentRow> kExperiment{{"experiment", "id"}};

void columns(Is<Result> auto& result, const auto& column) {
  column("iteration", result.iteration);
  column("loss", result.loss);
  column("seconds", result.seconds);
  column("total_seconds", result.total_seconds);
  column("timestamp", result.timestamp);
  column("criteria", result.criteria, Since{2});
  column("metrics", result.metrics);
}

void columns(Is<Progress> auto& progress, const auto& column) {
  column("last_loss", progress.last_loss);
  column("best_loss", progress.best_loss);
  column("best_iteration", progress.best_iteration);
  column("gained_at", progress.gained_at, Since{2, "best_iteration"});
  column("last_criteria", progress.last_criteria, Since{2});
  column("best_criteria", progress.best_criteria, Since{2});
  column("lows", progress.lows, Since{2});
  columns(progress.last, column);
}

inline constexpr const char* kInfeasibleInFormat1 = R"(
  CASE WHEN state = 'failed' THEN
    id IN (SELECT trial FROM main.events WHERE ending = 'infeasible' AND position IN
             (SELECT max(position) FROM main.events WHERE kind = 'end' GROUP BY trial))
  ELSE 0 END)";

void columns(Is<core::TrialRecord> auto& trial, const auto& column) {
  column("id", trial.id);
  column("state", trial.state);
  columns(trial.progress, column);  // early, since ranking reads the losses of every row
  column("seed", trial.seed);
  column("judged", trial.judged);
  column("verdict", trial.verdict);
  column("attempts", trial.attempts);
  column("failures", trial.failures);
  column("preemptions", trial.preemptions);
  column("strikes", trial.strikes);
  column("parent", trial.parent);
  column("inherited", trial.inherited);
  column("steps_repeated", trial.steps_repeated);
  column("seconds_repeated", trial.seconds_repeated);
  column("infeasible", trial.infeasible, Since{2, kInfeasibleInFormat1});
  column("revision", trial.revision, Since{2, "0"});
  column("outdated", trial.outdated, Since{2, "0"});
  column("repeat_of", trial.repeat_of, Since{2});
  column("wish", trial.wish, Since{2, "'none'"});
  column("added", trial.added, Since{2, "0"});
  column("forgotten", trial.forgotten, Since{2, "0"});
  column("extended_to", trial.extended_to, Since{2, "0"});
  column("config", trial.config);
  column("error", trial.error);
}

inline constexpr Table<core::TrialRecord> kTrials{{"trials", "id"}};

void columns(Is<core::AttemptRecord> auto& attempt, const auto& column) {
  column("trial", attempt.trial);
  column("number", attempt.number);
  column("token", attempt.id);
  column("worker", attempt.worker);
  column("slot", attempt.slot, Since{2});
  column("local", attempt.local);
  column("waiting", attempt.waiting);
  column("from_iteration", attempt.from_iteration);
  column("to_iteration", attempt.to_iteration);
  column("results", attempt.results);
  column("ending", attempt.end);
  column("unconfirmed", attempt.unconfirmed);
  column("started_at", attempt.started_at);
  column("ended_at", attempt.ended_at);
  column("step_seconds", attempt.step_seconds);
  column("save_seconds", attempt.save_seconds);
  column("lease", attempt.lease);
  column("program", attempt.program);
  column("cause", attempt.cause);
}

inline constexpr Table<core::AttemptRecord> kAttempts{
    {.name = "attempts", .key = "trial, number", .clustered = true}};

struct ResultRow {
  TrialId trial{};
  std::int64_t position = 0;  ///< in the order in which all results were recorded
  Result result;
};

void columns(Is<ResultRow> auto& row, const auto& column) {
  column("trial", row.trial);
  column("position", row.position);
  columns(row.result, column);
}

inline constexpr Table<ResultRow> kResults{{.name = "results", .key = "trial, iteration", .clustered = true}};

void columns(Is<core::CheckpointName> auto& name, const auto& column) {
  column("trial", name.trial);
  column("folder_iteration", name.iteration);
  column("part", name.part);
}

/// This leaves out the manifest, which may be large.
void columns(Is<core::CheckpointRecord> auto& checkpoint, const auto& column) {
  columns(checkpoint.name, column);
  column("attempt", checkpoint.attempt);
  column("number", checkpoint.number);
  columns(checkpoint.progress, column);
}

struct CheckpointRow {
  core::CheckpointRecord record;
};

void columns(Is<CheckpointRow> auto& row, const auto& column) {
  columns(row.record, column);
  column("memo", row.record.memo, Since{2, "''"});
  column("manifest", row.record.manifest);
}

inline constexpr Table<CheckpointRow> kCheckpoints{{"checkpoints", "trial, folder_iteration, part"}};

/// A checkpoint that was published, whether or not it has been pruned since.
struct SaveRow {
  core::CheckpointName name;
  AttemptId attempt{};
  std::int64_t number = 0;
  double timestamp = 0;
};

void columns(Is<SaveRow> auto& row, const auto& column) {
  column("trial", row.name.trial);
  column("attempt", row.attempt);
  column("number", row.number);
  column("iteration", row.name.iteration);
  column("part", row.name.part);
  column("timestamp", row.timestamp);
}

inline constexpr Table<SaveRow> kSaves{{.name = "saves", .key = "trial, attempt, number", .clustered = true}};

void columns(Is<core::WorkerRecord> auto& worker, const auto& column) {
  column("name", worker.name);
  column("host", worker.host);
  column("pid", worker.pid);
  column("spot", worker.spot);
  column("type", worker.type, Since{2, "''"});
  column("zone", worker.zone, Since{2, "''"});
  column("resources", worker.resources,
         Since{2, R"(printf('[["cpu",%d,""],["gpu",%d,""]]', milli_cpus, 1000 * gpus))"});
}

inline constexpr Table<core::WorkerRecord> kWorkers{{.name = "workers", .key = "name", .clustered = true}};

/// Format 1 kept the answer to a report only in what became of the trial next. Where that does not tell, as
/// before a rollback, the action stays unknown.
inline constexpr const char* kActionInFormat1 = R"(
  CASE WHEN kind = 'report' THEN
    CASE lead(iif(kind = 'end', ending, kind), 1, 'nothing')
           OVER (PARTITION BY trial, kind = 'advice' ORDER BY position)
      WHEN 'report' THEN 'proceed'
      WHEN 'pause' THEN 'pause'
      WHEN 'early_stopped' THEN 'stop'
      WHEN 'nothing' THEN (SELECT iif(verdict = 'none', 'proceed', verdict) FROM main.trials WHERE id = trial)
    END
  END)";

void columns(Is<core::Event> auto& event, const auto& column) {
  column("position", event.order);
  column("kind", event.kind);
  column("trial", event.trial);
  column("iteration", event.iteration);
  column("loss", event.loss);
  column("best_loss", event.best_loss);
  column("ending", event.ending);
  column("action", event.action, Since{2, kActionInFormat1});
  column("parent", event.parent, Since{2});
  column("criteria", event.criteria, Since{2});
  column("best_criteria", event.best_criteria, Since{2});
  column("bytes", Binary{event.bytes});
}

inline constexpr Table<core::Event> kEvents{{"events", "position"}};

struct SnapshotRow {
  enum class Of : std::int64_t { searcher, scheduler };

  Of id = Of::searcher;
  core::Snapshot snapshot;
};

void columns(Is<SnapshotRow> auto& row, const auto& column) {
  column("id", row.id);
  column("position", row.snapshot.order);
  column("bytes", Binary{row.snapshot.bytes});
}

inline constexpr Table<SnapshotRow> kSnapshots{{"snapshots", "id"}};

void columns(Is<core::Note> auto& note, const auto& column) {
  column("at", note.at);
  column("kind", note.kind);
  column("trial", note.trial);
  column("worker", note.worker);
  column("text", note.text);
}

/// A row that has no key of its own. SQLite's change sets pass over a table without one.
template <class Row>
struct Numbered {
  Row row;
  std::optional<std::int64_t> number;  ///< SQLite gives it the next one
};

void columns(Is<Numbered<core::Note>> auto& note, const auto& column) {
  column("number", note.number, Since{2, "rowid"});
  columns(note.row, column);
}

inline constexpr Table<Numbered<core::Note>> kNotes{{"notes", "number"}};

void columns(Is<core::RequestRecord> auto& request, const auto& column) {
  column("id", request.id);
  column("kind", request.kind);
  column("asked_at", request.asked_at);
  column("done_at", request.done_at);
  column("token", request.token);
  column("count", request.count);
  column("trials", request.trials);
  column("words", request.words);
}

inline constexpr Table<core::RequestRecord> kRequests{{.name = "requests", .key = "id", .since = 2}};

void columns(Is<core::RevisionRecord> auto& revision, const auto& column) {
  column("number", revision.number);
  column("parts", revision.parts);
}

inline constexpr Table<core::RevisionRecord> kRevisions{{.name = "revisions", .key = "number", .since = 2}};

void columns(Is<core::MachineRecord> auto& machine, const auto& column) {
  column("name", machine.name);
  column("host", machine.host);
  column("health", machine.health);
  column("reason", machine.reason);
  column("type", machine.type);
  column("zone", machine.zone);
}

inline constexpr Table<core::MachineRecord> kMachines{
    {.name = "machines", .key = "name", .clustered = true, .since = 2}};

struct PaymentRow {
  std::string worker;
  double money = 0;
};

void columns(Is<PaymentRow> auto& row, const auto& column) {
  column("worker", row.worker);
  column("money", row.money);
}

inline constexpr Table<PaymentRow> kPayments{
    {.name = "payments", .key = "worker", .clustered = true, .since = 2}};

void columns(Is<core::TrackRecord> auto& record, const auto& column) {
  column("worker", record.worker);
  column("local", record.local);
  column("revision", record.revision);
  column("has_done_well", record.has_done_well);
  column("forgiven", record.forgiven);
  column("failed_at", record.failed_at);
  column("passed_elsewhere", record.passed_elsewhere);
  column("confirmed", record.confirmed);
  column("cause", record.cause);
}

inline constexpr Table<core::TrackRecord> kTrackRecords{
    {.name = "track_records", .key = "worker", .since = 2}};

struct AmendmentsRow {
  std::int64_t id = 0;  ///< there is only one
  core::Amendments amendments;
};

void columns(Is<AmendmentsRow> auto& row, const auto& column) {
  column("id", row.id);
  column("assignments", row.amendments.assignments);
  column("flags_on_file", row.amendments.flags.on_file);
  column("flags_on_assignments", row.amendments.flags.on_assignments);
  column("given", row.amendments.given);
}

inline constexpr Table<AmendmentsRow> kAmendments{{.name = "amendments", .key = "id", .since = 2}};

void columns(Is<core::Lesson> auto& lesson, const auto& column) {
  column("source", lesson.source);
  column("trial", lesson.trial);
  column("ending", lesson.ending);
  column("iterations", lesson.iterations);
  column("losses", lesson.losses);
  column("config", lesson.config);
}

void columns(Is<Numbered<core::Lesson>> auto& lesson, const auto& column) {
  column("number", lesson.number);
  columns(lesson.row, column);
}

inline constexpr Table<Numbered<core::Lesson>> kLessons{{.name = "lessons", .key = "number", .since = 2}};

inline std::vector<TableLayout> all_tables() {
  return {kSettings.layout(),  kExperiment.layout(),  kTrials.layout(),       kAttempts.layout(),
          kResults.layout(),   kCheckpoints.layout(), kSaves.layout(),        kWorkers.layout(),
          kEvents.layout(),    kSnapshots.layout(),   kNotes.layout(),        kRequests.layout(),
          kRevisions.layout(), kMachines.layout(),    kTrackRecords.layout(), kAmendments.layout(),
          kLessons.layout(),   kPayments.layout()};
}

inline std::optional<std::string> read_settings(sqlite::Connection& database) {
  std::optional<SettingsRow> row = kSettings.one(database, "");
  return row ? std::optional(std::move(row->yaml)) : std::nullopt;
}

inline core::ExperimentRecord read_experiment(sqlite::Connection& database) {
  return kExperiment.one(database, "").value_or(ExperimentRow{}).record;
}

inline std::int64_t read_stamp(sqlite::Connection& database) {
  return database.integer("SELECT stamp FROM experiment");
}

}  // namespace ratchet::store
