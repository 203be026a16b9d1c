#include "store/reader.hpp"

#include <sqlite3.h>

#include <algorithm>
#include <queue>

#include "core/outcomes.hpp"
#include "experiment/objective.hpp"
#include "experiment/settings.hpp"
#include "os/loop.hpp"
#include "store/format.hpp"
#include "store/lock.hpp"
#include "store/tables.hpp"

namespace ratchet::store {
namespace {

namespace fs = std::filesystem;
using sqlite::Connection;

[[noreturn]] void refuse_unstarted(const Folder& folder) {
  throw InputError("the experiment in " + folder.root().string() + " has not started yet");
}

bool has_head(const Folder& folder, bool reads_copy) {
  const std::optional<Owner> owner = owner_of(folder);
  // Connections share the log's index through memory, which two hosts cannot do.
  if (owner && !owner->on_this_host && !reads_copy) {
    throw std::runtime_error(folder.root().string() + " is in use by a head on " + owner->host +
                             " (process " + std::to_string(owner->pid) + "); run this command there");
  }
  return owner.has_value();
}

Connection open_for_reading(const Folder& folder, std::optional<fs::path> copy, bool head_is_live) {
  if (copy) return {std::move(*copy), Connection::Access::read, "immutable=1"};

  const std::string root = folder.root().string();
  if (!fs::exists(folder.root())) throw InputError("there is no experiment in " + root + ": no such folder");
  if (!fs::is_directory(folder.root()))
    throw InputError(root + " is a file; give an experiment's folder, such as ratchet-results/<name>");
  if (!fs::exists(folder.database()) && !fs::exists(folder.lock_file()))
    throw InputError("there is no experiment in " + root +
                     "; give its folder, such as ratchet-results/<name>");
  if (!fs::exists(folder.database()) || fs::is_empty(folder.database())) refuse_unstarted(folder);

  const bool has_log = fs::exists(folder.database().concat("-wal"));
  const bool has_index = fs::exists(folder.database().concat("-shm"));
  if (head_is_live) return {folder.database(), Connection::Access::read};
  if (has_log && has_index) {
    // A folder of an older format is left as it is, its index included. Otherwise the index is opened as
    // usual, since all of a process's connections share it, and a head may yet start in this one.
    Connection untouched(folder.database(), Connection::Access::read, "readonly_shm=1");
    if (check_header(untouched) < kFormat && format_of(untouched) < kFormat) return untouched;
  }
  if (has_log && has_index) return {folder.database(), Connection::Access::read};
  // SQLite would create what is missing, which changes the folder and may not be allowed. Without those files
  // there are no locks to take.
  Connection database(folder.database(), Connection::Access::read, has_log ? "vfs=unix-none" : "immutable=1");
  database.expect_no_change();
  sqlite3_db_config(database.handle(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
  database.execute("PRAGMA locking_mode = EXCLUSIVE");  // keeps the index in this process's memory
  return database;
}

/// The part of a trial's row that ranks it.
struct Standing {
  core::TrialRecord trial;
};

void columns(Is<Standing> auto& row, const auto& column) {
  column("id", row.trial.id);
  column("state", row.trial.state);
  column("infeasible", row.trial.infeasible);
  column("outdated", row.trial.outdated);
  column("forgotten", row.trial.forgotten);
  column("last_loss", row.trial.progress.last_loss);
  column("best_loss", row.trial.progress.best_loss);
  column("last_criteria", row.trial.progress.last_criteria);
  column("best_criteria", row.trial.progress.best_criteria);
}

struct Brief {
  Standing standing;
};

void columns(Is<Brief> auto& row, const auto& column) {
  columns(row.standing, column);
  column("attempts", row.standing.trial.attempts);
  column("preemptions", row.standing.trial.preemptions);
  column("steps_repeated", row.standing.trial.steps_repeated);
  column("seconds_repeated", row.standing.trial.seconds_repeated);
  column("repeat_of", row.standing.trial.repeat_of);
}

}  // namespace

Reader::Reader(const Folder& folder, std::optional<fs::path> copy)
    : head_is_live_(has_head(folder, copy.has_value())),
      database_(open_for_reading(folder, std::move(copy), head_is_live_)) {
  check_header(database_);
  database_.execute("BEGIN");
  const std::optional<std::string> yaml = format_of(database_) == 0 ? std::nullopt : read_settings(database_);
  if (!yaml) refuse_unstarted(folder);
  view_as_current(database_);
  // Asked on both sides of the snapshot, so that a head that starts or ends meanwhile is not taken for
  // killed.
  head_is_live_ = head_is_live_ || owner_of(folder);
  settings_ = experiment::from_stored(*yaml, "the settings in " + folder.database().string());
  objective_ = experiment::objective_of(settings_);
}

core::ExperimentRecord Reader::experiment() {
  core::ExperimentRecord record = read_experiment(database_);
  if (head_is_live_ && record.state == core::ExperimentState::running && record.counted_at > 0)
    record.elapsed += std::max(0.0, os::unix_time() - record.counted_at);
  if (head_is_live_) return record;
  if (record.state == core::ExperimentState::running) record.state = core::ExperimentState::interrupted;
  record.waiting.clear();
  return record;
}

std::vector<core::WorkerRecord> Reader::workers() {
  if (!head_is_live_) return {};
  return kWorkers.all(database_, "ORDER BY length(name), name");
}

std::vector<Reader::Machine> Reader::machines() {
  std::map<std::string, Machine> known;
  for (core::MachineRecord& record : kMachines.all(database_, "")) known[record.name].record = record;
  for (const core::WorkerRecord& worker : workers()) known[worker.name].attached = worker;
  sqlite::Query rows = database_.query(
      "SELECT worker, count(DISTINCT trial), sum(ending IS NULL), sum(ending IS 'failed') FROM attempts "
      "WHERE NOT waiting GROUP BY worker");
  while (rows.next()) {
    std::string name;
    get(rows, name);
    Machine& machine = known[name];
    machine.trials = rows.integer();
    machine.running = rows.integer() * (machine.attached ? 1 : 0);
    machine.failures = rows.integer();
  }
  for (const PaymentRow& payment : kPayments.all(database_, "WHERE worker != ''"))
    known[payment.worker].money = payment.money;
  std::vector<Machine> all;
  for (auto& [name, machine] : known) all.emplace_back(std::move(machine)).record.name = name;
  std::ranges::stable_sort(all, {}, [](const Machine& machine) { return machine.record.name.size(); });
  return all;
}

bool Reader::has_open_cancel() {
  return core::has_open_request(kRequests.all(database_, ""), core::RequestRecord::Kind::cancel);
}

core::Amendments Reader::amendments() {
  core::Amendments amendments = kAmendments.one(database_, "").value_or(AmendmentsRow{}).amendments;
  for (const std::string& assignment : core::open_assignments(kRequests.all(database_, "ORDER BY id")))
    amendments.assignments.push_back(assignment);
  return amendments;
}

std::int64_t Reader::newest_revision() { return database_.integer("SELECT max(number) FROM revisions"); }

TimeSpent Reader::time_spent() {
  sqlite::Query sums = database_.query("SELECT total(step_seconds), total(save_seconds) FROM attempts");
  sums.next();
  return {sums.real(), sums.real()};
}

void Reader::settle(core::TrialRecord& trial) const {
  if (!head_is_live_ && trial.state == core::TrialState::running) trial.state = core::TrialState::pending;
}

std::int64_t Reader::trial_count() { return database_.integer("SELECT max(id) + 1 FROM trials"); }

std::optional<core::TrialRecord> Reader::trial(TrialId id) {
  auto found = kTrials.one(database_, "WHERE id = ?", id);
  if (found) settle(*found);
  return found;
}

void Reader::for_each_trial(const std::function<void(const core::TrialRecord&)>& visit) {
  const auto show = [&](core::TrialRecord& row) {
    settle(row);
    visit(row);
  };
  kTrials.for_each(database_, show, "ORDER BY id");
}

void Reader::for_each_trial_in_brief(const std::function<void(const core::TrialRecord&)>& visit) {
  const auto show = [&](const Brief& row) {
    using enum core::TrialState;
    const core::TrialRecord& brief = row.standing.trial;
    if (brief.attempts == 1 && (brief.state == completed || brief.state == early_stopped))
      return visit(brief);
    if (const std::optional<core::TrialRecord> whole = trial(brief.id)) visit(*whole);
  };
  kTrials.for_each<Brief>(database_, show, "ORDER BY id");
}

const std::vector<Evidence>& Reader::evidence() {
  if (evidence_) return *evidence_;
  Repeats repeats = core::repeats_for(settings_);
  if (settings_.repeats != 1)
    for_each_trial([&](const core::TrialRecord& trial) { core::tell(repeats, trial, objective_); });
  return evidence_.emplace(repeats.ranking());
}

std::vector<Ranked<TrialId>> Reader::ranking(std::int64_t limit) {
  std::vector<Ranked<TrialId>> ranking;
  const auto enter = [&](const Standing& standing) {
    const Score score = core::standing_of(standing.trial, objective_);
    if (score.eligible()) ranking.push_back({score, standing.trial.id});
  };
  // Mostly the lowest losses settle it, and the other rows need not be read.
  if (evidence().empty() && objective_.further.empty()) {
    const std::string loss = objective_.by_last ? "last_loss" : "best_loss";
    kTrials.for_each<Standing>(
        database_, enter,
        "WHERE id IN (SELECT id FROM trials WHERE " + loss + " NOT NULL ORDER BY " + loss + ", id LIMIT ?)",
        limit);
    std::erase_if(ranking, [](const Ranked<TrialId>& one) { return one.score.is_cut_short; });
  }
  if (std::ssize(ranking) < limit) {
    ranking.clear();
    kTrials.for_each<Standing>(database_, enter, "");
  }
  std::map<TrialId, std::size_t> places;
  for (std::size_t place = 0; place < evidence().size(); ++place) {
    const Evidence& config = evidence()[place];
    for (const TrialId run : config.runs) places[run] = place;
  }
  std::erase_if(ranking, [&](const Ranked<TrialId>& one) {
    return places.contains(one.id) && !evidence()[places.at(one.id)].criteria.eligible();
  });
  const auto key = [&](const Ranked<TrialId>& one) {
    const auto found = places.find(one.id);
    return std::pair<std::size_t, const Ranked<TrialId>&>(
        found != places.end() ? found->second : places.size(), one);
  };
  const auto end = ranking.begin() + std::min<std::int64_t>(limit, std::ssize(ranking));
  std::partial_sort(ranking.begin(), end, ranking.end(),
                    [&](const auto& one, const auto& other) { return key(one) < key(other); });
  ranking.erase(end, ranking.end());
  return ranking;
}

std::vector<core::TrialRecord> Reader::best_trials(std::int64_t limit) {
  std::vector<core::TrialRecord> best;
  for (const Ranked<TrialId>& next : ranking(limit)) {
    if (auto found = trial(next.id)) best.push_back(std::move(*found));
  }
  return best;
}

std::vector<core::AttemptRecord> Reader::attempts(TrialId id) {
  auto rows = kAttempts.all(database_, "WHERE trial = ? AND NOT waiting ORDER BY number", id);
  for (core::AttemptRecord& attempt : rows) {
    if (!head_is_live_ && !attempt.end) attempt.end = core::EndReason::head_lost;
  }
  return rows;
}

std::vector<core::CheckpointRecord> Reader::checkpoints(TrialId id) {
  return kCheckpoints.all<core::CheckpointRecord>(database_,
                                                  "WHERE trial = ? ORDER BY folder_iteration, part", id);
}

Manifest Reader::manifest(const core::CheckpointName& name) {
  const auto row = kCheckpoints.one(database_, "WHERE trial = ? AND folder_iteration = ? AND part = ?", name);
  if (!row) throw std::logic_error("there is no such checkpoint");
  return *row->record.manifest;
}

std::vector<double> Reader::save_times(const core::AttemptRecord& attempt) {
  std::vector<double> times;
  const auto add = [&](const SaveRow& save) { times.push_back(save.timestamp); };
  kSaves.for_each(database_, add, "WHERE trial = ? AND attempt = ? ORDER BY number", attempt.trial,
                  attempt.id);
  return times;
}

// Positions rise with iterations in each history, so merging the histories gives the recorded order, with no
// index for the head to keep up and no sort.
void Reader::for_each_result(const std::function<void(TrialId, const Result&)>& visit) {
  using Next = std::tuple<std::int64_t, TrialId, std::int64_t>;  // at least this position; trial; iteration
  std::priority_queue<Next, std::vector<Next>, std::greater<>> queue;
  for (std::int64_t id = 0, count = trial_count(); id < count; ++id) queue.emplace(-1, TrialId{id}, 0);

  sqlite::Query rows = database_.query("SELECT position, iteration, " + names_of<Result>() +
                                       " FROM results WHERE trial = ? AND iteration >= ? ORDER BY iteration");
  Result result;
  while (!queue.empty()) {
    const TrialId id = std::get<1>(queue.top());
    put(rows, id);
    put(rows, std::get<2>(queue.top()));
    queue.pop();
    while (rows.next()) {
      const std::int64_t position = rows.integer();
      const std::int64_t iteration = rows.integer();
      if (!queue.empty() && position > std::get<0>(queue.top())) {
        queue.emplace(position, id, iteration);
        break;
      }
      get(rows, result);
      visit(id, result);
    }
    rows.reset();
  }
}

void Reader::for_each_result_of(TrialId id, const std::function<void(const Result&)>& visit) {
  kResults.for_each<Result>(database_, visit, "WHERE trial = ? ORDER BY iteration", id);
}

std::optional<Result> Reader::result(TrialId id, std::int64_t iteration) {
  return kResults.one<Result>(database_, "WHERE trial = ? AND iteration = ?", id, iteration);
}

std::int64_t Reader::ranked_iteration(const core::TrialRecord& trial) {
  return objective_.by_last ? last_scored_iteration(trial.id) : trial.progress.best_iteration;
}

std::vector<Result> Reader::latest_results(TrialId id, std::int64_t limit) {
  return kResults.all<Result>(database_, "WHERE trial = ? ORDER BY iteration DESC LIMIT ?", id, limit);
}

std::int64_t Reader::last_scored_iteration(TrialId id) {
  return kResults
      .one<Result>(database_, "WHERE trial = ? AND loss NOT NULL ORDER BY iteration DESC LIMIT 1", id)
      .value_or(Result{})
      .iteration;
}

std::optional<std::int64_t> Reader::diverged_at(const core::TrialRecord& trial) {
  if (!has_diverged(trial.progress)) return std::nullopt;
  const std::int64_t sound =
      kResults
          .one<Result>(database_, "WHERE trial = ? AND loss < ? ORDER BY iteration DESC LIMIT 1", trial.id,
                       kForever)
          .value_or(Result{})
          .iteration;
  return kResults
      .one<Result>(database_,
                   "WHERE trial = ? AND iteration > ? AND loss NOT NULL ORDER BY iteration LIMIT 1", trial.id,
                   sound)
      .value_or(Result{})
      .iteration;
}

// Every format has these columns.
std::map<TrialId, std::map<std::int64_t, double>> Reader::reported_losses(
    const std::vector<TrialId>& trials) {
  std::string ids = "-1";
  for (const TrialId id : trials) ids += "," + std::to_string(static_cast<std::int64_t>(id));
  sqlite::Query rows = database_.query(
      "SELECT trial, iteration, best_loss FROM main.events WHERE kind = 'report' AND trial IN (" + ids +
      ") ORDER BY position");
  std::map<TrialId, std::map<std::int64_t, double>> losses;
  while (rows.next()) {
    std::map<std::int64_t, double>& curve = losses[TrialId{rows.integer()}];
    const std::int64_t iteration = rows.integer();
    curve[iteration] = rows.real();
  }
  return losses;
}

std::vector<Reader::Report> Reader::reports() {
  std::vector<Report> reports;
  sqlite::Query rows = database_.query(
      "SELECT trial, iteration, loss FROM main.events WHERE kind = 'report' ORDER BY position");
  while (rows.next()) {
    Report& report = reports.emplace_back();
    get(rows, report.trial);
    get(rows, report.iteration);
    get(rows, report.loss);
  }
  return reports;
}

bool Reader::has_checkpoints() { return database_.integer("SELECT EXISTS (SELECT 1 FROM checkpoints)") != 0; }

void Reader::for_each_note(const std::function<void(const core::Note&)>& visit) {
  kNotes.for_each<core::Note>(database_, visit, "ORDER BY number");
}

void Reader::for_each_checkpoint(const std::function<void(const core::CheckpointRecord&)>& visit) {
  kCheckpoints.for_each<core::CheckpointRecord>(database_, visit, "ORDER BY trial, folder_iteration, part");
}

std::int64_t Reader::stamp() { return read_stamp(database_); }

void Reader::copy_to(const fs::path& path) {
  const fs::path draft = fs::path(path).concat(".partial");
  if (path.has_parent_path()) fs::create_directories(path.parent_path());
  fs::remove(draft);
  try {
    Connection copy(draft, Connection::Access::write);
    copy.execute("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF");
    sqlite3_backup* backup = sqlite3_backup_init(copy.handle(), "main", database_.handle(), "main");
    if (backup == nullptr) copy.check(sqlite3_errcode(copy.handle()));
    const int step = sqlite3_backup_step(backup, -1);
    copy.check(sqlite3_backup_finish(backup));
    if (step != SQLITE_DONE) database_.check(step);
    database_.check_unchanged();
  } catch (...) {
    std::error_code ignored;
    fs::remove(draft, ignored);
    throw;
  }
  fs::rename(draft, path);
}

}  // namespace ratchet::store
