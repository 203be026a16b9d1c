#include "runner/runner.hpp"

#include <optional>
#include <utility>

#include "runner/inbox.hpp"
#include "runner/outbox.hpp"
#include "runner/process.hpp"

namespace ratchet::runner {
namespace {

// A write costs more than a step this quick. A crash loses the results that are held, so only a long burst of
// such steps has any.
constexpr double kQuickStepSeconds = 20e-6;
constexpr std::int64_t kStepsBeforeBatching = 1000;

class Runner {
 public:
  Runner(int socket, const detail::Program& program) : program_(program), inbox_(socket), outbox_(socket) {}

  [[noreturn]] void serve() {
    try {
      answer(event::hello(program_.saves));
      while (true) {
        hook_ = "protocol";
        std::visit([this](const auto& order) { obey(order); }, inbox_.receive());
      }
    } catch (const Infeasible& error) {
      fail(error.what(), true);
    } catch (const std::exception& error) {
      fail(error.what(), false);
    } catch (...) {
      fail("an exception that is not a std::exception was thrown", false);
    }
  }

 private:
  void obey(const Start& start) {
    process::return_to_start();
    trial_.emplace(program_, start.settings, [this](Clock::time_point now) { return interrupted(now); });
    unreported_seconds_ = 0;
    hook_ = "setup";
    trial_->setup();
    hook_ = "load";
    trial_->load();
    answer(event::kReady);
  }

  void obey(const Run& run) {
    Trial& trial = started_trial();
    hook_ = "step";
    bool more = trial.iteration() < run.until && !interrupted(Clock::now());
    bool unfinished = false;
    double spent = 0;
    std::int64_t steps = 0;
    events_.clear();
    while (more) {
      const Step step = trial.step();
      spent += step.seconds;
      unreported_seconds_ += step.seconds;
      unfinished = step.metrics.is_unfinished();
      if (unfinished) break;
      event::append_result(events_, step.metrics, std::exchange(unreported_seconds_, 0));
      more = !run.ends_at(trial.iteration(), spent, step.metrics) && !interrupted(step.end);
      if (!more) break;  // the last result leaves with `idle`, so that the worker wakes once
      if (++steps > kStepsBeforeBatching && step.seconds < kQuickStepSeconds) {
        outbox_.send_soon(events_);
      } else {
        outbox_.send(events_);
      }
      events_.clear();
    }
    events_ += event::idle(process::noticed(), unfinished);
    answer(events_);
  }

  void obey(const Halt& /*halt*/) {}

  void obey(const Save& save) {
    Trial& trial = started_trial();
    hook_ = "save";
    answer(trial.save(save.dir) ? event::kSaved : event::kCannotSave);
  }

  void obey(const End& /*end*/) {
    trial_.reset();
    answer(event::ended(!process::noticed() && !process::has_children()));
  }

  Trial& started_trial() {
    if (!trial_) throw std::invalid_argument("this order needs a trial, but none has been started");
    return *trial_;
  }

  bool interrupted(Clock::time_point now) { return process::noticed() || inbox_.halted(now); }

  void answer(std::string_view events) {
    process::flush_log();
    outbox_.send(events);
  }

  [[noreturn]] void fail(std::string_view message, bool infeasible) {
    answer(event::error(hook_, message, process::noticed(), infeasible));
    process::exit_failed();
  }

  const detail::Program& program_;
  Inbox inbox_;
  Outbox outbox_;
  std::optional<Trial> trial_;
  std::string_view hook_;
  std::string events_;
  double unreported_seconds_ = 0;
};

}  // namespace

void serve_worker(int socket, const detail::Program& program) {
  process::become_runner(socket);
  Runner(socket, program).serve();
}

}  // namespace ratchet::runner
