#pragma once

#include <cstdint>

#include "store/sqlite.hpp"

// The database's tables, and how one format becomes the next.
namespace ratchet::store {

/// Kept in `user_version`. It is 0 in a database whose tables have not been committed.
inline constexpr std::int64_t kFormat = 1;

/// Throws InputError unless the database, which must not be empty, is Ratchet's and of no newer format. It
/// looks only at the main file's header, so it takes no lock and creates no file.
void check_header(sqlite::Connection& database);

/// The format that the connection sees. Throws InputError if it is newer than this program's.
std::int64_t format_of(sqlite::Connection& database);

/// Brings a database, new or old, to WAL mode and the current format. New tables are durable only with the
/// next synced commit.
void prepare(sqlite::Connection& database);

}  // namespace ratchet::store
