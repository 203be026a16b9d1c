#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <ratchet/metrics.hpp>

#include "logic/backlog.hpp"
#include "logic/cadence.hpp"
#include "logic/uplink.hpp"

namespace ratchet::logic {

/// Takes one attempt from its `Start` to its `Ended`, on the worker. The `on_` members are `WorkerCore`'s.
class AttemptDriver {
 public:
  using How = msg::Ended::How;

  AttemptDriver(Uplink& link, std::shared_ptr<const Plan> plan, msg::Start start);

  msg::HeldAttempt held() const { return {start_.attempt, start_.slot, start_.gpus, kept_}; }
  bool kept() const { return kept_.has_value(); }
  SlotId slot() const { return start_.slot; }
  bool waiting() const { return phase_ == Phase::waiting; }
  /// Its runner is free or dead, so the next attempt in its slot may begin.
  bool over() const { return phase_ == Phase::over; }

  void launch();

  /// Ends the attempt as soon as it is saved. `how` is finished, handed_back or notice.
  void leave(How how);

  void on_notice();
  void on_keep(const msg::Keep& keep);
  void on_lease(std::int64_t until);
  void on_stored(const msg::Stored& stored);
  void on_received(std::int64_t number);
  void on_durable(std::int64_t number);

  void on_launched(bool saves, std::string program);
  void on_ready();
  void on_result(const Metrics& metrics, Seconds seconds, std::optional<std::int64_t> iteration);
  void on_idle(const Idle& idle);
  void on_saved();
  void on_cannot_save();
  void on_unchanged();
  void on_packed(std::int64_t number, Contents contents);
  void on_unpackable(std::int64_t number, const Mishap& mishap);
  void on_delivered(std::string problem);
  void on_closed();
  void on_mishap(const Mishap& mishap);
  void on_output(std::string_view bytes);

  /// When `on_overdue` is to be called.
  Seconds deadline() const { return deadline_; }
  void on_overdue();

  /// The worker itself was stopped for this long, which is not the trial's fault.
  void excuse_pause(Seconds seconds);
  /// The head has been away, so the wait so far says nothing about what a save costs.
  void excuse_wait() { blocked_since_.reset(); }

  /// Repeats to a new session what the head has not acknowledged.
  void resync();

  void send_results();
  /// False if there was nothing to send.
  bool send_log();

 private:
  enum class Phase { waiting, launching, setting_up, idle, stepping, saving, delivering, closing, over };

  void enter(Phase phase, Seconds limit = kForever);
  Seconds hook_limit() const;
  void void_saves_from(std::int64_t iteration);
  void advance();
  bool save_due() const;
  void save();
  void run();
  void halt();
  void end(How how, std::string cause = {});
  void report_end();

  Uplink& link_;
  std::shared_ptr<const Plan> plan_;
  msg::Start start_;  ///< its progress, lease and best loss are kept up to date
  Cadence cadence_;
  ResultBacklog results_;
  LogBacklog log_;

  Phase phase_ = Phase::waiting;
  Seconds entered_at_ = 0;
  Seconds launched_at_ = 0;
  Seconds deadline_ = kForever;
  bool halted_ = false;
  std::optional<std::string> program_;
  std::optional<How> leaving_;
  bool noticed_ = false;
  bool complete_ = false;  ///< a stop condition has held
  bool exited_ = false;

  bool saves_ = false;
  bool cannot_save_ = false;
  bool unsaved_ = false;
  bool mid_step_ = false;
  bool new_best_ = false;
  bool owed_ = false;  ///< the next chance to save is to be taken, whatever the cadence
  std::int64_t saved_iteration_;
  std::int64_t saves_begun_ = 0;
  std::int64_t received_ = 0;
  std::optional<Seconds> blocked_since_;
  Seconds save_seconds_ = 0;
  std::map<std::int64_t, msg::Offer> packing_;
  std::optional<msg::Offer> offer_;  ///< the newest, until it is durable

  std::optional<std::string> delivery_;  ///< once it has been tried: what went wrong, if anything
  std::optional<msg::Ended> ended_;
  std::optional<msg::Keep> kept_;
};

}  // namespace ratchet::logic
