#pragma once

#include <filesystem>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "os/task_thread.hpp"
#include "worker/program.hpp"
#include "worker/runner.hpp"

namespace ratchet::worker {

/// Supplies runners: an idle one of the same program and share if there is any, or else a new one.
class RunnerPool {
 public:
  /// A runner, with what decides whether it can serve another trial.
  struct PooledRunner {
    std::unique_ptr<Runner> runner;
    std::string kind;
    std::string program;        ///< the hash of its files
    std::optional<bool> saves;  ///< from its hello, once it has said that
  };

  struct Request {
    std::shared_ptr<const Plan> plan;
    std::filesystem::path folder;
    Resources granted;
    Assignment assignment;
    std::int64_t revision = 0;
  };

  RunnerPool(os::Loop& loop, CommandBuilder commands);

  /// Calls `done` with a runner that `listener` hears, or with why there is none; it may do so before it
  /// returns. A program that is being rebuilt is waited for. Nothing happens once `wanted` has expired.
  void acquire(Request request, Runner::Listener listener, std::weak_ptr<void> wanted,
               std::function<void(const std::exception_ptr&, PooledRunner)> done);

  const CommandBuilder& commands() const { return commands_; }

  /// Keeps a runner whose trial has ended cleanly, for a short while.
  void release(PooledRunner pooled);

 private:
  struct PendingRequest;

  void serve(const std::shared_ptr<PendingRequest>& pending);
  /// None while the program is being hashed; the request is then served again.
  std::optional<PooledRunner> provide(const std::shared_ptr<PendingRequest>& pending);

  os::Loop& loop_;
  os::Reaper reaper_;
  CommandBuilder commands_;
  std::list<PooledRunner> idle_;
  os::Timer idle_timer_;
  std::map<std::string, std::string> hashes_;  ///< by fingerprint
  bool has_started_any_ = false;
  std::vector<std::shared_ptr<PendingRequest>> postponed_;
  os::Timer retry_timer_;
  os::TaskThread hashing_;
};

}  // namespace ratchet::worker
