#pragma once

#include <cstdint>

#include "store/sqlite.hpp"

// How a database of any format up to this program's is recognised, read and migrated.
namespace ratchet::store {

/// Kept in `user_version`. It is 0 in a database whose tables have not been committed.
inline constexpr std::int64_t kFormat = 2;

/// Throws InputError unless the database, which must not be empty, is Ratchet's and of no newer format. It
/// looks only at the main file's header, so it takes no lock and creates no file.
/// Returns the format in the header, which may lag behind the log.
std::int64_t check_header(sqlite::Connection& database);

/// The format that the connection sees. Throws InputError if it is newer than this program's.
std::int64_t format_of(sqlite::Connection& database);

/// Brings a database to WAL mode, and gives a new one its tables. Those are durable only with the next synced
/// commit.
void prepare(sqlite::Connection& database);

/// Lets this connection read an older format as if it had been migrated. It changes no file.
void view_as_current(sqlite::Connection& database);

/// Brings the database to the current format, in one transaction.
void migrate(sqlite::Connection& database);

}  // namespace ratchet::store
