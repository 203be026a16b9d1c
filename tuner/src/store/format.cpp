#include "store/format.hpp"

#include <array>
#include <string>

#include <ratchet/experiment.hpp>

namespace ratchet::store {
namespace {

constexpr std::int64_t kApplicationId = 0x52544348;  // "RTCH"

// Columns are in the order of `columns` in rows.hpp, long ones last. A loss has no declared type, because a
// REAL column drops the sign of zero. Unsigned numbers are stored as the signed ones of the same bits.
constexpr const char* kTablesOfFormat1 = R"(
CREATE TABLE settings(id INTEGER PRIMARY KEY, yaml TEXT);
CREATE TABLE experiment(
  id INTEGER PRIMARY KEY, state TEXT, elapsed REAL, results_recorded INT, workers_named INT, program TEXT,
  waiting TEXT, error TEXT);
CREATE TABLE trials(
  id INTEGER PRIMARY KEY, state TEXT, seed INT, judged INT, verdict TEXT, attempts INT, failures INT,
  preemptions INT, strikes INT, parent INT, inherited INT, steps_repeated INT, seconds_repeated REAL,
  last_loss, best_loss, best_iteration INT,
  iteration INT, loss, seconds REAL, total_seconds REAL, timestamp REAL, metrics TEXT,
  config TEXT, error TEXT);
CREATE TABLE attempts(
  trial INT, number INT, token INT, worker TEXT, local INT, waiting INT, from_iteration INT, to_iteration INT,
  results INT, ending TEXT, unconfirmed INT, started_at REAL, ended_at REAL, step_seconds REAL,
  save_seconds REAL, lease INT, program TEXT, cause TEXT,
  PRIMARY KEY(trial, number)) WITHOUT ROWID;
CREATE TABLE results(
  trial INT, position INT,
  iteration INT, loss, seconds REAL, total_seconds REAL, timestamp REAL, metrics TEXT,
  PRIMARY KEY(trial, iteration)) WITHOUT ROWID;
CREATE TABLE checkpoints(
  trial INT, folder_iteration INT, part INT, attempt INT, number INT,
  last_loss, best_loss, best_iteration INT,
  iteration INT, loss, seconds REAL, total_seconds REAL, timestamp REAL, metrics TEXT,
  manifest BLOB,
  PRIMARY KEY(trial, folder_iteration, part));
CREATE TABLE saves(
  trial INT, attempt INT, number INT, iteration INT, part INT, timestamp REAL,
  PRIMARY KEY(trial, attempt, number)) WITHOUT ROWID;
CREATE TABLE workers(name TEXT PRIMARY KEY, host TEXT, pid INT, milli_cpus INT, gpus INT, spot INT)
  WITHOUT ROWID;
CREATE TABLE events(
  position INTEGER PRIMARY KEY, kind TEXT, trial INT, iteration INT, loss, best_loss, ending TEXT, bytes BLOB);
CREATE TABLE snapshots(id INTEGER PRIMARY KEY, position INT, bytes BLOB);
CREATE TABLE notes(at REAL, kind TEXT, trial INT, worker TEXT, text TEXT);
)";

/// Entry N turns format N into format N + 1. An entry never changes once it is released.
constexpr std::array<const char*, kFormat> kMigrations = {kTablesOfFormat1};

void refuse_if_newer(const sqlite::Connection& database, std::int64_t format) {
  if (format <= kFormat) return;
  throw InputError(database.path().parent_path().string() + " has format " + std::to_string(format) +
                   ", but this Ratchet knows formats up to " + std::to_string(kFormat) +
                   "; use a newer Ratchet");
}

void migrate(sqlite::Connection& database, std::int64_t format) {
  sqlite::Transaction transaction(database);
  for (; format < kFormat; ++format) database.execute(kMigrations.at(format));
  database.execute("PRAGMA user_version = " + std::to_string(kFormat));
  transaction.commit();
}

}  // namespace

void check_header(sqlite::Connection& database) {
  constexpr std::size_t kUserVersionAt = 60;
  constexpr std::size_t kApplicationIdAt = 68;
  std::array<unsigned char, 100> header{};
  const auto field = [&](std::size_t at) {
    std::int64_t value = 0;
    for (const unsigned char byte : std::span(header).subspan(at, 4)) value = value << 8 | byte;
    return value;
  };
  if (!database.read_header(header) || field(kApplicationIdAt) != kApplicationId)
    throw InputError(database.path().string() + " is not a Ratchet database; choose another folder");
  refuse_if_newer(database, field(kUserVersionAt));
}

std::int64_t format_of(sqlite::Connection& database) {
  const std::int64_t format = database.integer("PRAGMA user_version");
  refuse_if_newer(database, format);
  return format;
}

void prepare(sqlite::Connection& database) {
  const std::int64_t format = format_of(database);
  if (format == 0 && database.integer("SELECT journal_mode != 'wal' FROM pragma_journal_mode") != 0) {
    // The file is a single page, so it needs no journal. That page is synced before the log has anything in
    // it, because SQLite discards the log of an empty file.
    database.execute("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA application_id = " +
                     std::to_string(kApplicationId));
  }
  database.execute("PRAGMA synchronous = FULL");
  // The statement commits, and so can fail, only in the step after its row.
  if (sqlite::Query mode = database.query("PRAGMA journal_mode = WAL");
      !mode.next() || mode.bytes() != "wal" || mode.next())
    throw InputError(database.path().string() + " is on a file system where SQLite cannot keep its log");

  if (format == 0) {
    database.execute("PRAGMA synchronous = OFF");
    migrate(database, format);
    database.execute("PRAGMA synchronous = FULL");
  } else if (format < kFormat) {
    migrate(database, format);
    database.execute(
        "PRAGMA wal_checkpoint(PASSIVE)");  // so that an older program finds the format in the header
  }
}

}  // namespace ratchet::store
