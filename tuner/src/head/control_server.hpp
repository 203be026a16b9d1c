#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "head/requests.hpp"
#include "os/task_thread.hpp"
#include "store/folder.hpp"
#include "transport/listener.hpp"

namespace ratchet::head {

/// Answers the commands that call a live head, and joins `ratchet exec` to its worker.
class ControlServer {
 public:
  struct Found {
    std::string name;
    store::Folder folder;
    std::optional<ExperimentId> id;  ///< while it runs
  };

  /// Whoever gives the head its experiments. What a call throws goes to the command.
  class Owner {
   public:
    virtual ~Owner() = default;
    virtual Found find(const std::string& name) = 0;
    /// Returns remarks for the user.
    virtual std::string submit(const SubmitRequest& request) = 0;
    /// Opens an entry again that has ended, unless it was cancelled. Returns remarks for the user.
    virtual std::string wake(const std::string& name) = 0;

    /// Does whatever a cancellation needs besides the request to a running experiment, which follows.
    virtual void cancel(const std::string& name) = 0;
  };

  ControlServer(os::Loop& loop, core::HeadCore& core, transport::Listener& listener, Owner& owner,
                std::function<bool(std::int64_t pid)> is_child);

  void on_request(msg::Route route, const msg::Request& request);
  void on_tunnel(msg::Route route, const msg::Tunnel& tunnel);
  void on_closed(msg::Route route);
  void finish() { copying_.drain(); }

 private:
  struct Ends {
    AttemptId attempt{};
    msg::Route command{};
    msg::Route worker{};
  };

  /// None if the reply comes later.
  std::optional<Reply> answer(msg::Route route, const Request& request);
  Reply evict(const EvictRequest& request);
  void cancel(msg::Route route, const std::string& name);
  void steer(msg::Route route, const SteerRequest& request);
  AttemptId attempt_for(const ExecRequest& request);
  void reply_with_copy(msg::Route route, const store::Folder& folder);

  core::HeadCore& core_;
  transport::Listener& listener_;
  Owner& owner_;
  std::function<bool(std::int64_t)> is_child_;
  std::map<std::uint64_t, Ends> tunnels_;
  os::TaskThread copying_;
};

}  // namespace ratchet::head
