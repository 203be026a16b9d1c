#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "store/sqlite.hpp"

struct sqlite3_session;

namespace ratchet::store {

/// Names one state of a database: it is the Unix time of the last write in microseconds, and grows with every
/// write. 0 names none, as in format 1.
using Stamp = std::int64_t;

/// The rows that changed between two states, as an SQLite change set.
struct Changes {
  Stamp from = 0;
  Stamp to = 0;
  std::string bytes;
};

/// Collects what the Stores of one folder write, for a mirror on another thread. Changes that are not taken
/// for too long are dropped, which the taker sees by their stamps.
class ChangeLog {
 public:
  struct Taken {
    std::vector<Changes> changes;  ///< oldest first
    bool has_store = false;
  };

  /// The changes since the last call. Nothing is written while `meanwhile` runs, so a reader that it opens
  /// sees the state at which they end.
  Taken take(const std::function<void()>& meanwhile);
  bool has_store();

 private:
  friend class Store;

  struct Release {
    void operator()(sqlite3_session* session) const;
  };

  // The Store holds the mutex during these.
  void before_write(sqlite::Connection& database, Stamp stamp);
  void after_write(Stamp stamp);
  void end_session();

  std::recursive_mutex mutex_;
  bool has_store_ = false;
  std::unique_ptr<sqlite3_session, Release> session_;
  Changes open_;
  std::vector<Changes> closed_;
};

/// Brings a copy of a database up to date, one change set after another. Its file is whole once this is gone.
class ChangeApplier {
 public:
  explicit ChangeApplier(const std::filesystem::path& database);
  /// False unless the rows are as the change set expects.
  bool apply(std::string bytes);

 private:
  sqlite::Connection database_;
};

}  // namespace ratchet::store
