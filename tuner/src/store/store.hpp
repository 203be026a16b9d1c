#pragma once

#include <filesystem>
#include <functional>
#include <future>
#include <optional>
#include <string>

#include "core/writes.hpp"
#include "store/change_log.hpp"
#include "store/folder.hpp"
#include "store/sqlite.hpp"

namespace ratchet::store {

/// The one writer of an experiment's database; its user holds the folder's Lock. Calls may come from any
/// thread, one at a time. No reader delays them. A failure throws std::runtime_error with the cause.
class Store {
 public:
  /// Throws InputError unless the folder is missing, empty, or an experiment's of a known format, however
  /// early its head was killed. It changes nothing and needs no lock.
  static void check(const Folder& folder);

  /// Opens the database, or creates it. One of an older format is migrated by the first call that writes, so
  /// a run that is refused for its settings leaves it to the release that wrote it. `log` is told of every
  /// write.
  explicit Store(const Folder& folder, std::shared_ptr<ChangeLog> log = {});
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  ~Store();

  /// As YAML; none in a new experiment.
  std::optional<std::string> settings() const;
  /// Also copies them to experiment.yaml. They outlive a kill at once, and a power loss from the next
  /// `commit` on.
  void set_settings(const std::string& yaml);
  /// Rewrites the database and empties its log, so that nothing remains of rows that were replaced.
  void erase_unused_pages();

  core::Stored load();
  /// `Stored::losses`, which `load` leaves out: it reads every result.
  std::map<TrialId, core::LossHistory> load_losses();

  /// By iteration.
  void for_each_result_of(TrialId trial, const std::function<void(const Result&)>& visit);

  /// All or nothing, and durable on return. `settings` are as for `set_settings`.
  void commit(const core::Writes& writes, const std::optional<std::string>& settings = {});

 private:
  /// The log's taker uses the connection too.
  std::unique_lock<std::recursive_mutex> take_turn() const;
  /// Runs `changes` in a transaction, with the database's next stamp.
  void write(const std::function<void(Stamp)>& changes);

  Folder folder_;
  mutable sqlite::Connection database_;
  std::shared_ptr<ChangeLog> log_;
  std::optional<Stamp> stamp_;        ///< none until the first write
  std::future<void> folders_synced_;  ///< from creation to the first commit
};

}  // namespace ratchet::store
