#include "logic/attempt_driver.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "logic/stops.hpp"

namespace ratchet::logic {
namespace {

/// An attempt waits in a slot only because those before it were expected to be over at once.
constexpr Seconds kWaitLimit = 0.25;
constexpr Seconds kCloseLimit = 30;
/// Short trials end in quick succession; this lets several share a frame.
constexpr Seconds kShortAttempt = 0.002;
using Ability = SaveTracker::Ability;

constexpr double kRounding = 1e-7;

}  // namespace

AttemptDriver::AttemptDriver(Uplink& link, std::shared_ptr<const Plan> plan, msg::Start start)
    : link_(link),
      plan_(std::move(plan)),
      start_(std::move(start)),
      cadence_(*plan_),
      saves_(start_.progress.iteration()),
      launched_at_(link.now) {
  leaders_.hear(start_.best, start_.front, {});
  enter(phase::Waiting{}, kWaitLimit);
}

std::optional<msg::Keep> AttemptDriver::held_terms() const {
  const auto* over = std::get_if<phase::Over>(&phase_);
  return over != nullptr ? over->kept : std::nullopt;
}

msg::HeldAttempt AttemptDriver::held() const {
  return {start_.attempt, start_.slot, start_.resources, held_terms()};
}

void AttemptDriver::enter(phase::Any next, Seconds limit) {
  phase_ = std::move(next);
  set_time_limit(limit);
  if (waiting() || over()) link_.tend_within(0);
}

void AttemptDriver::set_time_limit(Seconds limit) {
  deadline_ = link_.now + limit;
  link_.tend_within(limit);
}

void AttemptDriver::launch() {
  enter(phase::Launching{});
  launched_at_ = link_.now;
  link_.io.launch(plan_, start_);
  start_.restore.reset();
}

void AttemptDriver::depart(Departure reason) {
  if (!departure_ || (reason >= Departure::told_to_finish && reason > *departure_)) departure_ = reason;
}

void AttemptDriver::leave(Departure reason) {
  has_notice_ = has_notice_ || reason == Departure::notice;
  if (is<phase::Waiting>()) return end();
  depart(reason);
  if (is<phase::Launching>() || is<phase::SettingUp>()) {
    link_.io.kill(start_.attempt);
    return end();
  }
  halt();
  advance();
}

void AttemptDriver::on_hand_back(bool ends_trial) {
  is_stopped_by_user_ = ends_trial;
  leave(Departure::handed_back);
}

// If a further node stopped by itself, node 0 would hang in the middle of a step, unsaved. So it runs on
// until the head, which hears of the notice too, has had node 0 saved.
void AttemptDriver::on_notice() {
  if (start_.node.rank == 0 || !is<phase::Stepping>()) return leave(Departure::notice);
  has_notice_ = true;
}

void AttemptDriver::on_keep(const msg::Keep& keep) {
  if (auto* over = std::get_if<phase::Over>(&phase_)) over->kept = keep;
}

void AttemptDriver::on_lease(std::int64_t until) {
  start_.lease = std::max(start_.lease, until);
  advance();
}

void AttemptDriver::on_stored(const msg::Stored& stored) {
  results_.acknowledge(stored.results);
  leaders_.hear(stored.best, stored.front, start_.progress);
  advance();
}

void AttemptDriver::on_received(std::int64_t number) {
  saves_.on_received(number);
  advance();
}

void AttemptDriver::on_durable(std::int64_t number) {
  saves_.on_durable(number);
  link_.io.discard(start_.attempt, number);
  advance();
}

void AttemptDriver::on_launched(bool saves, std::string program) {
  if (!is<phase::Launching>()) return;
  if (saves && plan_->cadence != Plan::Cadence::never && start_.node.rank == 0)
    saves_.set_ability(Ability::on);
  program_ = std::move(program);
  link_.tell(msg::Started{start_.attempt, *program_}, Uplink::kLinger);
  enter(phase::SettingUp{}, hook_limit(plan_->step_timeout));
}

void AttemptDriver::on_ready() {
  if (!is<phase::SettingUp>()) return;
  if (msg::holds_outputs(start_.memo)) {
    script_settled_ = true;
    depart(start_.memo == msg::kOutputsAfterExit ? Departure::exited : Departure::told_to_finish);
  }
  rest();
}

void AttemptDriver::on_result(const Metrics& metrics, Seconds seconds,
                              std::optional<std::int64_t> iteration) {
  if (!is<phase::Stepping>()) return;
  const Result& last = start_.progress.last;
  if (iteration && *iteration <= last.iteration) saves_.void_from(*iteration);
  Result result{iteration.value_or(last.iteration + 1), metrics.to_json(), {}, seconds,
                last.total_seconds + seconds,           link_.unix_time};
  plan_->objective.assess(result, metrics);
  last_was_best_ = leaders_.add(Score::of(result));
  if (completes(plan_->stops, result, metrics)) depart(Departure::met_stop);

  ratchet::advance(start_.progress, result);
  results_.add(std::move(result));
  cadence_.stepped(seconds);
  saves_.on_result();
  if (!departure_ || !plan_->program.script) set_time_limit(plan_->step_timeout);
  link_.send_within(Uplink::kLinger);
  if (results_.full()) halt();
}

void AttemptDriver::on_amendment(const Metrics& metrics) {
  Result& last = start_.progress.last;
  if (!is<phase::Stepping>() || last.iteration == 0) return;
  last.metrics = metrics.to_json();
  if (last.loss) plan_->objective.assess(last, metrics);
  last_was_best_ = leaders_.add(Score::of(last)) || last_was_best_;
  if (completes(plan_->stops, last, metrics)) depart(Departure::met_stop);
  Result amendment = last;
  amendment.amends = true;
  results_.add(std::move(amendment));
  link_.send_within(Uplink::kLinger);
}

void AttemptDriver::on_withdrawal(std::int64_t from_iteration) {
  if (is<phase::Stepping>()) link_.tell(saves_.withdraw(start_.attempt, from_iteration));
}

void AttemptDriver::on_vacated() {
  if (!is<phase::Stepping>()) return;
  deadline_ = kForever;
  has_vacated_ = true;
  link_.tell(msg::Vacated{start_.attempt});
}

void AttemptDriver::on_idle(const Idle& idle) {
  if (!is<phase::Stepping>()) return;
  if (idle.unfinished) saves_.on_step_cut_short();
  if (idle.changed) saves_.on_script_saved();
  script_settled_ = script_settled_ || idle.settled;
  if (idle.finished) depart(Departure::exited);
  enter(phase::BetweenOrders{});
  if (idle.notice) return leave(Departure::notice);
  if (!departure_ && start_.progress.iteration() >= start_.lease) link_.send_within(0);
  advance();
}

void AttemptDriver::rest() {
  enter(phase::BetweenOrders{});
  advance();
}

void AttemptDriver::advance() {
  if (!is<phase::BetweenOrders>()) return;
  if (must_wind_down() && !is_save_due()) return wind_down();
  // Outputs go before the final save, since a trial that has that save is not run again.
  if ((departure_ >= Departure::told_to_finish || is_stopped_by_user_) && !must_wind_down() &&
      plan_->delivers && start_.node.rank == 0 && !delivery_) {
    enter(phase::Delivering{});
    link_.io.deliver(start_.attempt);
  } else if (is_save_due()) {
    if (awaits_earlier_save()) {
      blocked_since_ = blocked_since_.value_or(link_.now);
      return;
    }
    enter(phase::Saving{link_.now}, hook_limit(plan_->step_timeout));
    link_.io.save(start_.attempt, saves_.begin());
  } else if (owes_outputs_) {
    if (!saves_.is_clear()) return;  // They would overtake the last save.
    owes_outputs_ = false;
    enter(phase::Saving{link_.now, true});
    link_.io.save_outputs(start_.attempt, saves_.begin());
  } else if (departure_) {
    enter(phase::Closing{}, kCloseLimit);
    link_.io.close(start_.attempt);
  } else if (may_step()) {
    run();
  }
}

bool AttemptDriver::is_save_due() const {
  if (must_wind_down()) return saves_.has_unsaved_work() && saves_.is_owed();
  return saves_.has_unsaved_work() && (departure_ || saves_.is_mid_step() || saves_.is_owed() ||
                                       cadence_.due(start_.progress.iteration(), last_was_best_));
}

// After a notice there is no time to wait, and the new checkpoint replaces the one in flight. But the best
// model must not be replaced before it is safe, since a worker offers only its newest save to a head that
// restarts.
bool AttemptDriver::awaits_earlier_save() const {
  const msg::Offer* earlier = saves_.under_way();
  const Score score = earlier != nullptr && !earlier->mid_step ? Score::of(earlier->progress.last) : Score();
  const bool is_best =
      cadence_.keeps_best() &&
      leaders_.includes(score, saves_.is_mid_step() ? Score() : Score::of(start_.progress.last));
  return is_best || (!has_notice_ && !saves_.is_clear());
}

bool AttemptDriver::may_step() const {
  return start_.progress.iteration() < start_.lease && !results_.full();
}

void AttemptDriver::run() {
  const Stops& stops = plan_->stops;
  // The runner must not be a step late for `time_total_s`. It rounds its sum in its own way, and it does not
  // count what an unfinished step took in earlier runs.
  const Seconds time_left = stops.total_seconds * (1 - kRounding) - start_.progress.last.total_seconds;
  RunOrder order{std::min(start_.lease, stops.iteration),
                 saves_.is_mid_step() && time_left < kForever ? 0 : std::max(0.0, time_left), stops.bounds};
  if (saves_.is_on()) cadence_.limit(order, start_.progress.iteration(), leaders_.best());
  if (saves_.is_on() && saves_.is_owed()) order.seconds = 0;
  enter(phase::Stepping{}, start_.node.rank == 0 ? plan_->step_timeout : kForever);
  link_.io.run(start_.attempt, order);
}

// The runner bounds each of its waits by `step_timeout`, so this limit is only for one that hangs.
void AttemptDriver::wind_down() {
  using Leave = RunOrder::Leave;
  const Leave leave = departure_ == Departure::met_stop         ? Leave::stop
                      : departure_ == Departure::told_to_finish ? Leave::verdict
                                                                : Leave::hand_back;
  enter(phase::Stepping{}, has_vacated_ ? kForever : hook_limit(plan_->step_timeout));
  link_.io.run(start_.attempt, {plan_->stops.iteration, kForever, plan_->stops.bounds, leave});
}

void AttemptDriver::halt() {
  auto* stepping = std::get_if<phase::Stepping>(&phase_);
  if (stepping != nullptr && !std::exchange(stepping->halted, true)) link_.io.halt(start_.attempt);
}

void AttemptDriver::on_saved(const std::optional<ScriptSave>& of_script, const std::string& memo) {
  const auto* saving = std::get_if<phase::Saving>(&phase_);
  if (saving == nullptr) return;
  if (saving->is_of_outputs) {
    const std::string_view mark = departure_ == Departure::exited ? msg::kOutputsAfterExit : msg::kOutputs;
    saves_.on_saved({start_.attempt, 0, start_.progress, true, {}, std::string(mark)});
    return rest();
  }
  const Seconds cost = link_.now - std::exchange(blocked_since_, std::nullopt).value_or(saving->began_at);
  cadence_.saved(cost);
  save_seconds_ += cost;
  saves_.on_saved(of_script ? offer_of(*of_script)
                            : msg::Offer{start_.attempt, 0, start_.progress, saves_.is_mid_step(), {}, memo});
  if (of_script && of_script->has_more) saves_.on_script_saved();
  rest();
}

// The head works out the losses that sum up a script's history.
msg::Offer AttemptDriver::offer_of(const ScriptSave& save) const {
  Result result = start_.progress.last;
  if (save.iteration < result.iteration) {
    result = {save.iteration,
              save.metrics.to_json(),
              {},
              save.seconds,
              std::max(0.0, result.total_seconds - save.seconds_since),
              result.timestamp};
    plan_->objective.assess(result, save.metrics);
  }
  return {start_.attempt, 0, {std::move(result)}, save.mid_step, {}, save.memo};
}

void AttemptDriver::on_cannot_save() {
  if (!is<phase::Saving>()) return;
  saves_.set_ability(Ability::lacking);
  link_.tell(msg::CannotSave{start_.attempt}, Uplink::kLinger);
  rest();
}

void AttemptDriver::on_unchanged() {
  if (!is<phase::Saving>()) return;
  saves_.on_unchanged();
  blocked_since_.reset();
  rest();
}

void AttemptDriver::on_packed(std::int64_t number, Contents contents) {
  const msg::Offer* offer = saves_.on_packed(number, std::move(contents));
  if (offer == nullptr) return;
  send_results();
  link_.tell(*offer);
  report_end();
}

// A save that is lost outweighs whatever else has become of the attempt.
void AttemptDriver::on_unpackable(std::int64_t number, const Breakdown& breakdown) {
  if (!saves_.on_unpackable(number)) return;
  link_.io.kill(start_.attempt);
  end_as({breakdown.how, breakdown.cause});
}

void AttemptDriver::on_delivered(std::string problem) {
  if (!is<phase::Delivering>()) return;
  owes_outputs_ = !problem.empty() && !msg::holds_outputs(start_.memo);
  delivery_ = std::move(problem);
  rest();
}

void AttemptDriver::on_closed() {
  if (is<phase::Closing>()) end();
}

void AttemptDriver::on_breakdown(const Breakdown& breakdown) {
  if (!is<phase::Over>()) end(breakdown);
}

void AttemptDriver::on_overdue() {
  if (!is<phase::Waiting>()) link_.io.kill(start_.attempt);
  end(std::nullopt, true);
}

void AttemptDriver::excuse_pause(Seconds seconds) {
  deadline_ += seconds;
  if (auto* saving = std::get_if<phase::Saving>(&phase_)) saving->began_at += seconds;
  if (blocked_since_) *blocked_since_ += seconds;
}

void AttemptDriver::on_output(std::string_view bytes) {
  log_.add(bytes);
  link_.may_have_log = true;
}

void AttemptDriver::end(std::optional<Breakdown> breakdown, bool is_overdue) {
  end_as(ending_of(phase_, {departure_, std::move(breakdown), is_overdue, has_notice_,
                            start_.progress.iteration(), plan_->step_timeout, delivery_.value_or("")}));
}

void AttemptDriver::end_as(ReportedEnding ending) {
  using How = msg::Ended::How;
  const bool failure = ending.how == How::failed || ending.how == How::timed_out ||
                       ending.how == How::infeasible || ending.how == How::gpu_full;
  enter(phase::Over{{start_.attempt, ending.how, std::move(ending.cause), failure ? log_.tail() : "",
                     link_.now - launched_at_, save_seconds_, departure_ == Departure::exited}});
  report_end();
}

void AttemptDriver::report_end() {
  const auto* over = std::get_if<phase::Over>(&phase_);
  if (over == nullptr || saves_.is_packing()) return;
  send_results();
  while (send_log()) {
  }
  link_.tell(over->ended, over->ended.seconds < kShortAttempt ? kShortAttempt : 0);
}

void AttemptDriver::resync() {
  if (kept()) return;
  if (is<phase::Waiting>()) return end();
  if (program_) link_.tell(msg::Started{start_.attempt, *program_});
  if (saves_.ability() == Ability::lacking) link_.tell(msg::CannotSave{start_.attempt});
  results_.rewind();
  send_results();
  if (has_vacated_) link_.tell(msg::Vacated{start_.attempt});
  for (const msg::Withdrawal& withdrawal : saves_.withdrawals()) link_.tell(withdrawal);
  saves_.on_new_session();
  if (const std::optional<msg::Offer>& offer = saves_.offer()) link_.tell(*offer);
  report_end();
}

void AttemptDriver::check_invariants() const {
  const auto require = [](bool holds, const char* otherwise) {
    if (!holds) throw std::logic_error(std::string("Broken invariant: an attempt on a worker ") + otherwise);
  };
  require(departure_ || !(is<phase::Delivering>() || is<phase::Closing>()), "closes, but is not leaving");
  require(!is<phase::Closing>() || !saves_.has_unsaved_work(), "closes with unsaved work");
  require(!is<phase::Saving>() || saves_.is_on() || delivery_, "saves, but cannot");
  require(saves_.is_consistent(start_.progress.iteration()), "has a save past its results");
  require(!is<phase::BetweenOrders>() || (is_save_due()   ? awaits_earlier_save()
                                          : owes_outputs_ ? !saves_.is_clear()
                                                          : !departure_ && !may_step()),
          "rests, but has something to do");
  require(!is<phase::Over>() || deadline_ == kForever, "is over, but has a deadline");
}

void AttemptDriver::send_results() {
  while (link_.session.established() && results_.has_unsent()) {
    msg::Results batch = results_.take();
    batch.attempt = start_.attempt;
    batch.save_seconds = save_seconds_;
    link_.tell(std::move(batch), Uplink::kLinger);
  }
}

bool AttemptDriver::send_log() {
  if (!link_.session.established() || log_.empty()) return false;
  link_.tell(msg::Log{start_.attempt, log_.take()}, Uplink::kLinger);
  return true;
}

}  // namespace ratchet::logic
