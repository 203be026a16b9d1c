#include "logic/worker_core.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "messages/overloaded.hpp"

namespace ratchet::logic {
namespace {

using How = msg::Ended::How;

constexpr Seconds kHelloInterval = 1;
/// The head counts a failure once it hears from the worker a second later.
constexpr Seconds kVouchDelay = 1.05;
/// Longer than any interval between the head's heartbeats.
constexpr Seconds kHeadAway = 2.5;
/// A worker that wakes this much later than it asked to was stopped.
constexpr Seconds kPause = 1;
constexpr Seconds kLongestSleep = 1;

}  // namespace

WorkerCore::WorkerCore(Options options, WorkerIo& io, Seconds now)
    : options_(std::move(options)), link_{io, WorkerSession(options_.id), now}, heard_at_(now) {}

void WorkerCore::set_time(Seconds now, double unix_time) {
  if (now > expected_at_ + kPause) {
    const Seconds pause = now - link_.now;
    heard_at_ += pause;
    for (AttemptDriver& attempt : attempts_) attempt.excuse_pause(pause);
  }
  expected_at_ = now;
  link_.now = now;
  link_.unix_time = unix_time;
}

Seconds WorkerCore::flush() {
  const Seconds now = link_.now;
  if (now >= link_.tend_by) link_.tend_by = tend_attempts();
  const bool done = dismissed_ || (availability_ == msg::Availability::leaving &&
                                   std::ranges::all_of(attempts_, &AttemptDriver::kept));
  if (link_.session.established()) {
    relay_log();
    if (done || now >= std::min({link_.send_by, speak_at_, vouch_at_})) send();
  } else if (connected_ && now >= speak_at_) {
    say_hello();
  }
  if (now >= vouch_at_) vouch_at_ = kForever;

  if (done) {
    link_.io.exit(WorkerIo::Exit::done);
  } else if (now >= heard_at_ + options_.head_timeout) {
    link_.io.exit(WorkerIo::Exit::no_head);
  }
  expected_at_ = std::min({link_.tend_by, vouch_at_, heard_at_ + options_.head_timeout, now + kLongestSleep});
  if (connected_) expected_at_ = std::min(expected_at_, speak_at_);
  if (link_.session.established()) expected_at_ = std::min(expected_at_, link_.send_by);
  return expected_at_;
}

Seconds WorkerCore::tend_attempts() {
  Seconds next_deadline = kForever;
  std::vector<SlotId> busy;
  for (AttemptDriver& attempt : attempts_) {
    const bool slot_is_free = std::ranges::find(busy, attempt.slot()) == busy.end();
    if (attempt.waiting() && slot_is_free) attempt.launch();
    if (link_.now >= attempt.deadline()) {
      if (!attempt.waiting()) vouch_at_ = std::min(vouch_at_, link_.now + kVouchDelay);
      attempt.on_overdue();
    }
    if (slot_is_free && !attempt.over()) busy.push_back(attempt.slot());
    next_deadline = std::min(next_deadline, attempt.deadline());
  }
  return next_deadline;
}

// Attempts take turns, so that a chatty one cannot hold back another's log.
void WorkerCore::relay_log() {
  if (log_in_flight_ || !link_.may_have_log) return;
  const auto last = by_id_.find(last_logger_);
  auto next = last == by_id_.end() ? attempts_.begin() : std::next(last->second);
  for (std::size_t tried = 0; tried < attempts_.size() && !log_in_flight_; ++tried, ++next) {
    if (next == attempts_.end()) next = attempts_.begin();
    log_in_flight_ = next->send_log();
    if (log_in_flight_) last_logger_ = next->held().attempt;
  }
  link_.may_have_log = log_in_flight_;
  if (log_in_flight_) link_.send_within(0);
}

void WorkerCore::send() {
  for (AttemptDriver& attempt : attempts_) attempt.send_results();
  send_in_frames(link_.outbox, [this](std::vector<msg::ToHead> messages) {
    link_.io.send({link_.session.next(), std::move(messages)});
  });
  link_.send_by = kForever;
  speak_at_ = link_.now + heartbeat_;
}

void WorkerCore::on_connected() {
  connected_ = true;
  open_session();
}

void WorkerCore::on_disconnected() {
  connected_ = false;
  open_session();
}

void WorkerCore::open_session() {
  link_.session.open();
  link_.outbox.clear();
  log_in_flight_ = false;
  speak_at_ = link_.now;
}

void WorkerCore::say_hello() {
  msg::Hello hello{options_.machine, name_, {}};
  for (const AttemptDriver& attempt : attempts_) hello.attempts.push_back(attempt.held());
  link_.io.send({link_.session.hello(), {std::move(hello)}});
  speak_at_ = link_.now + kHelloInterval;
}

void WorkerCore::on_frame(const msg::HeadFrame& frame) {
  const Arrival arrival = link_.session.check(frame.stamp);
  if (arrival == Arrival::gap) open_session();
  if (arrival != Arrival::next) return;
  if (link_.now > heard_at_ + kHeadAway) {
    for (AttemptDriver& attempt : attempts_) attempt.excuse_wait();
  }
  heard_at_ = link_.now;
  for (const msg::ToWorker& message : frame.messages) obey(message);
}

void WorkerCore::obey(const msg::ToWorker& message) {
  const auto evict = [this](const msg::Evict& order) {
    order.hard ? link_.io.exit(WorkerIo::Exit::killed) : on_notice();
  };
  const Overloaded about_one{
      [](AttemptDriver& attempt, const msg::Lease& lease) { attempt.on_lease(lease.until); },
      [](AttemptDriver& attempt, const msg::Stored& stored) { attempt.on_stored(stored); },
      [](AttemptDriver& attempt, const msg::Received& received) { attempt.on_received(received.number); },
      [](AttemptDriver& attempt, const msg::Durable& durable) { attempt.on_durable(durable.number); },
      [](AttemptDriver& attempt, const msg::Keep& keep) { attempt.on_keep(keep); },
      [](AttemptDriver& attempt, const msg::Finish& /*finish*/) { attempt.leave(Departure::told_to_finish); },
      [](AttemptDriver& attempt, const msg::HandBack& order) { attempt.on_hand_back(order.ends_trial); }};
  std::visit(Overloaded{[this](const msg::Welcome& order) { welcome(order); },
                        [this](const Plan& plan) { plans_[plan.experiment] = std::make_shared<Plan>(plan); },
                        [this](const msg::Start& order) { start(order); },
                        [this](const msg::Drop& order) { drop(order); },
                        [this](const msg::Logged& /*order*/) { log_in_flight_ = false; },
                        [this](const msg::Dismiss& /*order*/) { dismissed_ = true; }, evict,
                        [&](const auto& order) {
                          if (AttemptDriver* attempt = find(order.attempt)) about_one(*attempt, order);
                        }},
             message);
}

void WorkerCore::welcome(const msg::Welcome& welcome) {
  link_.io.say(name_.empty() ? "joined as " + welcome.name : "attached again as " + welcome.name);
  name_ = welcome.name;
  heartbeat_ = std::clamp(welcome.heartbeat, 0.01, 1.0);
  plans_.clear();
  link_.tell(msg::Available{availability_});
  for (AttemptDriver& attempt : attempts_) attempt.resync();
}

void WorkerCore::start(const msg::Start& start) {
  const auto plan = plans_.find(start.experiment);
  if (plan == plans_.end() || by_id_.contains(start.attempt)) return;
  by_id_[start.attempt] = attempts_.emplace(attempts_.end(), link_, plan->second, start);
  if (availability_ != msg::Availability::open) attempts_.back().leave(Departure::handed_back);
}

void WorkerCore::drop(const msg::Drop& drop) {
  const auto found = by_id_.find(drop.attempt);
  if (found == by_id_.end()) return;
  link_.io.forget(drop.attempt, drop.trial_goes_on);
  attempts_.erase(found->second);
  link_.tend_within(0);
  by_id_.erase(found);
}

void WorkerCore::become(msg::Availability availability) {
  if (availability_ == msg::Availability::leaving || availability_ == availability) return;
  availability_ = availability;
  link_.tell(msg::Available{availability});
}

void WorkerCore::on_notice() {
  if (availability_ != msg::Availability::leaving)
    link_.io.say("notice: saving its trials and handing them back");
  become(msg::Availability::leaving);
  for (AttemptDriver& attempt : attempts_) attempt.on_notice();
}

void WorkerCore::on_room() { become(msg::Availability::open); }

void WorkerCore::check_invariants() const {
  for (const AttemptDriver& attempt : attempts_) attempt.check_invariants();
}

void WorkerCore::note_breakdown(const Breakdown& breakdown) {
  if (breakdown.how == How::no_room) become(msg::Availability::full);
  if (breakdown.how == How::failed) vouch_at_ = std::min(vouch_at_, link_.now + kVouchDelay);
}

AttemptDriver* WorkerCore::find(AttemptId attempt) {
  const auto found = by_id_.find(attempt);
  return found == by_id_.end() ? nullptr : &*found->second;
}

void WorkerCore::on_launched(AttemptId attempt, bool saves, std::string program) {
  if (AttemptDriver* driver = find(attempt)) driver->on_launched(saves, std::move(program));
}

void WorkerCore::on_ready(AttemptId attempt) {
  if (AttemptDriver* driver = find(attempt)) driver->on_ready();
}

void WorkerCore::on_result(AttemptId attempt, const Metrics& metrics, Seconds seconds,
                           std::optional<std::int64_t> iteration) {
  if (AttemptDriver* driver = find(attempt)) driver->on_result(metrics, seconds, iteration);
}

void WorkerCore::on_idle(AttemptId attempt, const Idle& idle) {
  if (AttemptDriver* driver = find(attempt)) driver->on_idle(idle);
}

void WorkerCore::on_amendment(AttemptId attempt, const Metrics& metrics) {
  if (AttemptDriver* driver = find(attempt)) driver->on_amendment(metrics);
}

void WorkerCore::on_withdrawal(AttemptId attempt, std::int64_t from_iteration) {
  if (AttemptDriver* driver = find(attempt)) driver->on_withdrawal(from_iteration);
}

void WorkerCore::on_vacated(AttemptId attempt) {
  if (AttemptDriver* driver = find(attempt)) driver->on_vacated();
}

void WorkerCore::on_saved(AttemptId attempt, const std::optional<ScriptSave>& of_script,
                          const std::string& memo) {
  if (AttemptDriver* driver = find(attempt)) driver->on_saved(of_script, memo);
}

void WorkerCore::on_cannot_save(AttemptId attempt) {
  if (AttemptDriver* driver = find(attempt)) driver->on_cannot_save();
}

void WorkerCore::on_unused_gpu(AttemptId attempt) {
  if (AttemptDriver* driver = find(attempt)) driver->on_unused_gpu();
}

void WorkerCore::on_unchanged(AttemptId attempt) {
  if (AttemptDriver* driver = find(attempt)) driver->on_unchanged();
}

void WorkerCore::on_packed(AttemptId attempt, std::int64_t number, Contents contents) {
  if (AttemptDriver* driver = find(attempt)) driver->on_packed(number, std::move(contents));
}

void WorkerCore::on_unpackable(AttemptId attempt, std::int64_t number, const Breakdown& breakdown) {
  note_breakdown(breakdown);
  if (AttemptDriver* driver = find(attempt)) driver->on_unpackable(number, breakdown);
}

void WorkerCore::on_delivered(AttemptId attempt, std::string problem) {
  if (AttemptDriver* driver = find(attempt)) driver->on_delivered(std::move(problem));
}

void WorkerCore::on_closed(AttemptId attempt) {
  if (AttemptDriver* driver = find(attempt)) driver->on_closed();
}

void WorkerCore::on_breakdown(AttemptId attempt, const Breakdown& breakdown) {
  note_breakdown(breakdown);
  if (AttemptDriver* driver = find(attempt)) driver->on_breakdown(breakdown);
}

void WorkerCore::on_output(AttemptId attempt, std::string_view bytes) {
  if (AttemptDriver* driver = find(attempt)) driver->on_output(bytes);
}

}  // namespace ratchet::logic
