// Each core faces a peer that keeps up a session and knows the attempts, but otherwise says anything.

#include <deque>
#include <set>

#include "bad_peers/fuzzer.hpp"
#include "core/head_core.hpp"
#include "logic/worker_core.hpp"
#include "messages/overloaded.hpp"
#include "support/catch.hpp"

namespace ratchet::test {
namespace {

/// Holds the answers to a core's requests, which may not come from inside the request.
class Answers {
 public:
  void add(std::function<void()> answer) { answers_.push_back(std::move(answer)); }

  void give(std::size_t most) {
    for (; most > 0 && !answers_.empty(); --most) {
      answers_.front()();
      answers_.pop_front();
    }
  }

 private:
  std::deque<std::function<void()>> answers_;
};

/// Fails the test on any request that would make a real store or disk refuse.
class HeadUnderFire final : core::HeadIo {
 public:
  explicit HeadUnderFire(int seed) : fuzzer_(seed), head_(*this, seed, 10, {}) {
    core::Opening opening;
    Experiment& settings = opening.settings;
    is_script_ ? void(settings.command = "train") : settings.trainable.push_back("train");
    settings.metric = "loss";
    settings.seed = seed;
    settings.num_samples = 40;
    settings.search.type = SearchType::random;
    settings.stop = {{"training_iteration", {}, 9}};
    if (fuzzer_.one_in(2)) settings.scheduler.type = SchedulerType::median;
    if (fuzzer_.one_in(2)) settings.checkpoint.keep_trials = 1;
    experiment_ = &head_.open(std::move(opening));
  }

  void take_a_frame() {
    const msg::Route route{fuzzer_.below(2)};
    msg::Stamp& stamp = stamps_[route];
    msg::WorkerFrame frame;
    if (fuzzer_.one_in(100)) head_.on_closed(route);
    if (stamp.epoch == 0 || fuzzer_.one_in(50)) {
      stamp = {WorkerId{fuzzer_.below(3)}, ++sessions_, 0, 0};
      frame.messages = {hello()};
    } else {
      frame.messages = {message(), message()};
    }
    ++stamp.number;
    frame.stamp = stamp;
    if (const auto delivered = fuzzer_.deliver(frame)) {
      head_.on_frame(route, *delivered);
    } else {
      --stamp.number;
    }
    turn(slow_disk_ && !fuzzer_.one_in(10) ? 0 : fuzzer_.below(6));
  }

  bool can_be_stopped() {
    head_.interrupt({});
    for (int turns = 0; turns < 1000 && !experiment_->is_over(); ++turns) turn(100);
    return experiment_->is_over();
  }

  std::int64_t results = 0;
  std::int64_t checkpoints = 0;

 private:
  void turn(std::size_t answers) {
    now_ += 0.05;
    head_.set_time({now_, now_});
    answers_.give(answers);
    head_.flush();
    head_.check_invariants();
  }

  const msg::Start& recent_start() {
    return starts_[starts_.size() - 1 - fuzzer_.below(std::min<std::size_t>(starts_.size(), 3))];
  }

  msg::Hello hello() {
    auto hello = fuzzer_.make<msg::Hello>();
    if (!fuzzer_.one_in(8)) hello.machine.resources = Resources::of_machine(2 * kWhole);
    for (msg::HeldAttempt& held : hello.attempts) {
      if (starts_.empty()) break;
      held.attempt = recent_start().attempt;
      held.slot = recent_start().slot;
    }
    return hello;
  }

  // Mostly near the truth, or every attempt would end at its first message.
  msg::ToHead message() {
    auto message = fuzzer_.make<msg::ToHead>();
    if (starts_.empty()) return message;
    if (!fuzzer_.one_in(3))
      message = fuzzer_.one_in(2) ? msg::ToHead(fuzzer_.make<msg::Results>()) : fuzzer_.make<msg::Offer>();
    const msg::Start& start = recent_start();
    std::visit(
        [&](auto& body) {
          if constexpr (requires { body.attempt; }) body.attempt = start.attempt;
        },
        message);
    if (fuzzer_.one_in(10)) return message;
    std::int64_t iteration = experiment_->trial(TrialId{start.trial}).progress.iteration();
    const auto place = [](Result& result, std::int64_t at) {
      result.iteration = at;
      result.metrics = at == 0 ? "" : "{}";
    };
    if (auto* offer = std::get_if<msg::Offer>(&message)) place(offer->progress.last, iteration);
    if (auto* batch = std::get_if<msg::Results>(&message)) {
      batch->before = std::max<std::int64_t>(iteration - start.progress.iteration(), 0);
      for (Result& result : batch->results) place(result, ++iteration);
    }
    return message;
  }

  void send(msg::Route route, const msg::HeadFrame& frame) override {
    REQUIRE_NOTHROW(transport::decode(transport::encode(frame)));
    stamps_[route].epoch = frame.stamp.number == 0 ? 0 : frame.stamp.epoch;
    for (const msg::ToWorker& order : frame.messages) {
      if (const auto* start = std::get_if<msg::Start>(&order)) starts_.push_back(*start);
    }
  }

  void commit(core::Commit commit) override {
    const core::Writes& writes = commit.front().second;
    const Overloaded apply{[&](const core::Append& append) {
                             for (const Result& result : append.results) {
                               const auto last = std::exchange(histories_[append.trial], result.iteration);
                               REQUIRE((is_script_ ? result.iteration > last : result.iteration == last + 1));
                             }
                             results += std::ssize(append.results);
                           },
                           [&](const core::Truncate& cut) { histories_[cut.trial] = cut.iteration; },
                           [](const core::Inherit& /*inherit*/) {}};
    for (const auto& change : writes.history) std::visit(apply, change);
    for (const auto& [id, trial] : writes.trials) REQUIRE(trial.progress.iteration() == histories_[id]);
    answers_.add([this] { head_.on_committed(); });
  }

  void receive(ExperimentId /*experiment*/, core::Intake intake) override {
    REQUIRE(incoming_.insert(intake.transfer).second);
    answers_.add([this, transfer = intake.transfer] {
      if (!fuzzer_.one_in(8)) return head_.on_arrived({}, transfer);
      incoming_.erase(transfer);
      head_.on_transfer_failed({}, transfer, "it broke off");
    });
  }

  void discard(ExperimentId /*experiment*/, TransferId transfer) override { incoming_.erase(transfer); }

  void publish(ExperimentId /*experiment*/, std::vector<core::Publication> batch) override {
    for (const core::Publication& checkpoint : batch) {
      REQUIRE(folders_.insert(checkpoint.name).second);
      if (const auto* transfer = std::get_if<TransferId>(&checkpoint.source))
        REQUIRE(incoming_.erase(*transfer) == 1);
      ++checkpoints;
    }
    answers_.add([this] { head_.on_published({}); });
  }

  void remove(ExperimentId /*experiment*/, const core::CheckpointName& name) override {
    folders_.erase(name);
  }

  void lend(ExperimentId /*experiment*/, TransferId /*transfer*/,
            const core::CheckpointRecord& lent) override {
    REQUIRE(folders_.contains(lent.name));
  }

  void think(ExperimentId /*experiment*/, std::function<core::Answer()> work) override {
    answers_.add([this, job = std::move(work)] { head_.on_answer({}, job()); });
  }

  void append_log(ExperimentId /*experiment*/, TrialId /*trial*/, std::string /*bytes*/,
                  WorkerId from) override {
    answers_.add([this, from] { head_.on_logged(from); });
  }

  void abandon(TransferId /*transfer*/) override {}
  void withdraw(TransferId /*transfer*/) override {}
  void announce(ExperimentId /*experiment*/, const core::Note& /*note*/) override {}
  void give_up_on(const msg::Machine& /*machine*/) override {}

  Fuzzer fuzzer_;
  Answers answers_;
  core::HeadCore head_;
  const core::ExperimentView* experiment_ = nullptr;
  bool is_script_ = fuzzer_.one_in(3);
  bool slow_disk_ = fuzzer_.one_in(3);
  Seconds now_ = 0;
  std::uint64_t sessions_ = 0;
  std::map<msg::Route, msg::Stamp> stamps_;
  std::vector<msg::Start> starts_;
  std::map<TrialId, std::int64_t> histories_;
  std::set<TransferId> incoming_;
  std::set<core::CheckpointName> folders_;
};

/// Fails the test on an order for a runner that does not exist.
class WorkerUnderFire final : logic::WorkerIo {
 public:
  explicit WorkerUnderFire(int seed) : fuzzer_(seed), worker_({}, *this, 0) { worker_.on_connected(); }

  void take_a_frame() {
    now_ += 0.05;
    worker_.set_time(now_, now_);
    auto frame = fuzzer_.make<msg::HeadFrame>();
    for (msg::ToWorker& message : frame.messages) {
      std::visit(
          [&](auto& body) {
            if constexpr (requires { ExperimentId{body.experiment}; })
              body.experiment = ExperimentId{fuzzer_.below(2)};
            if constexpr (requires { body.slot; }) body.slot = SlotId{fuzzer_.below(2)};
            if constexpr (requires { body.attempt; }) body.attempt = AttemptId{attempts_ + fuzzer_.below(3)};
          },
          message);
    }
    if (fuzzer_.one_in(20)) ++attempts_;
    if (!fuzzer_.one_in(50)) {  // after which it would take no more work
      std::erase_if(frame.messages, [](const msg::ToWorker& message) {
        return std::holds_alternative<msg::Evict>(message) || std::holds_alternative<msg::Dismiss>(message);
      });
    }
    frame.stamp = {{}, session_, 1, number_ + 1};
    if (const auto delivered = fuzzer_.deliver(frame)) {
      ++number_;
      worker_.on_frame(*delivered);
    }
    answers_.give(fuzzer_.below(6));
    worker_.flush();
  }

  std::int64_t saves = 0;

 private:
  void send(const msg::WorkerFrame& frame) override {
    if (std::exchange(session_, frame.stamp.session) != frame.stamp.session) number_ = 0;
  }

  void answer(AttemptId attempt, std::function<void()> reply) {
    REQUIRE(runners_.contains(attempt));
    answers_.add([alive = std::weak_ptr(runners_[attempt]), call = std::move(reply)] {
      if (!alive.expired()) call();
    });
  }

  void launch(const std::shared_ptr<const Plan>& /*plan*/, const msg::Start& start) override {
    REQUIRE(runners_.emplace(start.attempt, std::make_shared<char>()).second);
    answer(start.attempt, [this, id = start.attempt] {
      worker_.on_launched(id, true, "program");
      worker_.on_ready(id);
    });
  }

  void run(AttemptId attempt, const logic::RunOrder& order) override {
    answer(attempt, [this, attempt, order_is_to_leave = order.leave != logic::RunOrder::Leave::no] {
      worker_.on_result(attempt, {{"loss", 1}}, 0.01);
      if (fuzzer_.one_in(8)) worker_.on_amendment(attempt, {{"loss", 1}, {"test", 2}});
      if (fuzzer_.one_in(8)) worker_.on_withdrawal(attempt, fuzzer_.make<std::int64_t>());
      worker_.on_idle(attempt, {.settled = order_is_to_leave});
    });
  }

  void save(AttemptId attempt, std::int64_t number) override {
    ++saves;
    answer(attempt, [this, attempt, number] {
      worker_.on_saved(attempt);
      worker_.on_packed(attempt, number, fuzzer_.make<Contents>());
    });
  }

  void close(AttemptId attempt) override {
    answer(attempt, [this, attempt] { worker_.on_closed(attempt); });
  }

  void halt(AttemptId attempt) override { REQUIRE(runners_.contains(attempt)); }
  void kill(AttemptId attempt) override { runners_.erase(attempt); }
  void forget(AttemptId attempt, bool /*trial_goes_on*/) override { kill(attempt); }
  void save_outputs(AttemptId attempt, std::int64_t number) override { save(attempt, number); }
  void deliver(AttemptId attempt) override {
    answer(attempt, [this, attempt] { worker_.on_delivered(attempt, {}); });
  }
  void discard(AttemptId /*attempt*/, std::int64_t /*number*/) override {}
  void say(const std::string& /*text*/) override {}
  void exit(Exit /*why*/) override {}

  Fuzzer fuzzer_;
  Answers answers_;
  logic::WorkerCore worker_;
  Seconds now_ = 0;
  std::uint64_t session_ = 0;
  std::uint64_t number_ = 0;
  std::uint64_t attempts_ = 0;
  std::map<AttemptId, std::shared_ptr<char>> runners_;
};

constexpr int kFrames = 200;

TEST_CASE("the head keeps one history, and can be stopped, whatever its workers say") {
  const int seeds = cases(150);
  std::int64_t results = 0;
  std::int64_t checkpoints = 0;
  for (int seed = 0; seed < seeds; ++seed) {
    CAPTURE(seed);
    HeadUnderFire head(seed);
    for (int frame = 0; frame < kFrames; ++frame) head.take_a_frame();
    REQUIRE(head.can_be_stopped());
    results += head.results;
    checkpoints += head.checkpoints;
  }
  CHECK(results > 10 * seeds);
  CHECK(checkpoints > 2 * seeds);
}

TEST_CASE("a worker gives orders only to runners that it has, whatever its head says") {
  const int seeds = cases(150);
  std::int64_t saves = 0;
  for (int seed = 0; seed < seeds; ++seed) {
    CAPTURE(seed);
    WorkerUnderFire worker(seed);
    for (int frame = 0; frame < kFrames; ++frame) worker.take_a_frame();
    saves += worker.saves;
  }
  CHECK(saves > seeds / 2);
}

}  // namespace
}  // namespace ratchet::test
