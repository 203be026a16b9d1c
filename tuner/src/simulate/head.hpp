#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "core/head_core.hpp"
#include "simulate/timeline.hpp"

namespace ratchet::simulate {

class Cluster;

/// A simulated `ratchet run`: the real core, with one experiment. It ends when that is over.
class Head final : public Process, private core::HeadIo {
 public:
  Head(Cluster& cluster, std::uint64_t seed, const Experiment& settings, bool retry_failed);

  /// Hands the core an event. Use it within a turn.
  void tell(const std::function<void(core::HeadCore&)>& call);

  /// Ctrl-C.
  void interrupt();
  void kill(bool power_loss);

  /// What a worker gets if it fetches this now.
  std::optional<Hash> serve(TransferId transfer) const;

 private:
  enum class Stage { fetching, checking };

  void begin_turn(const core::Clock& clock) override;
  Seconds end_turn() override;
  void answer(Seconds delay, std::function<void(core::ExperimentCore&)> call);
  void fetch(const core::Intake& intake);
  void fail_transfer(TransferId transfer, const char* reason);
  Hash bytes_of(const core::Publication& publication);
  /// When a chore that is given to the folder's thread now will be done.
  Seconds queue_for_disk(Seconds seconds);

  void send(msg::Route route, const msg::HeadFrame& frame) override;
  void commit(core::Commit commit) override;
  void receive(ExperimentId experiment, core::Intake intake) override;
  void abandon(TransferId transfer) override;
  void discard(ExperimentId experiment, TransferId transfer) override;
  void publish(ExperimentId experiment, std::vector<core::Publication> batch) override;
  void remove(ExperimentId experiment, const core::CheckpointName& name) override;
  void lend(ExperimentId experiment, TransferId transfer, const core::CheckpointRecord& checkpoint) override;
  void withdraw(TransferId transfer) override;
  void think(ExperimentId experiment, std::function<core::Answer()> work) override;
  void append_log(ExperimentId experiment, TrialId trial, std::string bytes, WorkerId from) override;
  void announce(ExperimentId experiment, const core::Note& note) override;
  void give_up_on(const msg::Machine& machine) override;

  Cluster& cluster_;
  ExperimentId id_;
  std::unique_ptr<core::HeadCore> core_;
  std::map<TransferId, Stage> intakes_;
  std::map<TransferId, Hash> arrived_;
  std::map<TransferId, core::CheckpointName> lent_;
  Seconds disk_free_at_ = 0;
  bool has_committed_ = false;
  bool leaving_ = false;
};

}  // namespace ratchet::simulate
