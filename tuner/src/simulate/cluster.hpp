#pragma once

#include <deque>
#include <map>
#include <memory>
#include <vector>

#include "simulate/head.hpp"
#include "simulate/worker.hpp"

namespace ratchet::simulate {

/// One experiment of a lasting head.
struct Entry {
  Experiment settings;
  Folder folder;
  bool cancelled = false;
  bool ended = false;
};

/// A head, its folder and its workers, and the network between them. The cores in them are the real ones.
class Cluster {
 public:
  /// `origin` is the Unix time at which the simulation begins.
  Cluster(Workload& workload, Conditions& conditions, Witness& witness, std::uint64_t seed, double origin);

  Workload& workload;
  Conditions& conditions;
  Witness& witness;
  Timeline timeline;
  Folder folder;
  std::deque<Entry> queue;

  /// Runs the experiment, or resumes it. The last head must have ended.
  Head& start_head(const Experiment& settings, bool retry_failed = false);
  /// Runs the entries of the queue that have not ended, and those that are submitted later.
  Head& start_lasting_head(Seconds worker_timeout);
  /// Carries out a request in `folder`, while there is no head. Throws InputError for a wrong one.
  void edit(const core::RequestRecord& request);

  Entry& submit(Experiment settings);
  void cancel(Entry& entry);
  /// Null unless one is alive.
  Head* head() const { return heads_.empty() || !heads_.back()->alive() ? nullptr : heads_.back().get(); }

  /// The machine's pid is filled in.
  Worker& start_worker(msg::Machine machine);
  /// Those that are alive, by pid.
  const std::map<std::int64_t, Worker*>& workers() const { return living_; }

  /// Nothing passes between this worker and the head, and neither is told.
  void cut_off(Worker& worker) { line_of(worker).cut = true; }
  void reconnect(Worker& worker);
  /// Closes the worker's connection. It calls again.
  void hang_up(Worker& worker);

  // For heads and workers.

  /// Settles the settings as `core::settle_settings` does, and commits the adaptation.
  core::Opening opening_of(Folder& of, const Experiment& settings, bool from_file);

  void send(msg::Route route, const msg::HeadFrame& frame);
  void send(const Worker& worker, const msg::WorkerFrame& frame);
  /// The worker, if the head can fetch from it now.
  Worker* reach(WorkerId id);
  /// The head, if this worker can fetch from it now.
  Head* reach_head(const Worker& worker);
  /// `silently`: its machine went with it, so that nobody closes its connections.
  void on_ended(Head& head, bool silently);
  void on_ended(Worker& worker, bool silently);

 private:
  struct Connection {
    msg::Route route{};
    Head* head = nullptr;
    Worker* worker = nullptr;
    bool open = true;
    Seconds up_clear_at = 0;  ///< when the last frame to the head arrives
    Seconds down_clear_at = 0;
  };

  struct Line {
    std::unique_ptr<Worker> worker;
    Connection* connection = nullptr;  ///< as far as the worker knows
    bool cut = false;
  };

  Line& line_of(const Worker& worker) { return lines_.at(worker.id()); }
  bool works(const Line& line) const;
  void dial(Worker& worker);
  void tell_closed(Connection& connection);
  Seconds arrival(Seconds& clear_at);
  void carry(Process& to, Seconds& clear_at, Action deliver);

  core::Tokens tokens_;
  std::vector<std::unique_ptr<Head>> heads_;
  std::map<WorkerId, Line> lines_;
  std::map<std::int64_t, Worker*> living_;
  std::deque<Connection> connections_;  ///< by route
};

}  // namespace ratchet::simulate
