#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

struct sqlite3;
struct sqlite3_stmt;

// Owners for SQLite's handles. Failures throw std::runtime_error, naming the file and the cause.
namespace ratchet::store::sqlite {

class Connection;

/// Spares a lock around each allocation. It is for the whole process, so only `main` may call it.
void keep_no_statistics();

/// Bytes that are not text.
struct Blob {
  std::string_view bytes;
};

/// One use of a prepared statement. Parameters and columns are taken in order.
class Query {
 public:
  Query(Connection& connection, sqlite3_stmt* statement) : connection_(connection), statement_(statement) {}
  Query(const Query&) = delete;
  Query& operator=(const Query&) = delete;
  ~Query();

  /// Text and blobs are not copied: they must outlive the last call of `next`.
  void bind(std::int64_t value);
  void bind(double value);
  void bind(std::string_view text);
  void bind(Blob blob);
  void bind_null();
  void bind_copy(std::string_view bytes, bool as_blob);

  /// Whether there is another row.
  bool next();
  /// Makes the statement ready for new parameters.
  void reset();

  std::int64_t integer();
  double real();
  /// Of text or a blob; valid until `next`.
  std::string_view bytes();
  /// Takes the column only if it is null.
  bool null();

 private:
  Connection& connection_;
  sqlite3_stmt* statement_;
  int parameter_ = 0;
  int column_ = 0;
};

/// For one thread at a time.
class Connection {
 public:
  enum class Access { read, write };

  /// `options` is the query of an SQLite URI. Nothing is read or locked until the first statement.
  Connection(std::filesystem::path path, Access access, std::string_view options = "");

  sqlite3* handle() const { return handle_.get(); }
  const std::filesystem::path& path() const { return path_; }

  /// Runs any number of statements.
  void execute(const std::string& sql);
  /// Each text is prepared once. Only one query of it may be open at a time.
  Query query(std::string_view sql);
  /// The first column of the first row.
  std::int64_t integer(std::string_view sql);

  /// Fills `bytes` from the start of the file, and says whether it was that long. It goes through SQLite,
  /// because closing another descriptor of the file would drop the locks of every connection in the process.
  bool read_header(std::span<unsigned char> bytes);

  /// For a connection that takes no locks: from now on, a query that ends after the file has changed throws.
  void expect_no_change();
  void check_unchanged() const;

  /// Throws unless `code` is SQLITE_OK.
  void check(int code) const;

 private:
  struct Release {
    void operator()(sqlite3* handle) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  std::filesystem::path path_;
  Access access_;
  std::unique_ptr<sqlite3, Release> handle_;
  std::map<std::string, std::unique_ptr<sqlite3_stmt, Release>, std::less<>> statements_;
  std::optional<std::filesystem::file_time_type> unchanged_since_;
};

/// Rolls back unless it is committed.
class Transaction {
 public:
  explicit Transaction(Connection& connection);
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();

  void commit();

 private:
  Connection& connection_;
};

}  // namespace ratchet::store::sqlite
