#include "store/format.hpp"

#include <array>
#include <string>

#include <ratchet/experiment.hpp>

#include "store/tables.hpp"

namespace ratchet::store {
namespace {

constexpr std::int64_t kApplicationId = 0x52544348;  // "RTCH"

void refuse_if_newer(const sqlite::Connection& database, std::int64_t format) {
  if (format <= kFormat) return;
  throw InputError(database.path().parent_path().string() + " has format " + std::to_string(format) +
                   ", but this Ratchet knows formats up to " + std::to_string(kFormat) +
                   "; use a newer Ratchet");
}

std::vector<TableLayout> tables_changed_after(std::int64_t format) {
  std::vector<TableLayout> tables = all_tables();
  std::erase_if(tables, [&](const TableLayout& table) { return !table.changed_after(format); });
  return tables;
}

/// The rows of every changed table are worked out before any old table goes, because a new column's value may
/// come from another table.
void upgrade_tables(sqlite::Connection& database, std::int64_t format) {
  std::string fill;
  std::string swap;
  for (const TableLayout& table : tables_changed_after(format)) {
    const std::string name = table.shape.name;
    if (format > 0) fill += "DROP VIEW IF EXISTS temp." + name + ";";
    if (table.shape.since > format) {
      fill += creation(table, name) + ";";
      continue;
    }
    const std::string draft = "next_" + name;
    fill += creation(table, draft) + "; INSERT INTO " + draft + " " + upgraded_rows(table, format) + ";";
    swap += "DROP TABLE " + name + "; ALTER TABLE " + draft + " RENAME TO " + name + ";";
  }
  sqlite::Transaction transaction(database);
  database.execute(fill + swap + "PRAGMA user_version = " + std::to_string(kFormat));
  transaction.commit();
}

}  // namespace

std::int64_t check_header(sqlite::Connection& database) {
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
  return field(kUserVersionAt);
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

  if (format != 0) return;
  database.execute("PRAGMA synchronous = OFF");
  upgrade_tables(database, format);
  database.execute("PRAGMA synchronous = FULL");
}

// A temporary view hides the table of the same name.
void view_as_current(sqlite::Connection& database) {
  const std::int64_t format = format_of(database);
  if (format == kFormat) return;
  for (const TableLayout& table : tables_changed_after(format))
    database.execute(std::string("CREATE TEMP VIEW ") + table.shape.name + " AS " +
                     upgraded_rows(table, format));
}

void migrate(sqlite::Connection& database) {
  const std::int64_t format = format_of(database);
  if (format == kFormat) return;
  upgrade_tables(database, format);
  // An older release looks for the format in the main file's header.
  database.execute("PRAGMA wal_checkpoint(PASSIVE)");
}

}  // namespace ratchet::store
