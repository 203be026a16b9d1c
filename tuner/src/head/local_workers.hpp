#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "messages/to_head.hpp"
#include "os/file.hpp"
#include "os/process.hpp"

namespace ratchet::head {

/// What `--workers` stands for: that many workers with room for one trial each, or without it one that offers
/// the whole machine.
std::vector<msg::Machine> local_machines(std::optional<std::int64_t> count, const Resources& need);

/// The head's own workers. They end with it, however it ends, and one that dies is replaced.
class LocalWorkers {
 public:
  /// Has the last word on a worker's command, unless it is empty.
  using Adapt = std::function<void(os::Spawn&)>;

  /// `arguments` follow this executable's name, and come before those that say what each worker offers.
  LocalWorkers(os::Loop& loop, std::vector<std::string> arguments, const std::vector<msg::Machine>& machines,
               Adapt adapt);
  /// Waits until they are gone.
  ~LocalWorkers();

  /// Tells them to exit, and does not wait. The loop must not run afterwards.
  void dismiss();

  void stop_replacing() { replacing_ = false; }
  bool has(std::int64_t pid) const { return workers_.contains(static_cast<pid_t>(pid)); }
  void kill(std::int64_t pid) const;

 private:
  void start(const msg::Machine& machine);
  void on_exit(pid_t pid, int status);

  os::Reaper reaper_;
  std::vector<std::string> arguments_;
  Adapt adapt_;
  os::Ends pipe_ = os::make_pipe();
  std::map<pid_t, msg::Machine> workers_;
  bool replacing_ = true;
  int errors_in_a_row_ = 0;
};

}  // namespace ratchet::head
