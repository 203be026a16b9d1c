#pragma once

#include <filesystem>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "os/lane.hpp"
#include "worker/program.hpp"
#include "worker/runner.hpp"

namespace ratchet::worker {

/// Supplies runners: an idle one of the same program and share if there is any, or else a new one.
class RunnerPool {
 public:
  /// A runner, with what decides whether it can serve another trial.
  struct Hire {
    std::unique_ptr<Runner> runner;
    std::string kind;
    std::string program;        ///< the hash of its files
    std::optional<bool> saves;  ///< from its hello, once it has said that
  };

  struct Request {
    std::shared_ptr<const Plan> plan;
    std::filesystem::path folder;
    std::vector<std::string> gpus;
    Assignment assignment;
  };

  RunnerPool(os::Loop& loop, Commands commands);

  /// Calls `done` with a runner that `listener` hears, or with why there is none; it may do so before it
  /// returns. A program that is being rebuilt is waited for. Nothing happens once `wanted` has expired.
  void acquire(Request request, Runner::Listener listener, std::weak_ptr<void> wanted,
               std::function<void(const std::exception_ptr&, Hire)> done);

  const Commands& commands() const { return commands_; }

  /// Keeps a runner whose trial has ended cleanly, for a short while.
  void release(Hire hire);

 private:
  struct Job;

  void serve(const std::shared_ptr<Job>& job);
  /// None while the program is being hashed; the job is then served again.
  std::optional<Hire> provide(const std::shared_ptr<Job>& job);

  os::Loop& loop_;
  os::Reaper reaper_;
  Commands commands_;
  std::list<Hire> idle_;
  os::Timer idle_timer_;
  std::map<std::string, std::string> hashes_;  ///< by stamp
  bool has_started_any_ = false;
  std::vector<std::shared_ptr<Job>> postponed_;
  os::Timer retry_timer_;
  os::Lane hashing_;
};

}  // namespace ratchet::worker
