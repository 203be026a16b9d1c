#include "script/script_core.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "logic/stops.hpp"

namespace ratchet::script {
namespace {

using How = ScriptCore::Exit::How;

/// A script that is to end may give this many more results, while it shows its habit or answers SIGINT.
constexpr std::int64_t kMostExtraResults = 2;
/// After a result, a script that has saved nothing so far gets this long to begin.
constexpr Seconds kFirstSavePatience = 1;
/// A step no longer than this may end before the script gets SIGINT.
constexpr Seconds kShortStep = 5;
constexpr Seconds kMetricsPatience = 0.5;
constexpr Seconds kTick = 0.025;

}  // namespace

ScriptCore::ScriptCore(Terms terms, ScriptIo& io, WorkerLink& worker)
    : terms_(std::move(terms)),
      io_(io),
      worker_(worker),
      observer_(terms_, io),
      offers_(observer_),
      lessons_(terms_.lessons) {}

void ScriptCore::on_run(logic::RunOrder order) {
  run_ = std::move(order);
  spent_ = 0;
  if (run_->leave == Leave::no) return;
  if (!leaving_) {
    if (follows_script()) observer_.look();  // It may have been told to save by someone else.
    const bool is_stepping =
        activity_ == Activity::running && !observer_.is_watched() && observer_.results() == sent_;
    leaving_ = {run_->leave, io_.now(), is_stepping && run_->leave == Leave::hand_back, sent_};
  }
  leaving_->why = run_->leave;
}

void ScriptCore::on_halt() {
  if (run_) idle();
}

std::optional<ScriptCore::Checkpoint> ScriptCore::on_save() {
  if (activity_ == Activity::in_report && !interrupted_ && !settled_) refresh(true);
  if (!offers_.has_due() || offers_.must_withdraw()) return std::nullopt;
  const Offers::Offer offer = offers_.take();
  const Row row = observer_.row(offer.result);
  hold_exports(ExportIo::Purpose::checkpoint, offer.result);
  return Checkpoint{
      offer.snapshot,
      {row.iteration, row.metrics, row.seconds, observer_.row(sent_).total_seconds - row.total_seconds,
       offer.mid_step, offers_.has_due(), observer_.memo_of(offer.result, !offer.match, offer.mid_step)}};
}

void ScriptCore::on_report(Reading report) {
  if (report.is_only_save) {
    if (terms_.saves && !interrupted_) observer_.on_save_inside_step();
    if (terms_.saves && leaving_) leaving_->needs_step = false;
    refresh(false);
    return io_.release();
  }
  activity_ = Activity::in_report;
  observer_.on_report(std::move(report));
  refresh(false);
  if (!observer_.evidence().is_steady()) refresh(true);
}

void ScriptCore::on_exit(Exit exit) {
  if (activity_ == Activity::exited || settled_) return;
  activity_ = Activity::exited;
  exit_ = std::move(exit);
  exited_at_ = io_.now();
  observer_.on_exit(exit_.how != How::clean || is_stopping());
  if (exit_.how == How::clean && !is_stopping()) observer_.evidence().on_exit();
  refresh(true);
  if (exit_.how == How::clean && !is_stopping()) check_final_weights();
}

void ScriptCore::check_final_weights() const {
  using enum CodeTraits::FinalWeights;
  // If its last result is its best, the last weights and the best are the same.
  const bool is_in_doubt = terms_.code.final_weights == chosen ||
                           (terms_.code.final_weights == unknown &&
                            observer_.best_score().beats(observer_.row(observer_.results()).score));
  if (!is_in_doubt || terms_.objective.metric.empty() || !terms_.memo.habits.families.empty() ||
      !observer_.evidence().has_saved_only_now())
    return;
  throw Ambiguity(
      "its script saves only at its end, and its code does not show which weights those are; write "
      "`checkpoint: {saved: after}` if they are its last, or `saved: best` if it goes back to those of its "
      "best `" +
      terms_.objective.metric + "`");
}

void ScriptCore::on_notice() {
  if (activity_ != Activity::exited) observer_.on_signal();
  has_notice_ = true;
}

void ScriptCore::refresh(bool may_copy) {
  if (interrupted_ || settled_) return;
  observer_.review(may_copy);
  if (observer_.is_free()) {
    // A file that only grows is copied once it has been at rest for longer.
    const Seconds rest = observer_.evidence().wants_snapshot() ? kTick : 1;
    if (!terms_.saves || activity_ == Activity::exited ||
        observer_.is_up_to_date(offers_.newest_snapshot()) ||
        observer_.evidence().history().is_being_written() || io_.now() < observer_.changed_at() + rest ||
        offers_.has_due())
      return;
    const std::int64_t before = observer_.evidence().history().changed_at().order;
    const std::optional<SnapshotId> snapshot = observer_.snapshot_now();
    const WriteHistory& history = observer_.evidence().history();
    if (snapshot && history.changed_at().order == before && !history.is_being_written())
      offers_.add_last({0, *snapshot, true});
    return observer_.keep_only({}, 1);
  }
  // A trial that has the checkpoint of its last iteration is never run again, so the script finishes first.
  offers_.plan(observer_.is_last(sent_) ? sent_ - 1 : sent_);
}

Seconds ScriptCore::advance() {
  if (follows_script()) {
    // Unread output holds the script back, so results never pile up while its worker waits.
    if (observer_.observe(observer_.news().empty() || leaving_))
      refresh(observer_.is_watched() || !observer_.evidence().is_steady());
  }
  if (run_) leaving_ ? wind_down() : train();
  if (settled_) return kForever;
  const bool must_read = observer_.has_unread_output() && activity_ == Activity::running &&
                         (observer_.news().empty() || leaving_);
  const Seconds look_at = must_read ? 0 : activity_ == Activity::running ? observer_.next_look() : kForever;
  return run_ && (leaving_ || activity_ == Activity::exited) ? std::min(look_at, io_.now() + kTick) : look_at;
}

void ScriptCore::train() {
  if (offers_.has_due() || offers_.must_withdraw()) return idle();
  while (!observer_.news().empty()) {
    if (send_news()) return idle();
  }
  if (offers_.has_due()) return idle();
  if (activity_ == Activity::exited) return conclude();
  // If a further node stopped by itself, node 0 would hang in the middle of a step.
  if (has_notice_ && terms_.is_first_node) return idle();
  go_on();
}

bool ScriptCore::has_met_stop() const {
  const Row& row = observer_.row(sent_);
  return sent_ > 0 && logic::completes(terms_.stops, {.iteration = row.iteration}, row.metrics);
}

/// Returns whether that ends the run.
bool ScriptCore::send_news() {
  const Observer::News news = observer_.news().front();
  observer_.news().pop_front();
  const Row row = observer_.row(news.result);
  if (news.amends) {
    worker_.amendment(row.metrics);
  } else {
    worker_.result(row.iteration, row.metrics, row.seconds);
    sent_ = news.result;
    spent_ += row.seconds;
    if (terms_.saves && !interrupted_) offers_.plan(observer_.is_last(sent_) ? sent_ - 1 : sent_);
  }
  const bool has_gone_back =
      news.result == 1 && row.iteration <= terms_.iteration;  // so the order is out of date
  return logic::completes({.bounds = run_->bounds}, Result(), row.metrics) ||
         (!news.amends && (has_gone_back || row.iteration >= run_->until || spent_ >= run_->seconds));
}

void ScriptCore::send_news_up_to(std::int64_t result) {
  while (!observer_.news().empty() && observer_.news().front().result <= result) {
    if (observer_.news().front().result > sent_ && has_met_stop()) return;
    send_news();
  }
}

void ScriptCore::go_on() {
  if (activity_ == Activity::unstarted) io_.start();
  if (activity_ == Activity::in_report) io_.release();
  if (activity_ == Activity::running || activity_ == Activity::exited) return;
  activity_ = Activity::running;
  observer_.on_resumed();
}

void ScriptCore::idle(bool finished) {
  if (const std::optional<std::int64_t> from = offers_.take_withdrawal()) worker_.withdrawal(*from);
  run_.reset();
  const bool notice =
      has_notice_ || (activity_ == Activity::exited && exit_.how == How::by_notice && !interrupted_);
  worker_.idle({.notice = notice && !finished && (terms_.is_first_node || settled_),
                .changed = offers_.has_due(),
                .finished = finished,
                .settled = settled_});
}

void ScriptCore::wind_down() {
  if (settled_) return idle();
  const std::int64_t sent_before = sent_;
  send_news_up_to(leaving_->why == Leave::hand_back && !interrupted_ ? observer_.results() : sent_);
  if (sent_ > sent_before && leaving_->needs_step) leaving_ = {leaving_->why, io_.now(), false, sent_};
  // The worker now finds that a stop holds, which changes how the script is to end.
  if (sent_ > sent_before && has_met_stop()) return idle();

  if (activity_ == Activity::unstarted) return settle(false);
  if (activity_ == Activity::exited) return conclude();
  if (interrupted_) return awaits_handler() ? go_on() : settle(false);
  refresh(true);
  if (awaits_finish() || awaits_save() || awaits_export()) return go_on();
  if (!should_interrupt()) return settle(false);
  if (awaits_short_step()) return;
  observer_.on_signal();
  refresh(true);
  interrupted_ = {io_.now(), observer_.results(), activity_ == Activity::in_report};
  io_.interrupt();
  go_on();
}

bool ScriptCore::is_finishing() const {
  return leaving_ && leaving_->why == Leave::stop && !interrupted_ && observer_.is_last(sent_) &&
         observer_.results() == sent_;
}

bool ScriptCore::awaits_finish() {
  if (leaving_->why == Leave::stop && observer_.is_last(sent_) && observer_.results() > sent_)
    lessons_.runs_past_stop = true;
  const bool is_known_to_run_on = lessons_.runs_past_stop && !lessons_.exits_at_stop;
  return is_finishing() && !is_known_to_run_on && waited() < terms_.step_timeout;
}

bool ScriptCore::awaits_save() {
  const Evidence& evidence = observer_.evidence();
  if (waited() >= terms_.step_timeout) return false;
  // A script that has never saved loses nothing by SIGINT, and may be one that saves only then.
  if (leaving_->needs_step) {
    const bool is_stateless = sent_ > 0 && !evidence.has_state() && !evidence.is_undecided();
    return !terms_.saves || !is_stateless;
  }
  if (observer_.results() == sent_ && observer_.reader().awaits_metrics() && waited() < kMetricsPatience)
    return true;
  if (!terms_.saves) return false;
  if (observer_.is_free()) return evidence.history().is_being_written() && waited() < kFirstSavePatience;
  if (evidence.is_undecided())
    return observer_.results() < leaving_->results + kMostExtraResults + (evidence.is_in_doubt() ? 0 : 1);
  if (observer_.results() > std::min(sent_, leaving_->results + kMostExtraResults)) return false;
  // Until it has returned from `report`, it has had no time to save.
  if (activity_ == Activity::in_report) observer_.evidence().history().on_resumed(io_.now());
  if (activity_ == Activity::in_report) observer_.review(false);
  const bool is_patient = !lessons_.saves_nothing_unasked && (leaving_->why != Leave::hand_back || sent_ < 2);
  return evidence.awaits_save(is_patient ? kFirstSavePatience : 0);
}

bool ScriptCore::awaits_export() {
  ExportTrail* exports = observer_.exports();
  if (exports == nullptr || leaving_->why == Leave::hand_back || waited() >= terms_.step_timeout)
    return false;
  Evidence& evidence = exports->evidence();
  if (exports->is_in_doubt_about(sent_)) return observer_.results() < leaving_->results + kMostExtraResults;
  if (observer_.results() > sent_) return false;
  if (activity_ == Activity::in_report) {
    evidence.history().on_resumed(io_.now());
    observer_.review_exports();
  }
  return evidence.awaits_save(sent_ == 1 ? kFirstSavePatience : 0);
}

bool ScriptCore::should_interrupt() const {
  if (leaving_->why == Leave::hand_back && observer_.is_watched()) return true;
  if (!terms_.saves || offers_.covers(sent_)) return false;
  const bool is_stateless = !observer_.evidence().has_state();
  if (leaving_->why == Leave::hand_back) return sent_ > 0 || (is_stateless && !leaving_->needs_step);
  return is_stateless && !lessons_.saves_nothing_if_asked &&
         (leaving_->why == Leave::verdict || observer_.results() == sent_);
}

// A handler that saves inside `report` saves the state of that result, so no iteration is left half done.
bool ScriptCore::awaits_short_step() const {
  const Evidence& evidence = observer_.evidence();
  const Seconds usual = observer_.step_seconds();
  return activity_ == Activity::running && !observer_.is_watched() && !evidence.has_state() &&
         leaving_->why != Leave::stop && observer_.results() > 0 && usual < kShortStep &&
         io_.now() <
             evidence.history().mark(observer_.results())->resumed_at + std::min(kShortStep, 2 * usual + 0.5);
}

bool ScriptCore::awaits_handler() {
  const Seconds since = io_.now() - interrupted_->at;
  if (observer_.results() > interrupted_->results + kMostExtraResults || since >= terms_.step_timeout)
    return false;
  // After a notice there is nothing better to do than wait. A pause must not hang on a script that is deaf.
  return leaving_->why == Leave::hand_back || since < 2 * observer_.step_seconds() + 2 ||
         observer_.evidence().history().is_being_written() || io_.now() < observer_.changed_at() + 1;
}

void ScriptCore::conclude() {
  const bool is_all_sent = observer_.results() == sent_;
  const bool was_signalled = is_stopping() || exit_.how == How::by_notice;
  if (exit_.how == How::infeasible && is_all_sent) {
    run_.reset();
    return worker_.breakdown({msg::Ended::How::infeasible, exit_.cause});
  }
  // Once a script has been told to leave, only a failure in its running step or its last lines counts.
  const bool counts = !leaving_ || leaving_->needs_step || is_finishing();
  if (exit_.how != How::clean && counts && (!was_signalled || is_finishing())) {
    if (offers_.has_due() || offers_.must_withdraw()) return idle();
    run_.reset();
    return worker_.breakdown(
        {was_signalled ? msg::Ended::How::notice : msg::Ended::How::failed, exit_.cause});
  }

  const bool is_clean = exit_.how == How::clean && (is_finishing() || !was_signalled) && is_all_sent;
  if (is_clean && awaits_grace()) return;
  const bool was_told_to_quit = terms_.grace > 0 && leaving_ && leaving_->why == Leave::hand_back;
  const bool is_own_end = is_clean && !was_told_to_quit;
  if (is_own_end && is_finishing()) lessons_.exits_at_stop = true;
  if (observer_.is_last(sent_) && !is_all_sent) lessons_.runs_past_stop = true;
  if (terms_.saves && !interrupted_) offers_.plan(sent_);
  if (terms_.saves) keep_folder(is_own_end);
  settle(is_own_end);
}

bool ScriptCore::awaits_grace() {
  if (leaving_ || io_.now() >= exited_at_ + terms_.grace) return false;
  if (!std::exchange(has_vacated_, true)) worker_.vacated();
  return true;
}

void ScriptCore::keep_folder(bool is_own_end) {
  const std::int64_t results = observer_.results();
  const std::optional<Observer::HandlerSave>& handled = observer_.handler_save();
  // A script that was killed unawares may have been in the middle of a write.
  const bool is_consistent = exit_.how == How::clean && !interrupted_;
  if (!is_consistent && !handled) return;
  if (interrupted_ && leaving_->why != Leave::stop) send_news_up_to(results);
  if (sent_ < results || observer_.is_up_to_date(0)) return;

  bool is_whole = is_own_end && observer_.evidence().is_current_at(results);
  if (!is_own_end && handled && interrupted_) {
    const std::int64_t extra = results - interrupted_->results;
    const bool came_at_once =
        handled->began_at - interrupted_->at < std::max(0.25, observer_.step_seconds() / 2);
    is_whole =
        extra == 0 ? interrupted_->was_in_report && came_at_once : extra == 1 || handled->results == results;
    if (extra > 0 && !is_whole) return;
  }
  // The script has not finished, and a trial with the checkpoint of its last iteration would never let it.
  if (!is_own_end && observer_.is_last(results) && leaving_ && leaving_->why != Leave::stop) return;
  if (const std::optional<SnapshotId> snapshot = observer_.snapshot_now())
    offers_.add_last({results, *snapshot, !is_whole || results == 0});
}

/// False if there is no telling which exports are this result's.
bool ScriptCore::hold_exports(ExportIo::Purpose purpose, std::int64_t result) {
  ExportTrail* exports = observer_.exports();
  if (exports == nullptr) return true;
  io_.exports()->release(purpose);
  // What a script leaves when it exits after its last result is that result's, such as a final model.
  const bool is_last_word = activity_ == Activity::exited && result == observer_.results() && !interrupted_;
  if (is_last_word || result == 0) return true;
  if (purpose == ExportIo::Purpose::upload) observer_.look();
  observer_.review_exports();
  if (exports->is_in_doubt_about(result)) return false;
  exports->hold(purpose, result);
  return true;
}

void ScriptCore::settle(bool finished) {
  const Evidence& evidence = observer_.evidence();
  if (terms_.saves && !interrupted_ && activity_ != Activity::exited && !observer_.is_free())
    offers_.plan(sent_);
  const bool goes_on = !finished && (!leaving_ || leaving_->why != Leave::stop);
  if (finished || (!goes_on && observer_.is_last(sent_))) observer_.check_doubles();
  const bool best_depends = !terms_.objective.metric.empty() &&
                            (finished || (leaving_ && leaving_->why == Leave::stop)) &&
                            !terms_.objective.by_last && offers_.leaves_best_in_doubt(sent_);
  if (best_depends || (goes_on && evidence.is_in_doubt() && !offers_.covers(sent_)))
    throw Ambiguity(fmt::format("{}; {}", evidence.describe(), kAskForSide));
  if (!hold_exports(ExportIo::Purpose::upload, sent_) && leaving_ && leaving_->why != Leave::hand_back &&
      observer_.results() > sent_)
    throw Ambiguity(
        fmt::format("in its exports, {}; {}", observer_.exports()->evidence().describe(), kAskForSide));
  if (leaving_ && sent_ > 0 && !evidence.has_state() && !finished) {
    lessons_.saves_nothing_unasked = lessons_.habits.families.empty();
    if (interrupted_) lessons_.saves_nothing_if_asked = !observer_.handler_save();
  }
  settled_ = true;
  idle(finished);
}

Lessons ScriptCore::lessons() const {
  Lessons lessons = lessons_;
  if (Habits habits = observer_.evidence().lessons(); !habits.families.empty())
    lessons.habits = std::move(habits);
  if (observer_.evidence().has_state())
    lessons.saves_nothing_unasked = lessons.saves_nothing_if_asked = false;
  return lessons;
}

std::vector<std::string> ScriptCore::describe() const {
  std::vector<std::string> lines = observer_.reader().describe();
  if (observer_.evidence().has_saved_only_now() && activity_ == Activity::exited) {
    using enum CodeTraits::FinalWeights;
    const CodeTraits::FinalWeights weights = terms_.code.final_weights;
    lines.insert(
        lines.begin(),
        std::string("it saves only at its end, and ") +
            (weights == best ? "goes back to its best weights first"
             : weights == last
                 ? "those are its last weights"
                 : "may go back to its best weights first; `checkpoint.saved` says whether it does"));
  }
  if (terms_.saves) lines.insert(lines.begin(), observer_.evidence().describe());
  return lines;
}

}  // namespace ratchet::script
