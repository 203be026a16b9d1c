#pragma once

#include <map>
#include <memory>
#include <optional>

#include "logic/worker_core.hpp"
#include "simulate/folder.hpp"
#include "simulate/runner.hpp"

namespace ratchet::simulate {

/// A simulated `ratchet worker`: the real core, its runners and its scratch disk. They freeze together.
class Worker final : public Process, private logic::WorkerIo {
 public:
  /// What it has of one attempt, until the core forgets that.
  struct Holding {
    std::shared_ptr<Runner> runner;
    std::map<std::int64_t, Hash> checkpoints;  ///< by number
  };

  Worker(Cluster& cluster, WorkerId id, msg::Machine machine);

  WorkerId id() const { return id_; }
  const msg::Machine& machine() const { return machine_; }
  const std::map<AttemptId, Holding>& holdings() const { return holdings_; }

  /// Use it within a turn.
  logic::WorkerCore& core() { return core_; }

  /// SIGTERM to the worker alone.
  void notice();
  /// `silently`: the machine vanishes, and leaves its connection open.
  void kill(bool silently);

  void set_disk_full(bool full);
  /// False if a write would fail now. The core is then told when there is room again.
  bool find_room();

  /// What the head gets if it fetches this now.
  std::optional<Hash> serve(TransferId transfer) const;

 private:
  void begin_turn(const core::Clock& clock) override { core_.set_time(clock.now, clock.unix_time); }
  Seconds end_turn() override;
  Runner& runner(AttemptId attempt);

  void send(const msg::WorkerFrame& frame) override;
  void launch(const std::shared_ptr<const Plan>& plan, const msg::Start& start) override;
  void run(AttemptId attempt, const logic::RunOrder& order) override { runner(attempt).run(order); }
  void halt(AttemptId attempt) override { runner(attempt).halt(); }
  void save(AttemptId attempt, std::int64_t number) override;
  void save_outputs(AttemptId attempt, std::int64_t number) override { save(attempt, number); }
  void deliver(AttemptId attempt) override {
    post(0, [this, attempt] { core_.on_delivered(attempt, {}); });
  }
  void discard(AttemptId attempt, std::int64_t number) override;
  void close(AttemptId attempt) override { runner(attempt).close(); }
  void kill(AttemptId attempt) override;
  void forget(AttemptId attempt, bool trial_goes_on) override;
  void say(const std::string& /*text*/) override {}
  void exit(Exit /*why*/) override { kill(false); }

  Cluster& cluster_;
  WorkerId id_;
  msg::Machine machine_;
  logic::WorkerCore core_;
  std::map<AttemptId, Holding> holdings_;
  bool disk_full_ = false;
  bool wants_room_ = false;
};

}  // namespace ratchet::simulate
