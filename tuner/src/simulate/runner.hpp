#pragma once

#include <memory>
#include <optional>

#include "simulate/timeline.hpp"
#include "simulate/world.hpp"

namespace ratchet::simulate {

class Cluster;

/// One attempt's runner, as docs/runner-protocol.md describes it. It answers its worker's core.
class Runner : public std::enable_shared_from_this<Runner> {
 public:
  Runner(Cluster& cluster, Worker& worker, msg::Start start);

  const msg::Start& start() const { return start_; }
  /// From its launch until it is closed or dead.
  bool busy() const { return busy_; }

  /// Restores, sets up and loads.
  void launch();
  void run(const logic::RunOrder& order);
  void halt();
  /// `saved` is given the checkpoint.
  void save(std::function<void(const Hash&)> saved);
  void close();

  /// SIGTERM.
  void notice();
  void kill();
  /// Dies, and tells the core why.
  void fail(const logic::Breakdown& breakdown);

 private:
  /// A runner does one thing at a time, so this replaces whatever it was about to do.
  void then(Seconds delay, Action action);
  void call(const Workload::Call& call, Action action);
  void fetch();
  void load(const Hash& bytes);
  void step();
  void end_step(const Workload::Step& step);
  void yield();
  bool run_ends(const Metrics& metrics) const;

  Cluster& cluster_;
  Worker& worker_;
  msg::Start start_;
  Workload::Traits traits_;
  std::uint64_t serial_ = 0;
  bool busy_ = true;
  bool noticed_ = false;
  bool halted_ = false;

  std::int64_t iteration_;
  std::uint64_t state_ = 0;
  Seconds step_done_ = 0;  ///< of the step after `iteration_`
  std::optional<Seconds> step_began_at_;
  Seconds step_left_ = 0;
  Seconds unreported_ = 0;
  logic::RunOrder order_;
  Seconds run_seconds_ = 0;
};

}  // namespace ratchet::simulate
