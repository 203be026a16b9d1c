#include "store/store.hpp"

#include <fcntl.h>
#include <sqlite3.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <utility>

#include <ratchet/experiment.hpp>

#include "messages/overloaded.hpp"
#include "store/file.hpp"
#include "store/format.hpp"
#include "store/tables.hpp"

namespace ratchet::store {
namespace {

namespace fs = std::filesystem;
using sqlite::Connection;

Connection open_for_writing(const Folder& folder) {
  Store::check(folder);
  fs::create_directories(folder.root());
  return {folder.database(), Connection::Access::write};
}

/// SQLite syncs the experiment's folder, but the folders above it may be new too. This runs beside the rest
/// of the start.
void sync_folders_above(fs::path path) {
  while (path.has_relative_path()) {
    path = path.parent_path();
    if (::access(path.c_str(), R_OK | W_OK) != 0) return;  // so nothing in it was made by this user
    const File parent(path, O_RDONLY | O_DIRECTORY);
    if (::fsync(parent.descriptor()) != 0 && errno != EINVAL) parent.fail("sync");
  }
}

void write_history(Connection& database, const core::Writes& writes) {
  const auto append = [&](const core::Append& added) {
    ResultRow row{added.trial, added.order};
    for (const Result& result : added.results) {
      row.result = result;
      kResults.insert(database, row);
      ++row.position;
    }
  };
  const auto truncate = [&](const core::Truncate& cut) {
    run(database, "DELETE FROM results WHERE trial = ? AND iteration > ?", cut.trial, cut.iteration);
  };
  const auto inherit = [&](const core::Inherit& copy) {
    const std::string& names = names_of<Result>();
    run(database,
        "INSERT OR FAIL INTO results(trial, position, " + names + ") SELECT ?, ? + iteration - 1, " + names +
            " FROM results WHERE trial = ? AND iteration <= ?",
        copy.trial, copy.order, copy.parent, copy.iteration);
  };
  for (const auto& change : writes.history) std::visit(Overloaded{append, truncate, inherit}, change);
}

void write_checkpoints(Connection& database, const core::Writes& writes) {
  for (const auto& [name, checkpoint] : writes.checkpoints) {
    if (!checkpoint) {
      kCheckpoints.remove(database, name);
      continue;
    }
    kCheckpoints.replace(database, {*checkpoint});
    // A save inside a step may come long after the last result, and a job has no results at all.
    const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
    const double saved_at = name.part == 0 ? checkpoint->progress.last.timestamp : now.count();
    kSaves.replace(database, {name, checkpoint->attempt, checkpoint->number, saved_at});
  }
}

void write_records(Connection& database, const core::Writes& writes, Stamp stamp) {
  kExperiment.replace(database, {.record = writes.experiment, .stamp = stamp});
  for (const auto& [id, trial] : writes.trials) kTrials.replace(database, trial);
  for (const auto& [key, attempt] : writes.attempts)
    attempt ? kAttempts.replace(database, *attempt) : kAttempts.remove(database, key.first, key.second);
  for (const auto& [name, worker] : writes.workers)
    worker ? kWorkers.replace(database, *worker) : kWorkers.remove(database, name);
  for (const auto& [worker, record] : writes.track_records)
    record ? kTrackRecords.replace(database, *record) : kTrackRecords.remove(database, worker);
  if (writes.replaces_events) database.execute("DELETE FROM events");
  for (const core::Event& event : writes.events) kEvents.replace(database, event);
  for (const core::Note& note : writes.notes) kNotes.insert(database, {note});
  for (const core::RequestRecord& request : writes.requests) kRequests.replace(database, request);
  for (const core::RevisionRecord& revision : writes.revisions) kRevisions.replace(database, revision);
  for (const core::MachineRecord& machine : writes.machines) kMachines.replace(database, machine);
  for (const auto& [worker, money] : writes.payments) {
    run(database,
        "INSERT INTO payments(worker, money) VALUES(?, ?) "
        "ON CONFLICT(worker) DO UPDATE SET money = money + excluded.money",
        worker, money);
  }
  if (writes.searcher) kSnapshots.replace(database, {SnapshotRow::Of::searcher, *writes.searcher});
  if (writes.scheduler) kSnapshots.replace(database, {SnapshotRow::Of::scheduler, *writes.scheduler});
}

void write_adaptation(Connection& database, const core::Writes& writes) {
  if (writes.amendments) kAmendments.replace(database, {.amendments = *writes.amendments});
  if (writes.lessons) {
    database.execute("DELETE FROM lessons");
    for (const core::Lesson& lesson : *writes.lessons) kLessons.insert(database, {lesson});
  }
  if (!writes.reassessment) return;
  const auto reassess = [&](ResultRow& row) {
    writes.reassessment->reassess(row.result);
    run(database, "UPDATE results SET criteria = ? WHERE trial = ? AND iteration = ?", row.result.criteria,
        row.trial, row.result.iteration);
  };
  kResults.for_each(database, reassess, "");
}

}  // namespace

void Store::check(const Folder& folder) {
  const fs::file_status status = fs::status(folder.root());
  if (!fs::exists(status)) return;
  if (!fs::is_directory(status))
    throw InputError(folder.root().string() + " is not a folder; choose another with --dir");

  const auto has_database = [&] { return fs::exists(folder.database()) && !fs::is_empty(folder.database()); };
  if (!has_database()) {
    for (const fs::directory_entry& entry : fs::directory_iterator(folder.root())) {
      const fs::path& path = entry.path();
      if (path == folder.lock_file() || path == folder.database() || path == folder.staging() ||
          path == folder.mirror() || path.filename() == "lost+found")
        continue;
      if (has_database()) return;  // another head is creating it right now; the lock will say so
      throw InputError(folder.root().string() + " is not an experiment's folder, and not empty: it holds " +
                       path.filename().string() + "; choose another with --dir");
    }
    return;
  }
  Connection database(folder.database(), Connection::Access::read);
  check_header(database);
}

Store::Store(const Folder& folder, std::shared_ptr<ChangeLog> log)
    : folder_(folder), database_(open_for_writing(folder)), log_(std::move(log)) {
  prepare(database_);
  view_as_current(database_);
  // The log and its index stay when the head ends, so that a reader never has to create them: it may not be
  // allowed to, or be another user, whose files the next head could not write.
  int persist = 1;
  database_.check(sqlite3_file_control(database_.handle(), "main", SQLITE_FCNTL_PERSIST_WAL, &persist));
  database_.execute(
      "PRAGMA cache_size = -4096; PRAGMA wal_autocheckpoint = 4096; PRAGMA journal_size_limit = 67108864;"
      "PRAGMA secure_delete = OFF");
  if (database_.integer("SELECT count(*) FROM experiment") == 0)
    folders_synced_ = std::async(std::launch::async, sync_folders_above, folder.root());
  if (const auto turn = take_turn(); log_) log_->has_store_ = true;
}

Store::~Store() {
  if (!log_) return;
  const auto turn = take_turn();
  log_->end_session();
  log_->has_store_ = false;
}

std::unique_lock<std::recursive_mutex> Store::take_turn() const {
  return log_ ? std::unique_lock(log_->mutex_) : std::unique_lock<std::recursive_mutex>();
}

// Copies of one database get different stamps, since no two are written in the same microsecond.
void Store::write(const std::function<void(Stamp)>& changes) {
  if (!stamp_) {
    migrate(database_);
    stamp_ = read_stamp(database_);
  }
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  const Stamp next =
      std::max<Stamp>(*stamp_ + 1, std::chrono::duration_cast<std::chrono::microseconds>(now).count());
  if (log_) log_->before_write(database_, *stamp_);
  sqlite::Transaction transaction(database_);
  changes(next);
  transaction.commit();
  stamp_ = next;
  if (log_) log_->after_write(next);
}

std::optional<std::string> Store::settings() const {
  const auto turn = take_turn();
  return read_settings(database_);
}

void Store::set_settings(const std::string& yaml) {
  const auto turn = take_turn();
  migrate(database_);
  database_.execute("PRAGMA synchronous = NORMAL");
  try {
    write([&](Stamp stamp) {
      kSettings.replace(database_, {.yaml = yaml});
      run(database_, "UPDATE experiment SET stamp = ?", stamp);
    });
  } catch (...) {
    database_.execute("PRAGMA synchronous = FULL");
    throw;
  }
  database_.execute("PRAGMA synchronous = FULL");
  replace_file(folder_.settings(), yaml, false);
}

void Store::erase_unused_pages() {
  const auto turn = take_turn();
  database_.execute("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)");
}

core::Stored Store::load() {
  const auto turn = take_turn();
  const auto snapshot = [&](SnapshotRow::Of owner) {
    return kSnapshots.one(database_, "WHERE id = ?", owner).value_or(SnapshotRow{}).snapshot;
  };
  core::Stored stored{
      .experiment = read_experiment(database_),
      .attempts = kAttempts.all(database_, "WHERE ending IS NULL OR unconfirmed ORDER BY trial, number"),
      .searcher = snapshot(SnapshotRow::Of::searcher),
      .scheduler = snapshot(SnapshotRow::Of::scheduler),
      .requests = kRequests.all(database_, "ORDER BY id"),
      .revision = kRevisions.one(database_, "ORDER BY number DESC LIMIT 1"),
      .machines = kMachines.all(database_, "WHERE health != ?", core::Health::active),
      .track_records = kTrackRecords.all(database_, ""),
      .amendments = kAmendments.one(database_, "").value_or(AmendmentsRow{}).amendments,
      .lessons = kLessons.all<core::Lesson>(database_, "ORDER BY number")};
  const auto into = [](auto& rows) { return [&rows](const auto& row) { rows.push_back(row); }; };
  kEvents.for_each(database_, into(stored.events), "ORDER BY position");
  kTrials.for_each(database_, into(stored.trials), "ORDER BY id");
  // The core finds a trial by its index.
  if (!stored.trials.empty() && static_cast<std::size_t>(stored.trials.back().id) != stored.trials.size() - 1)
    throw std::runtime_error(folder_.database().string() + " is damaged: some of its trials are missing");

  for (core::WorkerRecord& worker : kWorkers.all(database_, "ORDER BY name"))
    stored.workers.push_back(std::move(worker.name));
  for (CheckpointRow& row : kCheckpoints.all(database_, "ORDER BY trial, folder_iteration, part"))
    stored.checkpoints.push_back(std::move(row.record));
  return stored;
}

std::map<TrialId, core::LossHistory> Store::load_losses() {
  const auto turn = take_turn();
  std::map<TrialId, core::LossHistory> losses;
  sqlite::Query rows = database_.query(
      "SELECT trial, iteration, loss, criteria FROM results WHERE loss IS NOT NULL ORDER BY trial, "
      "iteration");
  while (rows.next()) {
    core::LossHistory& history = losses[TrialId{rows.integer()}];
    const std::int64_t iteration = rows.integer();
    const double loss = rows.real();
    history.add(iteration, loss, Codec<Criteria>::decode(rows.bytes()));
  }
  return losses;
}

void Store::for_each_result_of(TrialId trial, const std::function<void(const Result&)>& visit) {
  const auto turn = take_turn();
  kResults.for_each<Result>(database_, visit, "WHERE trial = ? ORDER BY iteration", trial);
}

void Store::commit(const core::Writes& writes, const std::optional<std::string>& settings) {
  const auto turn = take_turn();
  write([&](Stamp stamp) {
    write_records(database_, writes, stamp);
    write_history(database_, writes);
    write_checkpoints(database_, writes);
    write_adaptation(database_, writes);
    if (settings) kSettings.replace(database_, {.yaml = *settings});
  });
  if (settings) replace_file(folder_.settings(), *settings, false);
  if (folders_synced_.valid()) folders_synced_.get();
}

}  // namespace ratchet::store
