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

/// A host, and this cluster's workers on it. Any thread may call it. It looks at the host in the background,
/// so that one that does not answer holds up no other.
class Station {
 public:
  struct View {
    bool seen = false;    ///< the host has answered at least once
    std::string problem;  ///< why it did not answer last time
    std::vector<Instance> workers;
  };

  /// The context must outlive it.
  Station(const Context& context, const Host& host);
  Station(const Station&) = delete;
  Station& operator=(const Station&) = delete;
  ~Station();

  /// Lists the worker from now on, until `stop`.
  void reserve(const std::string& name);
  /// Of `launch`, give the name, the flags and `power_off`.
  void start(Launch launch);
  /// A host that cannot be reached is no error: a worker there has lost its head, and will exit.
  void stop(const std::string& name);

  /// Begins a look, unless one is under way. That also gives each live worker its way to the head.
  void look();
  /// Waits for that look, until the time `until` at most.
  View view(Seconds until = 0);

  const Host& host() const { return host_; }

 private:
  bool is_looking();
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
  std::uint64_t changes_ = 0;  ///< a look that a start or a stop has overtaken is stale
  std::set<std::string> starting_;
  std::map<std::string, std::unique_ptr<Tunnel>> attached_;  ///< null for a worker that dials the head
  std::future<void> look_;
};

/// Several heads may use one cluster, and none may draw another's workers to itself.
inline bool is_own(const std::string& name, const Context& context) {
  return context.join && name.starts_with(context.prefix);
}

/// Looks at all at once. A head waits a moment for those that answered last time, and `down` for every one.
std::vector<Station::View> look_at(const std::vector<Station*>& stations, const Context& context);

}  // namespace ratchet::providers
