#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/experiment_core.hpp"

namespace ratchet::core {

/// Trials that could run now, but have no slot.
struct Need {
  Demand demand;
  std::int64_t trials = 0;
};

/// The head's decisions, as a deterministic state machine with no socket, file, thread or clock. It only
/// routes: workers and slots belong to the pool, and all else to the experiments.
///
/// Call `set_time`, then any number of other members, then `flush`.
class HeadCore {
 public:
  HeadCore(HeadIo& io, std::uint64_t seed, Seconds worker_timeout, const Clock& clock);

  void set_time(const Clock& clock);

  /// Places trials, starts a commit and sends what may be sent. Returns the time by which to call it again.
  Seconds flush();

  ExperimentCore& open(Opening opening);
  ExperimentCore& experiment(ExperimentId id) { return *experiments_.at(id); }
  /// Forgets an experiment that is over.
  void close(ExperimentId id) { experiments_.erase(id); }

  void on_frame(msg::Route route, const msg::WorkerFrame& frame);
  void on_closed(msg::Route route);
  void on_committed() { head_.gate.end_commit(); }
  void on_logged(WorkerId worker) { head_.links.send_now(worker, msg::Logged{}); }

  /// Tells every worker, now and whenever one calls, that there will be no more work.
  void dismiss_workers();

  /// For an autoscaler. Low priority needs nothing: it runs only on what is idle.
  std::vector<Need> needs() const;
  void set_supply(Supply supply) { head_.supply = std::move(supply); }
  /// Tells one worker that there will be no more work for it.
  void retire(WorkerId worker);

  Holds& holds() { return head_.holds; }
  /// The worker of an attempt that is open or kept.
  std::optional<WorkerId> worker_of(AttemptId attempt) const;

  const Pool& pool() const { return head_.pool; }
  std::optional<msg::Route> route_of(WorkerId worker) const { return head_.links.route_of(worker); }

  struct Victim {
    struct Trial {
      TrialId id{};
      std::int64_t iteration = 0;
      std::optional<std::int64_t> checkpoint_iteration;
    };

    WorkerId worker{};
    std::vector<Trial> trials;
  };

  /// Sends a notice to a random busy worker, or has it die. None if no worker is busy.
  std::optional<Victim> evict(std::uint64_t seed, bool hard, std::optional<ExperimentId> only = {});

 private:
  void greet(msg::Route route, const msg::Stamp& stamp, const msg::Hello& hello);
  std::string name_for(const msg::Hello& hello);
  void deliver(WorkerId worker, const msg::ToHead& message);
  void lose(WorkerId worker, const std::string& why);
  Seconds advance_experiments();
  /// False if there was nothing to write, so that what waited has been done.
  bool commit();

  Commons head_;
  std::map<ExperimentId, std::unique_ptr<ExperimentCore>> experiments_;
  Seconds expected_at_ = kForever;
  Seconds lenient_until_ = 0;
  bool dismissed_ = false;
};

}  // namespace ratchet::core
