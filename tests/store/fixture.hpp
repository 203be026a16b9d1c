#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <functional>
#include <optional>
#include <sstream>
#include <string>

#include <ratchet/metrics.hpp>

#include "store/lock.hpp"
#include "store/reader.hpp"
#include "store/store.hpp"

namespace ratchet::testing {

namespace fs = std::filesystem;

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline const std::string kSettings = "name: sweep\nmetric: accuracy\nmode: max\n";

/// A place for an experiment, under a name that is awkward in a URI.
class TempFolder {
 public:
  TempFolder() {
    if (::mkdtemp(parent_.data()) == nullptr) throw std::runtime_error("cannot make " + parent_);
  }
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder() { fs::remove_all(parent_); }

  fs::path beside(const std::string& name) const { return fs::path(parent_) / name; }
  store::Folder folder() const { return store::Folder(beside("résultats 100%41?#")); }
  store::Reader reader() const { return store::Reader(folder()); }
  store::Reopen reopen() const {
    return [this] { return reader(); };
  }

 private:
  std::string parent_ = (fs::temp_directory_path() / "ratchet-store-XXXXXX").string();
};

inline std::string contents_of(const fs::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

inline void put_file(const fs::path& path, const std::string& text) {
  fs::create_directories(path.parent_path());
  std::ofstream(path) << text;
}

/// Plays the head of a maximising experiment: it holds the lock, and gathers writes until `commit`.
class Head {
 public:
  explicit Head(const store::Folder& folder, const std::string& settings = kSettings)
      : lock_(folder), store(folder) {
    store.set_settings(settings);
  }

  TrialId add_trial(core::TrialState state = core::TrialState::running, const std::string& config = "{}") {
    const auto id = static_cast<TrialId>(trials_.size());
    trials_.push_back({.id = id, .state = state, .config = config});
    trial(id);
    return id;
  }

  /// Changes to it are written by the next commit.
  core::TrialRecord& trial(TrialId id) {
    writes.trials[id];
    return trials_.at(static_cast<std::size_t>(id));
  }

  void report(TrialId id, const Metrics& metrics) {
    Progress& progress = trial(id).progress;
    const std::int64_t iteration = progress.iteration() + 1;
    Result result{.iteration = iteration,
                  .metrics = metrics.to_json(),
                  .seconds = 0.5,
                  .total_seconds = 0.5 * static_cast<double>(iteration),
                  .timestamp = 1e9 + static_cast<double>(iteration)};
    if (const auto value = metrics.find("accuracy"))
      result.loss = std::isfinite(*value) ? -*value : kInfinity;
    advance(progress, result);
    writes.history.emplace_back(core::Append{id, writes.experiment.results_recorded++, {result}});
  }

  void add(const core::AttemptRecord& attempt) { writes.attempts[{attempt.trial, attempt.number}] = attempt; }

  /// Records a checkpoint at the trial's iteration.
  core::CheckpointName save(TrialId id, const Manifest& manifest = {}, std::int64_t part = 0) {
    const Progress& progress = trial(id).progress;
    const core::CheckpointName name{id, progress.iteration(), part};
    writes.checkpoints[name] = {name, AttemptId{7}, ++saves_, progress, std::make_shared<Manifest>(manifest)};
    return name;
  }

  void commit() {
    for (auto& [id, record] : writes.trials) record = trials_.at(static_cast<std::size_t>(id));
    store.commit(writes);
    writes = {.experiment = writes.experiment};
  }

 private:
  store::Lock lock_;
  std::vector<core::TrialRecord> trials_;
  std::int64_t saves_ = 0;

 public:
  store::Store store;
  core::Writes writes;
};

/// Runs `body` in a child process, and returns its wait status: 0 if it returned true.
inline int in_child(const std::function<bool()>& body) {
  const pid_t child = ::fork();
  if (child == 0) {
    try {
      ::_exit(body() ? 0 : 1);
    } catch (const std::exception& error) {
      std::fprintf(stderr, "%s\n", error.what());
      ::_exit(2);
    }
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  return status;
}

/// Runs `body` as a head that is then killed.
inline bool run_and_kill(const store::Folder& folder, const std::function<void(Head&)>& body) {
  const int status = in_child([&] {
    Head head(folder);
    body(head);
    return ::raise(SIGKILL) == 0;
  });
  return WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
}

}  // namespace ratchet::testing
