#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>

#include "core/head_core.hpp"
#include "simulate/timeline.hpp"

namespace ratchet::simulate {

class Cluster;
struct Entry;
struct Folder;

/// A simulated head around the real core. As `ratchet run` it has the cluster's `folder`, and ends when that
/// is over; a lasting one has the cluster's `queue`.
class Head final : public Process, private core::HeadIo {
 public:
  Head(Cluster& cluster, std::uint64_t seed, const Experiment& settings, bool retry_failed);
  Head(Cluster& cluster, std::uint64_t seed, Seconds worker_timeout);

  /// For a lasting head.
  void open(Entry& entry);
  void cancel(const Entry& entry);

  /// Hands the core an event. Use it within a turn.
  void tell(const std::function<void(core::HeadCore&)>& call);

  /// Ctrl-C.
  void interrupt();
  /// The head has found this code in the project.
  void revise(core::Revision parts);
  enum class Reply { done, ask_again, refused };

  /// A command asks this of the head of `ratchet run`.
  void request(core::RequestRecord asked, std::function<void(Reply)> on_reply);
  void kill(bool power_loss);

  /// What a worker gets if it fetches this now.
  std::optional<Hash> serve(TransferId transfer) const;

 private:
  enum class IntakeStep { fetching, checking };

  void begin_turn(const core::Clock& clock) override;
  Seconds end_turn() override;
  ExperimentId open(Folder& folder, const Experiment& settings, bool retry_failed);
  void reopen_changed();
  void close_ended_entries();
  void tell_after(Seconds delay, std::function<void(core::HeadCore&)> call);
  void fetch(ExperimentId experiment, const core::Intake& intake);
  void fail_transfer(TransferId transfer, const char* reason);
  Hash bytes_of(const Folder& folder, const core::Publication& publication);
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
  std::uint64_t next_id_;
  std::optional<ExperimentId> sole_;
  std::map<ExperimentId, Folder*> folders_;
  std::map<ExperimentId, Entry*> entries_;
  std::unique_ptr<core::HeadCore> core_;
  std::map<TransferId, std::pair<ExperimentId, IntakeStep>> intakes_;
  std::map<TransferId, Hash> arrived_;
  std::map<TransferId, std::pair<const Folder*, core::CheckpointName>> lent_;
  Seconds disk_free_at_ = 0;
  std::set<ExperimentId> committed_;
  bool leaving_ = false;
};

}  // namespace ratchet::simulate
