#include "store/change_log.hpp"

#define SQLITE_ENABLE_SESSION
#include <sqlite3.h>

#include <utility>

namespace ratchet::store {

void ChangeLog::Release::operator()(sqlite3_session* session) const { sqlite3session_delete(session); }

void ChangeLog::before_write(sqlite::Connection& database, Stamp stamp) {
  if (session_) return;
  sqlite3_session* made = nullptr;
  database.check(sqlite3session_create(database.handle(), "main", &made));
  session_.reset(made);
  database.check(sqlite3session_attach(made, nullptr));
  open_ = {stamp, stamp};
}

void ChangeLog::after_write(Stamp stamp) {
  constexpr sqlite3_int64 kMostBytes = 32 << 20;
  open_.to = stamp;
  if (sqlite3session_memory_used(session_.get()) > kMostBytes) session_.reset();
}

void ChangeLog::end_session() {
  int size = 0;
  void* bytes = nullptr;
  if (session_ && sqlite3session_changeset(session_.get(), &size, &bytes) == SQLITE_OK && size > 0)
    closed_.push_back(
        {open_.from, open_.to, {static_cast<const char*>(bytes), static_cast<std::size_t>(size)}});
  sqlite3_free(bytes);
  session_.reset();
}

ChangeLog::Taken ChangeLog::take(const std::function<void()>& meanwhile) {
  const std::lock_guard lock(mutex_);
  meanwhile();
  end_session();
  return {std::exchange(closed_, {}), has_store_};
}

bool ChangeLog::has_store() {
  const std::lock_guard lock(mutex_);
  return has_store_;
}

ChangeApplier::ChangeApplier(const std::filesystem::path& database)
    : database_(database, sqlite::Connection::Access::write) {
  database_.execute("PRAGMA synchronous = OFF; PRAGMA cache_size = -16384");
}

bool ChangeApplier::apply(std::string bytes) {
  const auto abort = [](void* /*context*/, int /*conflict*/, sqlite3_changeset_iter* /*change*/) {
    return SQLITE_CHANGESET_ABORT;
  };
  const int code = sqlite3changeset_apply(database_.handle(), static_cast<int>(bytes.size()), bytes.data(),
                                          nullptr, abort, nullptr);
  if (code != SQLITE_ABORT) database_.check(code);
  return code == SQLITE_OK;
}

}  // namespace ratchet::store
