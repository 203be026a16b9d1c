#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "logic/worker_core.hpp"
#include "worker/checkpoint_cache.hpp"
#include "worker/memory_guard.hpp"
#include "worker/runner_pool.hpp"
#include "worker/state_place.hpp"
#include "worker/workdir_watcher.hpp"

namespace ratchet::worker {

/// The parts of a worker that all of its attempts share.
struct WorkerServices {
  os::Loop& loop;
  logic::WorkerCore& core;
  CheckpointCache& cache;
  RunnerPool& runners;
  bool local;  ///< it is on the head's machine, and runs programs where they are
  std::function<void(const std::string&)> warn;
  std::string cloud;  ///< whose metadata service it may ask for credentials
  /// What each experiment's last script has taught; see `script::Lessons`.
  std::map<ExperimentId, std::string> lessons;
  std::map<ExperimentId, std::shared_ptr<WorkdirWatcher>> watchers;
  /// Keeps a low descriptor free for the first watcher. Linux closes a killed process's descriptors from the
  /// highest down, and closing a watch takes milliseconds, for which the head would not see the socket close.
  os::Descriptor& watchers_place;
};

/// Carries out `WorkerIo`'s orders for one attempt, and gives the core its answers. Destroying it kills its
/// runner.
class Attempt {
 public:
  Attempt(WorkerServices& services, std::shared_ptr<const Plan> plan, msg::Start start);
  Attempt(const Attempt&) = delete;
  Attempt& operator=(const Attempt&) = delete;
  ~Attempt();

  void run(const logic::RunOrder& steps);
  void halt();
  void save(std::int64_t number, bool of_outputs);
  void deliver();
  void close();

  /// For `ratchet exec`. Null if it has no environment of its own.
  std::shared_ptr<const job::Launch> environment() const {
    return assignment_.needs_proxy() && (pooled_.runner || !failed_) ? assignment_.launch : nullptr;
  }

 private:
  enum class Awaiting { hello, ready, idle, saved, delivered, ended, nothing };

  void prepare();
  void on_downloaded(const std::exception_ptr& error, bool is_checkpoint);
  void assign();
  void prepare_folders();
  void watch_workdir();
  void on_output(std::string_view bytes);
  void guard_memory();
  void check_gpu_use();
  logic::Breakdown out_of_memory(std::string cause) const;
  void acquire_runner();
  /// Takes the last of the runner's output, and ends it. If `may_stay`, the environment may be kept.
  void dismiss(bool may_stay);
  void begin();
  void order(Awaiting answer, std::string_view text);
  void on_event(RunnerEvent& event);
  bool on_script_event(const RunnerEvent& event);
  void on_saved(const RunnerEvent& event);
  void on_error(const RunnerEvent& error);
  void on_death(const Runner::Death& death);
  void on_no_hello();
  void fail(logic::Breakdown breakdown, bool out_of_room = false, bool may_stay = false);

  WorkerServices& services_;
  std::shared_ptr<const Plan> plan_;
  msg::Start start_;
  AttemptId id_;
  std::filesystem::path folder_;
  std::optional<std::filesystem::path> restore_;
  int downloads_ = 0;
  bool has_folder_ = true;
  std::int64_t repairs_before_ = 0;  ///< of the scratch folder
  bool has_filled_gpu_ = false;
  bool has_checked_gpu_ = false;
  std::optional<StatePlace> state_;
  std::shared_ptr<WorkdirWatcher> watcher_;
  Assignment assignment_;
  job::Redactor redactor_;
  RunnerPool::PooledRunner pooled_;
  std::optional<MemoryGuard> memory_;
  Awaiting awaiting_ = Awaiting::hello;
  std::int64_t until_ = 0;
  std::int64_t results_ = 0;
  std::int64_t saving_ = 0;
  std::unique_ptr<os::Timer> hello_timer_;
  bool warned_ = false;
  bool failed_ = false;
  os::Lifetime lifetime_;
};

}  // namespace ratchet::worker
