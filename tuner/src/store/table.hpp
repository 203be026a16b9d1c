#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "store/enum_names.hpp"
#include "store/layout.hpp"
#include "store/sqlite.hpp"

// How records become rows and rows become records. A record has one function `columns`, which calls its
// second argument with the name and the member of each column. All SQL that names columns is made from that.
namespace ratchet::store {

/// Lets one `columns` serve a record that is read and one that is written.
template <class T, class Record>
concept Is = std::same_as<std::remove_const_t<T>, Record>;

/// Marks a string that is stored as a blob.
template <class String>
struct Binary {
  String& bytes;
};
template <class String>
Binary(String&) -> Binary<String>;

/// Specialised for a type that is stored as the bytes of `encode`. It has `kType`, `encode` and `decode`.
template <class T>
struct Codec;

/// What `columns` is given as its second argument. The functions are found through this type's namespace.
template <class Visit>
struct Column {
  Visit visit;
  void operator()(const char* name, auto&& member, Since since = {}) const { visit(name, member, since); }
};
template <class Visit>
Column(Visit) -> Column<Visit>;

template <class T>
concept Optional = std::same_as<T, std::optional<typename T::value_type>>;

template <class T>
concept Encoded = requires {
  Codec<T>::kType;
};

template <class T>
concept Record = requires(T& row, Column<void (*)()> column) {
  columns(row, column);
};

/// A number with a fraction has no declared type, because a REAL column drops the sign of zero.
template <class T>
constexpr const char* type_of() {
  if constexpr (Optional<T>)
    return type_of<typename T::value_type>();
  else if constexpr (Encoded<T>)
    return Codec<T>::kType;
  else if constexpr (Named<T> || std::same_as<T, std::string>)
    return "TEXT";
  else if constexpr (std::is_enum_v<T> || std::is_integral_v<T>)
    return "INTEGER";
  else
    return std::is_floating_point_v<T> ? "" : "BLOB";
}

template <class Row>
std::vector<ColumnLayout> columns_of() {
  std::vector<ColumnLayout> all;
  Row row{};
  columns(row, Column{[&]<class T>(const char* name, T& /*member*/, Since since) {
            all.push_back({name, type_of<T>(), since});
          }});
  return all;
}

/// Binds the next parameters. Strings are not copied. An unsigned number is stored as the signed one that has
/// the same bits.
template <class T>
void put(sqlite::Query& query, const T& value) {
  if constexpr (Record<T>) {
    columns(value, Column{[&](const char* /*name*/, const auto& member, Since) { put(query, member); }});
  } else if constexpr (Optional<T>) {
    value ? put(query, *value) : query.bind_null();
  } else if constexpr (Encoded<T>) {
    query.bind_copy(Codec<T>::encode(value), std::string_view(Codec<T>::kType) == "BLOB");
  } else if constexpr (Named<T>) {
    query.bind(name_of(value));
  } else if constexpr (std::is_enum_v<T> || std::is_integral_v<T>) {
    query.bind(static_cast<std::int64_t>(value));
  } else if constexpr (requires { value.bytes; }) {
    query.bind(sqlite::Blob{value.bytes});
  } else {
    query.bind(value);
  }
}

/// Reads the next columns.
template <class T>
void get(sqlite::Query& query, T& value) {
  if constexpr (Record<T>) {
    columns(value, Column{[&](const char* /*name*/, auto& member, Since) { get(query, member); }});
  } else if constexpr (Optional<T>) {
    query.null() ? value.reset() : get(query, value.emplace());
  } else if constexpr (Encoded<T>) {
    value = Codec<T>::decode(query.bytes());
  } else if constexpr (Named<T>) {
    const std::string_view name = query.bytes();
    const std::optional<T> found = named<T>(name);
    if (!found)
      throw std::runtime_error("the experiment's database is damaged: `" + std::string(name) +
                               "` is unknown");
    value = *found;
  } else if constexpr (std::is_enum_v<T> || std::is_integral_v<T>) {
    value = static_cast<T>(query.integer());
  } else if constexpr (std::is_floating_point_v<T>) {
    value = query.real();
  } else if constexpr (requires { value.bytes; }) {
    value.bytes = query.bytes();
  } else {
    value = query.bytes();
  }
}

/// The names of a record's columns, with commas between them.
template <class Row>
const std::string& names_of() {
  static const std::string names = column_names(columns_of<Row>());
  return names;
}

/// Runs a statement that gives no rows.
void run(sqlite::Connection& database, std::string_view sql, const auto&... parameters) {
  sqlite::Query query = database.query(sql);
  (put(query, parameters), ...);
  query.next();
}

/// Calls `visit` with each row, as a `T` that is reused for the next.
template <class T>
void for_each_row(sqlite::Connection& database, const auto& visit, std::string_view sql,
                  const auto&... parameters) {
  sqlite::Query query = database.query(sql);
  (put(query, parameters), ...);
  for (T row{}; query.next(); visit(row)) get(query, row);
}

/// A table whose rows are `Row`s. A `clause` is the SQL after the table's name, such as "WHERE id = ?". A
/// `Part` is any record whose columns the table has.
template <class Row>
struct Table {
  TableShape shape;

  TableLayout layout() const { return {shape, columns_of<Row>()}; }

  /// Takes the place of a row that has the same key.
  void replace(sqlite::Connection& database, const Row& row) const {
    static const std::string sql = insertion("REPLACE", layout());
    run(database, sql, row);
  }

  /// Throws if a row has the same key.
  void insert(sqlite::Connection& database, const Row& row) const {
    static const std::string sql = insertion("INSERT OR FAIL", layout());
    run(database, sql, row);
  }

  void remove(sqlite::Connection& database, const auto&... key) const {
    static const std::string sql = deletion(shape);
    run(database, sql, key...);
  }

  template <class Part = Row>
  std::string selection(std::string_view clause) const {
    return ("SELECT " + names_of<Part>() + " FROM " + shape.name + " ").append(clause);
  }

  template <class Part = Row>
  void for_each(sqlite::Connection& database, const auto& visit, std::string_view clause,
                const auto&... parameters) const {
    for_each_row<Part>(database, visit, selection<Part>(clause), parameters...);
  }

  template <class Part = Row>
  std::vector<Part> all(sqlite::Connection& database, std::string_view clause,
                        const auto&... parameters) const {
    std::vector<Part> rows;
    const auto keep = [&](const Part& row) { rows.push_back(row); };
    for_each<Part>(database, keep, clause, parameters...);
    return rows;
  }

  /// For a clause that gives one row at most.
  template <class Part = Row>
  std::optional<Part> one(sqlite::Connection& database, std::string_view clause,
                          const auto&... parameters) const {
    std::vector<Part> rows = all<Part>(database, clause, parameters...);
    if (rows.empty()) return std::nullopt;
    return std::move(rows.front());
  }
};

}  // namespace ratchet::store
