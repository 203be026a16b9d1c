#pragma once

#include <functional>
#include <future>
#include <list>
#include <map>
#include <string>

#include "core/head_core.hpp"
#include "core/stall_watch.hpp"
#include "os/command.hpp"
#include "store/folder.hpp"

namespace ratchet::head {

/// Runs experiments' `notify` commands, each on a thread of its own, and watches for stalls.
class Notifier {
 public:
  using Event = Experiment::Notify::Event;

  /// `warn` is called only inside `review` and `finish`.
  explicit Notifier(std::function<void(std::string)> warn) : warn_(std::move(warn)) {}
  /// Ends the commands that still run.
  ~Notifier() { interruption_.raise(); }

  void watch(ExperimentId id, const store::Folder& folder) { watched_.try_emplace(id, Watched{folder}); }
  void unwatch(ExperimentId id) { watched_.erase(id); }

  /// Does nothing unless the settings ask for this event.
  void tell(Event event, const Experiment& settings, const store::Folder& folder, const std::string& reason);
  /// The same for a state in which an experiment has ended.
  void tell_of_end(const core::ExperimentRecord& record, const Experiment& settings,
                   const store::Folder& folder);

  /// Call it every second or so.
  void review(const core::HeadCore& core);
  /// Gives the commands a few seconds, since an engine may end all that a head leaves behind.
  void finish();

 private:
  struct Watched {
    store::Folder folder;
    core::StallWatch stall;
  };

  void collect();

  std::function<void(std::string)> warn_;
  std::map<ExperimentId, Watched> watched_;
  os::Interruption interruption_;
  std::list<std::future<std::string>> calls_;  ///< each gives its problem
};

}  // namespace ratchet::head
