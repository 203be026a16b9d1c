#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "head/fleet.hpp"
#include "head/head.hpp"
#include "head/head_mirror.hpp"
#include "head/notifier.hpp"
#include "head/run.hpp"
#include "transport/join_file.hpp"

namespace ratchet::head {

/// A head with its sources of workers: its own children, the network and a provider. `run` and a lasting head
/// differ only in where their experiments come from.
class HeadProcess {
 public:
  struct Events {
    Head::Events head;
    std::function<void(std::string)> say;
    std::function<void(std::string)> warn;
    /// The first signal to stop. Ctrl-C after that calls `on_abort` and exits.
    std::function<void()> on_stop;
    std::function<void()> on_abort;
  };

  /// The caller has locked `options.dir`. Local workers start at once.
  HeadProcess(const RunOptions& options, const std::vector<msg::Machine>& machines, Seconds worker_timeout,
              ControlServer::Owner& owner, HeadMirror& mirror, Events events);

  os::Loop& loop() { return loop_; }
  Head& head() { return head_; }
  Notifier& notifier() { return notifier_; }
  bool has_remote_workers() const { return remote_; }
  /// The signal that stopped it, or 0.
  int signal() const { return signal_; }

  /// Throws InputError if it cannot have the address.
  void listen();
  /// Writes join.json, and lets the mirror and the provider begin.
  void admit_workers();
  /// Once the loop has stopped. A provider's machines are always given back; other workers wait for the next
  /// head unless they are dismissed. Returns which machines are left and why the mirror could not be
  /// completed, or nothing.
  std::string finish(bool dismiss);

 private:
  void on_signal(int signal);
  void show(const mirror::Mirror::News& news) const;
  void look_around();

  const RunOptions& options_;
  HeadMirror& mirror_;
  Events events_;
  bool remote_;
  int signal_ = 0;
  os::Loop loop_;
  Head head_;
  LocalWorkers& workers_;
  os::Loop::Subscription signals_;
  transport::JoinFile join_;
  std::optional<Fleet> fleet_;
  Notifier notifier_;
  os::Timer rounds_;
};

}  // namespace ratchet::head
