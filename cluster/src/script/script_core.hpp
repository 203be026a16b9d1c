#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "script/offers.hpp"

namespace ratchet::script {

/// The decisions of a script's runner: when the script goes on, waits or is ended, and what its worker is
/// told. It has no process, file or clock of its own. Call any number of `on_` members, and then `advance`.
/// Any of them may throw Ambiguity.
class ScriptCore {
 public:
  /// How the script's commands have ended.
  struct Exit {
    enum class How { clean, by_notice, failed, infeasible };

    How how = How::clean;
    std::string cause;
  };

  struct Checkpoint {
    SnapshotId snapshot = 0;
    logic::ScriptSave save;
  };

  /// Both interfaces must outlive it.
  ScriptCore(Terms terms, ScriptIo& io, WorkerLink& worker);

  void on_run(logic::RunOrder order);
  void on_halt();
  /// None if the script has nothing new. The snapshot lasts until the next call of any member.
  std::optional<Checkpoint> on_save();

  /// The script waits in `report`.
  void on_report(Reading report);
  void on_exit(Exit exit);
  /// SIGINT or SIGTERM has come to the runner, and perhaps to the script too.
  void on_notice();

  /// Returns the time by which it must be called again.
  Seconds advance();

  /// Whether a further entry of `run` must not start.
  bool is_stopping() const { return has_notice_ || interrupted_.has_value(); }
  /// Whether the first rank may be saving because of a signal, so that the others' ends say nothing.
  bool may_be_saving() const { return interrupted_ || (has_notice_ && observer_.is_watched()); }
  bool has_notice() const { return has_notice_; }
  /// Whether `advance` takes in the script's signs.
  bool follows_script() const {
    return (activity_ == Activity::running || activity_ == Activity::in_report) && !settled_;
  }
  /// Whether it takes a report now.
  bool takes_reports() const { return activity_ == Activity::running && !settled_; }

  Lessons lessons() const;
  /// What it has found out about the script, in lines for people.
  std::vector<std::string> describe() const;

 private:
  using Leave = logic::RunOrder::Leave;
  enum class Activity { unstarted, running, in_report, exited };

  struct Leaving {
    Leave why = Leave::hand_back;
    Seconds since = 0;
    bool needs_step = false;   ///< its running step has yet to end
    std::int64_t results = 0;  ///< that it had when it began to leave, or when that step ended
  };

  struct Interrupted {
    Seconds at = 0;
    std::int64_t results = 0;
    bool was_in_report = false;
  };

  void check_final_weights() const;
  void train();
  void wind_down();
  bool is_finishing() const;
  bool awaits_finish();
  bool awaits_save();
  bool awaits_export();
  bool should_interrupt() const;
  bool awaits_short_step() const;
  bool awaits_handler();
  void conclude();
  bool awaits_grace();
  void keep_folder(bool is_own_end);
  bool hold_exports(ExportIo::Purpose purpose, std::int64_t result);
  void settle(bool finished);

  bool has_met_stop() const;
  bool send_news();
  void send_news_up_to(std::int64_t result);
  void go_on();
  void refresh(bool may_copy);
  void idle(bool finished = false);
  Seconds waited() const { return io_.now() - leaving_->since; }

  const Terms terms_;
  ScriptIo& io_;
  WorkerLink& worker_;
  Observer observer_;
  Offers offers_;
  Lessons lessons_;

  Activity activity_ = Activity::unstarted;
  std::optional<logic::RunOrder> run_;
  Seconds spent_ = 0;  ///< in this run
  std::int64_t sent_ = 0;
  std::optional<Leaving> leaving_;
  std::optional<Interrupted> interrupted_;
  Exit exit_;
  Seconds exited_at_ = 0;
  bool has_notice_ = false;
  bool has_vacated_ = false;
  bool settled_ = false;
};

}  // namespace ratchet::script
