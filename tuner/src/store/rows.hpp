#pragma once

#include <concepts>
#include <stdexcept>
#include <tuple>
#include <type_traits>
#include <vector>

#include "core/records.hpp"
#include "store/enum_names.hpp"
#include "store/sqlite.hpp"

// How records become rows and rows become records. One list of fields serves both ways.
namespace ratchet::store {

template <class T, class Record>
concept Is = std::same_as<std::remove_const_t<T>, Record>;

/// The keys of the `snapshots` table.
enum class SnapshotOf : std::int64_t { searcher, scheduler };

/// Marks a string that is stored as a blob.
template <class String>
struct Binary {
  String& bytes;
};
template <class String>
Binary(String&) -> Binary<String>;

auto columns(Is<Result> auto& r) {
  return std::tie(r.iteration, r.loss, r.seconds, r.total_seconds, r.timestamp, r.metrics);
}
auto columns(Is<Progress> auto& p) { return std::tie(p.last_loss, p.best_loss, p.best_iteration, p.last); }
auto columns(Is<core::ExperimentRecord> auto& e) {
  return std::tie(e.state, e.elapsed, e.results_recorded, e.workers_named, e.program, e.waiting, e.error);
}
auto columns(Is<core::TrialRecord> auto& t) {
  return std::tie(t.id, t.state, t.seed, t.judged, t.verdict, t.attempts, t.failures, t.preemptions,
                  t.strikes, t.parent, t.inherited, t.steps_repeated, t.seconds_repeated, t.progress,
                  t.config, t.error);
}
auto columns(Is<core::AttemptRecord> auto& a) {
  return std::tie(a.trial, a.number, a.id, a.worker, a.local, a.waiting, a.from_iteration, a.to_iteration,
                  a.results, a.end, a.unconfirmed, a.started_at, a.ended_at, a.step_seconds, a.save_seconds,
                  a.lease, a.program, a.cause);
}
auto columns(Is<core::CheckpointName> auto& n) { return std::tie(n.trial, n.iteration, n.part); }
/// The manifest follows these, for those who want it.
auto columns(Is<core::CheckpointRecord> auto& c) { return std::tie(c.name, c.attempt, c.number, c.progress); }
auto columns(Is<core::WorkerRecord> auto& w) {
  return std::tie(w.name, w.host, w.pid, w.cpus, w.gpus, w.spot);
}
auto columns(Is<core::Event> auto& e) {
  return std::tuple_cat(std::tie(e.order, e.kind, e.trial, e.iteration, e.loss, e.best_loss, e.ending),
                        std::make_tuple(Binary{e.bytes}));
}
auto columns(Is<core::Snapshot> auto& s) { return std::make_tuple(std::ref(s.order), Binary{s.bytes}); }
auto columns(Is<core::Note> auto& n) { return std::tie(n.at, n.kind, n.trial, n.worker, n.text); }

template <class T>
concept Optional = std::same_as<T, std::optional<typename T::value_type>>;

/// Binds the next parameters. Strings are not copied.
template <class T>
void put(sqlite::Query& query, const T& value) {
  if constexpr (requires { columns(value); }) {
    std::apply([&](const auto&... fields) { (put(query, fields), ...); }, columns(value));
  } else if constexpr (Optional<T>) {
    value ? put(query, *value) : query.bind_null();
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
  if constexpr (requires { columns(value); }) {
    std::apply([&](auto&&... fields) { (get(query, fields), ...); }, columns(value));
  } else if constexpr (Optional<T>) {
    query.null() ? value.reset() : get(query, value.emplace());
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

/// Runs a statement that gives no rows.
void run(sqlite::Connection& database, const char* sql, const auto&... parameters) {
  sqlite::Query query = database.query(sql);
  (put(query, parameters), ...);
  query.next();
}

/// Calls `visit` with each row, as a `T` that is reused for the next.
template <class T>
void for_each_row(sqlite::Connection& database, const auto& visit, const char* sql,
                  const auto&... parameters) {
  sqlite::Query query = database.query(sql);
  (put(query, parameters), ...);
  for (T row{}; query.next(); visit(row)) get(query, row);
}

template <class T>
std::vector<T> all_rows(sqlite::Connection& database, const char* sql, const auto&... parameters) {
  std::vector<T> rows;
  for_each_row<T>(
      database, [&](const T& row) { rows.push_back(row); }, sql, parameters...);
  return rows;
}

/// For a statement that gives one row at most.
template <class T>
std::optional<T> only_row(sqlite::Connection& database, const char* sql, const auto&... parameters) {
  std::vector<T> rows = all_rows<T>(database, sql, parameters...);
  if (rows.empty()) return std::nullopt;
  return std::move(rows.front());
}

inline std::optional<std::string> read_settings(sqlite::Connection& database) {
  return only_row<std::string>(database, "SELECT yaml FROM settings");
}

inline core::ExperimentRecord read_experiment(sqlite::Connection& database) {
  return only_row<core::ExperimentRecord>(database,
                                          "SELECT state, elapsed, results_recorded, workers_named, program, "
                                          "waiting, error FROM experiment")
      .value_or(core::ExperimentRecord{});
}

}  // namespace ratchet::store
