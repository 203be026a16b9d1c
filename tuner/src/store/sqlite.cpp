#include "store/sqlite.hpp"

#include <sqlite3.h>

#include <stdexcept>
#include <system_error>
#include <utility>

#include "url/url.hpp"

namespace ratchet::store::sqlite {
namespace {

// In WAL mode one connection waits for another only while that one recovers or closes the log.
constexpr int kBusyMilliseconds = 60'000;

/// SQLite binds NULL for a null pointer, which an empty view may have.
const char* data_of(std::string_view bytes) { return bytes.empty() ? "" : bytes.data(); }

/// After a failed commit, such as one past a quota, only the file itself remembers the system's error.
int system_error_of(sqlite3* handle) {
  int error = sqlite3_system_errno(handle);
  for (const int which : {SQLITE_FCNTL_JOURNAL_POINTER, SQLITE_FCNTL_FILE_POINTER}) {
    sqlite3_file* file = nullptr;
    if (error == 0 && sqlite3_file_control(handle, "main", which, static_cast<void*>(&file)) == SQLITE_OK &&
        file != nullptr && file->pMethods != nullptr)
      file->pMethods->xFileControl(file, SQLITE_FCNTL_LAST_ERRNO, &error);
  }
  return error;
}

}  // namespace

void keep_no_statistics() { sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0); }

Query::~Query() { reset(); }

void Query::bind(std::int64_t value) {
  connection_.check(sqlite3_bind_int64(statement_, ++parameter_, value));
}

void Query::bind(double value) { connection_.check(sqlite3_bind_double(statement_, ++parameter_, value)); }

void Query::bind(std::string_view text) {
  connection_.check(
      sqlite3_bind_text64(statement_, ++parameter_, data_of(text), text.size(), SQLITE_STATIC, SQLITE_UTF8));
}

void Query::bind(Blob blob) {
  connection_.check(
      sqlite3_bind_blob64(statement_, ++parameter_, data_of(blob.bytes), blob.bytes.size(), SQLITE_STATIC));
}

void Query::bind_copy(std::string_view bytes, bool as_blob) {
  if (bytes.empty()) return as_blob ? bind(Blob{}) : bind(std::string_view());
  ++parameter_;
  connection_.check(
      as_blob ? sqlite3_bind_blob64(statement_, parameter_, data_of(bytes), bytes.size(), SQLITE_TRANSIENT)
              : sqlite3_bind_text64(statement_, parameter_, data_of(bytes), bytes.size(), SQLITE_TRANSIENT,
                                    SQLITE_UTF8));
}

void Query::bind_null() { connection_.check(sqlite3_bind_null(statement_, ++parameter_)); }

bool Query::next() {
  column_ = 0;
  const int code = sqlite3_step(statement_);
  if (code != SQLITE_ROW) connection_.check_unchanged();
  if (code != SQLITE_ROW && code != SQLITE_DONE) connection_.check(code);
  return code == SQLITE_ROW;
}

void Query::reset() {
  sqlite3_reset(statement_);
  parameter_ = 0;
}

std::int64_t Query::integer() { return sqlite3_column_int64(statement_, column_++); }

double Query::real() { return sqlite3_column_double(statement_, column_++); }

std::string_view Query::bytes() {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column_++));
  if (data == nullptr) return {};
  return {data, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column_ - 1))};
}

bool Query::null() {
  if (sqlite3_column_type(statement_, column_) != SQLITE_NULL) return false;
  ++column_;
  return true;
}

void Connection::Release::operator()(sqlite3* handle) const { sqlite3_close_v2(handle); }
void Connection::Release::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

Connection::Connection(std::filesystem::path path, Access access, std::string_view options)
    : path_(std::move(path)), access_(access) {
  const int mode = access == Access::read ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE;
  sqlite3* opened = nullptr;
  const std::string uri = url::of_file(path_).append("?").append(options);
  const int code =
      sqlite3_open_v2(uri.c_str(), &opened, mode | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, nullptr);
  handle_.reset(opened);
  check(code);
  sqlite3_busy_timeout(opened, kBusyMilliseconds);
}

void Connection::execute(const std::string& sql) {
  check(sqlite3_exec(handle(), sql.c_str(), nullptr, nullptr, nullptr));
}

Query Connection::query(std::string_view sql) {
  if (const auto found = statements_.find(sql); found != statements_.end())
    return {*this, found->second.get()};
  sqlite3_stmt* prepared = nullptr;
  check(sqlite3_prepare_v3(handle(), sql.data(), static_cast<int>(sql.size()), SQLITE_PREPARE_PERSISTENT,
                           &prepared, nullptr));
  statements_[std::string(sql)].reset(prepared);
  return {*this, prepared};
}

std::int64_t Connection::integer(std::string_view sql) {
  Query row = query(sql);
  return row.next() ? row.integer() : 0;
}

bool Connection::read_header(std::span<unsigned char> bytes) {
  sqlite3_file* file = nullptr;
  check(sqlite3_file_control(handle(), "main", SQLITE_FCNTL_FILE_POINTER, static_cast<void*>(&file)));
  const int code = file->pMethods->xRead(file, bytes.data(), static_cast<int>(bytes.size()), 0);
  if (code != SQLITE_IOERR_SHORT_READ) check(code);
  return code == SQLITE_OK;
}

void Connection::expect_no_change() { unchanged_since_ = std::filesystem::last_write_time(path_); }

void Connection::check_unchanged() const {
  if (unchanged_since_ && *unchanged_since_ != std::filesystem::last_write_time(path_))
    throw std::runtime_error("a head opened " + path_.string() +
                             " while it was read; run this command again");
}

void Connection::check(int code) const {
  if (code == SQLITE_OK) return;
  std::string cause = sqlite3_errcode(handle()) == code ? sqlite3_errmsg(handle()) : sqlite3_errstr(code);
  const int system_error = code == SQLITE_IOERR || code == SQLITE_CANTOPEN ? system_error_of(handle()) : 0;
  if (system_error != 0) cause += " (" + std::generic_category().message(system_error) + ")";
  throw std::runtime_error((access_ == Access::read ? "cannot read " : "cannot write ") + path_.string() +
                           ": " + cause);
}

Transaction::Transaction(Connection& connection) : connection_(connection) {
  connection_.query("BEGIN IMMEDIATE").next();
}

Transaction::~Transaction() {
  sqlite3* handle = connection_.handle();
  if (sqlite3_get_autocommit(handle) == 0) sqlite3_exec(handle, "ROLLBACK", nullptr, nullptr, nullptr);
}

void Transaction::commit() { connection_.query("COMMIT").next(); }

}  // namespace ratchet::store::sqlite
