#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "core/head_core.hpp"
#include "head/checkpoint_files.hpp"
#include "head/control_server.hpp"
#include "head/local_workers.hpp"
#include "head/revision.hpp"
#include "mirror/backlog.hpp"
#include "os/scratch.hpp"
#include "store/store.hpp"
#include "transfer/fetcher.hpp"
#include "transfer/lender.hpp"
#include "transport/listener.hpp"

namespace ratchet::head {

/// Joins the head's core to sockets, disks and threads. A write that fails is thrown from the loop; nothing
/// that depended on it has then been sent.
class Head final : private core::HeadIo {
 public:
  struct Events {
    std::function<void(ExperimentId, const core::Note&)> on_note;
    /// After the core has acted on a group of events.
    std::function<void()> on_turn;
  };

  /// `backlog` has the checkpoints that a restored folder still lacks; it may be null.
  Head(os::Loop& loop, Seconds worker_timeout, ControlServer::Owner& owner, Events events,
       mirror::Backlog* backlog);
  ~Head() override;

  /// The endpoint of its private Unix socket.
  const std::string& local_endpoint() const { return local_endpoint_; }
  transport::Listener& listener() { return listener_; }
  core::HeadCore& core() { return core_; }

  /// `arguments` start this executable as a worker of `local_endpoint`.
  LocalWorkers& start_workers(std::vector<std::string> arguments, const std::vector<msg::Machine>& machines,
                              LocalWorkers::Adapt adapt);

  /// Runs an experiment whose folder the caller has locked. Workers can fetch `files`.
  const core::ExperimentView& open(const store::Folder& folder, std::unique_ptr<store::Store> store,
                                   core::Opening opening, std::optional<transfer::LocalFolder> files);
  /// Lets go of an experiment that is over. `then` follows once nothing touches its folder any more.
  void close(ExperimentId experiment, os::Task then);

  /// Lends the checkpoints that were asked for before the backlog had them, and are there now.
  void lend_arrived();

  /// Once its experiments are over: sends what is left to send, and waits for the disk.
  void finish();
  /// After that, stores what their machines have cost since they ended.
  void record_money();
  /// Last of all.
  void close_stores();

 private:
  struct Hosted {
    Hosted(os::Loop& loop, const store::Folder& place, std::unique_ptr<store::Store> opened,
           const core::Stored& stored)
        : folder(place),
          store(std::move(opened)),
          checkpoints(place, stored.checkpoints),
          publishing(loop),
          thinking(loop) {}

    store::Folder folder;
    std::unique_ptr<store::Store> store;
    CheckpointFiles checkpoints;
    /// The outcomes of removals that are not acted on yet, oldest first.
    std::deque<CheckpointFiles::Removed> removals;
    os::TaskThread publishing;
    os::TaskThread thinking;
    std::optional<RevisionWatch> watch;
    bool is_closed = false;
  };

  void send(msg::Route route, const msg::HeadFrame& frame) override { listener_.send(route, frame); }
  void commit(core::Commit commit) override;
  void receive(ExperimentId experiment, core::Intake intake) override;
  void abandon(TransferId transfer) override { fetcher_.abandon(transfer); }
  void discard(ExperimentId experiment, TransferId transfer) override;
  void publish(ExperimentId experiment, std::vector<core::Publication> batch) override;
  void remove(ExperimentId experiment, const core::CheckpointName& name) override;
  void lend(ExperimentId experiment, TransferId transfer, const core::CheckpointRecord& checkpoint) override;
  void withdraw(TransferId transfer) override;
  void think(ExperimentId experiment, std::function<core::Answer()> work) override;
  void append_log(ExperimentId experiment, TrialId trial, std::string bytes, WorkerId from) override;
  void announce(ExperimentId experiment, const core::Note& note) override {
    events_.on_note(experiment, note);
  }
  void give_up_on(const msg::Machine& machine) override;

  void on_packet(msg::Route route, msg::Packet packet);
  void clean(std::filesystem::path path);
  /// Tells the core of a change to the code before the core starts a trial or ends an experiment.
  void check_code();
  void reopen_changed();
  void finish_removal(ExperimentId experiment);
  void warn(ExperimentId experiment, std::string text);

  os::Loop& loop_;
  Events events_;
  mirror::Backlog* backlog_;
  std::map<TransferId, transfer::LocalFolder> awaited_loans_;
  os::Scratch socket_folder_;
  std::string local_endpoint_;
  core::HeadCore core_;
  transport::Listener listener_;
  std::optional<LocalWorkers> local_workers_;
  bool has_local_workers_ = false;
  os::Timer alarm_;
  std::map<ExperimentId, std::unique_ptr<Hosted>> hosted_;
  transfer::Lender lender_;
  transfer::Fetcher fetcher_;
  os::TaskThread committing_;
  os::TaskThread logging_;
  os::TaskThread cleaning_;
  ControlServer control_;
};

}  // namespace ratchet::head
