#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <ratchet/metrics.hpp>

#include "logic/attempt_phases.hpp"
#include "logic/backlog.hpp"
#include "logic/cadence.hpp"
#include "logic/leaders.hpp"
#include "logic/save_tracker.hpp"
#include "logic/uplink.hpp"

namespace ratchet::logic {

/// Takes one attempt from its `Start` to its `Ended`, on the worker, through the phases of
/// attempt_phases.hpp. The `on_` members are `WorkerCore`'s. An event that its phase does not expect comes
/// from a runner that has been killed since, and is passed over.
class AttemptDriver {
 public:
  AttemptDriver(Uplink& link, std::shared_ptr<const Plan> plan, msg::Start start);

  msg::HeldAttempt held() const;
  bool kept() const { return held_terms().has_value(); }
  SlotId slot() const { return start_.slot; }
  bool waiting() const { return is<phase::Waiting>(); }
  bool over() const { return is<phase::Over>(); }

  void launch();
  /// Ends the attempt as soon as it is saved.
  void leave(Departure reason);
  void on_hand_back(bool ends_trial);
  void on_notice();
  void on_keep(const msg::Keep& keep);
  void on_lease(std::int64_t until);
  void on_stored(const msg::Stored& stored);
  void on_received(std::int64_t number);
  void on_durable(std::int64_t number);

  void on_launched(bool saves, std::string program);
  void on_ready();
  void on_result(const Metrics& metrics, Seconds seconds, std::optional<std::int64_t> iteration);
  void on_amendment(const Metrics& metrics);
  void on_withdrawal(std::int64_t from_iteration);
  void on_vacated();
  void on_idle(const Idle& idle);
  void on_saved(const std::optional<ScriptSave>& of_script, const std::string& memo);
  void on_cannot_save();
  void on_unused_gpu() { link_.tell(msg::UnusedGpu{start_.attempt}, Uplink::kLinger); }
  void on_unchanged();
  void on_packed(std::int64_t number, Contents contents);
  void on_unpackable(std::int64_t number, const Breakdown& breakdown);
  void on_delivered(std::string problem);
  void on_closed();
  void on_breakdown(const Breakdown& breakdown);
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

  /// Throws std::logic_error unless all of these hold:
  /// - It delivers or closes only when it is leaving, and closes only when no work is unsaved.
  /// - It saves only if it can, and no save lies past its results.
  /// - It never rests while it could step, save or leave.
  /// - One that is over has no deadline.
  void check_invariants() const;

 private:
  template <class Phase>
  bool is() const {
    return std::holds_alternative<Phase>(phase_);
  }
  std::optional<msg::Keep> held_terms() const;
  void enter(phase::Any next, Seconds limit = kForever);
  void set_time_limit(Seconds limit);
  void depart(Departure reason);
  void rest();
  void advance();
  bool is_save_due() const;
  bool awaits_earlier_save() const;
  bool may_step() const;
  bool must_wind_down() const { return departure_ && plan_->program.script && !script_settled_; }
  void wind_down();
  msg::Offer offer_of(const ScriptSave& save) const;
  void run();
  void halt();
  void end(std::optional<Breakdown> breakdown = {}, bool is_overdue = false);
  void end_as(ReportedEnding ending);
  void report_end();

  Uplink& link_;
  std::shared_ptr<const Plan> plan_;
  msg::Start start_;  ///< its progress and its lease are kept up to date
  Cadence cadence_;
  Leaders leaders_;
  ResultBacklog results_;
  LogBacklog log_;
  SaveTracker saves_;

  phase::Any phase_;
  Seconds deadline_ = kForever;
  Seconds launched_at_ = 0;
  std::optional<std::string> program_;  ///< from when a runner has taken it
  std::optional<Departure> departure_;
  bool has_notice_ = false;
  bool is_stopped_by_user_ = false;
  bool last_was_best_ = false;
  bool script_settled_ = false;
  bool has_vacated_ = false;
  std::optional<Seconds> blocked_since_;  ///< a save has been due since then
  Seconds save_seconds_ = 0;
  std::optional<std::string> delivery_;  ///< once it has been tried: what went wrong, if anything
  bool owes_outputs_ = false;            ///< they could not be uploaded, and the head does not have them
};

}  // namespace ratchet::logic
