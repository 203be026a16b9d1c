#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "os/runner_process.hpp"
#include "worker/runner_protocol.hpp"

namespace ratchet::worker {

/// The user's program, in a process group of its own that ends with this object or with this process.
///
/// The group's leader is a guardian that kills the group once a pipe from the worker closes. It is started
/// first, so at no moment is the program unguarded. The program holds that pipe too, through which the kernel
/// kills the group if the guardian dies along with the worker.
class Runner {
 public:
  using Death = os::ExitCause;

  /// The runner may be destroyed inside `on_event` and `on_death`.
  struct Listener {
    std::function<void(RunnerEvent&)> on_event;
    std::function<void(std::string_view)> on_output;
    /// The last call. Also made when it breaks the protocol.
    std::function<void(const Death&)> on_death;
  };

  /// Fills in the descriptors and the group of `command`. Throws std::system_error.
  Runner(os::Loop& loop, os::Reaper& reaper, os::Spawn command, Listener listener);
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  ~Runner();

  void listen(Listener listener) { listener_ = std::move(listener); }
  /// The program, and then its descendants and the rest of its group. Empty once it has ended.
  std::vector<pid_t> processes() const;

  void send(std::string_view order);

  /// Passes on what it has printed so far.
  void read_output();

 private:
  void end_group();
  void write_orders();
  /// False if there is nothing more to read for now, or this object is gone.
  bool read_events();
  void on_exit(int status);
  void die(const Death& death);

  os::Reaper& reaper_;
  Listener listener_;
  pid_t guardian_ = 0;
  std::optional<pid_t> pid_;  ///< until it is reaped
  os::Descriptor lifeline_;
  os::Descriptor socket_;
  os::Descriptor output_;
  std::string unsent_;
  std::string unparsed_;
  os::Loop::Subscription events_readable_;
  os::Loop::Subscription output_readable_;
  os::Timer retry_;
  os::Timer exit_limit_;
  os::Lifetime lifetime_;
};

}  // namespace ratchet::worker
