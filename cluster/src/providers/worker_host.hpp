#pragma once

#include <cstdint>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "providers/launch.hpp"

namespace ratchet::providers {

/// Starts, lists and stops this cluster's workers on one host. Any thread may call it. It surveys the host in
/// the background, so that a host that does not answer holds up no other.
class WorkerHost {
 public:
  struct View {
    bool seen = false;    ///< the host has answered at least once
    std::string problem;  ///< why it did not answer last time
    std::vector<Instance> workers;
  };

  /// The context must outlive it.
  WorkerHost(const Context& context, const Host& host);
  WorkerHost(const WorkerHost&) = delete;
  WorkerHost& operator=(const WorkerHost&) = delete;
  ~WorkerHost();

  /// Lists the worker from now on, until `stop`.
  void reserve(const std::string& name);
  /// Of `launch`, give the name, the flags and `power_off`.
  void start(const Cluster& cluster, WorkerLaunch launch);
  /// A host that cannot be reached is no error: a worker there has lost its head, and will exit.
  void stop(const std::string& name);

  /// Begins to list the workers on the host, unless a survey is under way. A survey also tells each live
  /// worker how to reach the head.
  void begin_survey();
  /// Returns what is known of the host. If a survey is under way, it waits for that until the time `until`.
  View view(Seconds until = 0);

  const Host& host() const { return host_; }

 private:
  bool is_surveying();
  void survey(std::uint64_t changes_before);
  bool is_attached(const std::string& name);
  /// Writes the worker's join.json, and opens its tunnel. Returns the folder of its socket, if it has one.
  std::string attach(const Host& host, const std::string& name);

  const Context& context_;
  const Host host_;
  os::Interruption closing_;

  std::mutex mutex_;
  View view_;
  Seconds answered_at_ = os::now();
  /// This counts starts and stops. A survey during which it changes is out of date.
  std::uint64_t changes_ = 0;
  std::set<std::string> starting_;
  std::map<std::string, std::unique_ptr<SocketForward>> attached_;  ///< null for a worker that dials the head
  std::future<void> survey_;
};

/// Several heads may use one cluster, and none may draw another's workers to itself.
inline bool is_own(const std::string& name, const Context& context) {
  return context.join && name.starts_with(context.prefix);
}

/// Surveys all hosts at once. It waits only for those that answered last time: for a few seconds in a head,
/// and without limit in `down`.
std::vector<WorkerHost::View> survey_all(const std::vector<WorkerHost*>& worker_hosts,
                                         const Context& context);

}  // namespace ratchet::providers
