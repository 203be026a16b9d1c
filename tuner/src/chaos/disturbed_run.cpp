#include "chaos/disturbed_run.hpp"

#include <sys/wait.h>

#include <algorithm>
#include <fstream>
#include <sstream>

#include <fmt/format.h>

#include "chaos/head_child.hpp"
#include "chaos/work_done.hpp"
#include "control/client.hpp"
#include "os/process.hpp"
#include "report/names.hpp"
#include "store/lock.hpp"

namespace ratchet::chaos {
namespace {

constexpr Seconds kShortestPause = 0.001;
constexpr Seconds kLongestPause = 0.1;
constexpr Seconds kProgressInterval = 5;
constexpr Seconds kHeadPatience = 30;
constexpr int kBadInput = 2;

class DisturbedRun {
 public:
  DisturbedRun(const RunOrder& order, os::Loop& loop, Dice& dice, const Leftovers& leftovers, const Say& say)
      : order_(order), loop_(loop), dice_(dice), leftovers_(leftovers), say_(say) {}

  std::vector<Strike> run() {
    start_head();
    draw_next();
    while (!head_->status()) {
      const Seconds began = os::now();
      const std::optional<WorkDone> work = look();
      // Reading a large experiment takes a while, and must leave the processors to its trials.
      Seconds pause = std::max(kShortestPause, os::now() - began);
      if (work) {
        show_progress(*work);
        if (is_due(*work)) strike(*work);
        if (work->running) pause = std::max(pause, std::min(work->running->step / 20, kLongestPause));
      }
      sleep(faults_left() > 0 ? pause : std::max(10 * kShortestPause, 10 * pause));
    }
    leftovers_.clear();
    check_ending(*head_->status());
    return strikes_;
  }

 private:
  /// What has been drawn for the next fault.
  struct Next {
    FaultKind kind = FaultKind::notice;
    double gap = 0;        ///< as a share of the longest that it may be
    double into_step = 0;  ///< as a share of a step
    std::optional<Seconds> due_at;
  };

  std::int64_t faults_left() const { return order_.faults - std::ssize(strikes_); }
  std::filesystem::path log() const { return order_.scratch / "head.log"; }
  void draw_next() { next_ = {dice_.kind(), dice_.fraction(), dice_.fraction()}; }

  void start_head() {
    std::vector<std::string> arguments{absolute(order_.source.file), "--dir", order_.folder.root(),
                                       "--scratch", order_.scratch};
    for (const std::string& assignment : order_.source.overrides) arguments.push_back("--set=" + assignment);
    head_.emplace(arguments, log());
    client_.emplace(order_.folder);
  }

  void sleep(Seconds seconds) {
    os::Timer timer(loop_, [this] { loop_.stop(); });
    timer.set_in(seconds);
    loop_.run();
  }

  /// None while a head is starting or ending.
  std::optional<WorkDone> look() const {
    try {
      if (!store::owner_of(order_.folder)) return std::nullopt;
      store::Reader reader(order_.folder);
      return work_done(reader, order_.last_iteration);
    } catch (const std::runtime_error&) {
      return std::nullopt;
    }
  }

  void show_progress(const WorkDone& work) {
    if (os::now() < shown_at_ + kProgressInterval) return;
    shown_at_ = os::now();
    say_(fmt::format("  {} so far", report::counted(work.iterations, "iteration")));
  }

  bool is_due(const WorkDone& work) {
    if (faults_left() == 0 || !work.running) return false;
    // A trial without a result has nothing to lose, unless its first result is also its last.
    const bool has_single_steps =
        order_.has_single_steps || order_.last_iteration == 1 || (work.any_settled && work.longest == 1);
    if (work.running->iteration == 0 && !has_single_steps) return false;

    // Gaps average a little less than an even share of what is left, so that the last fault comes in time.
    const auto from = static_cast<double>(struck_at_);
    const double gap = 2 * next_.gap * (work.expected - from) / static_cast<double>(faults_left() + 2);
    if (work.iterations <= struck_at_ || static_cast<double>(work.iterations + 1) < from + gap) return false;
    // Without this wait every fault would come just after a result, and none in the middle of a step.
    if (!next_.due_at) next_.due_at = os::now() + next_.into_step * work.running->step;
    return os::now() + kShortestPause >= *next_.due_at;
  }

  void strike(const WorkDone& work) {
    Strike strike{next_.kind};
    WorkDone::Running victim = work.running.value();
    if (strike.kind == FaultKind::head_kill) {
      if (!head_->kill()) return;
    } else {
      const std::optional<head::Reply> reply =
          client_->ask(head::EvictRequest{.hard = strike.kind == FaultKind::node_kill}, kHeadPatience);
      if (!reply || !reply->eviction) return;
      strike.worker = reply->eviction->name;
      const auto furthest =
          std::ranges::max(reply->eviction->victim.trials, {}, &core::HeadCore::Victim::Trial::iteration);
      victim = {static_cast<std::int64_t>(furthest.id), furthest.iteration};
    }
    strike.at = os::unix_time();
    strikes_.push_back(strike);
    say_(fmt::format("  {}, with trial {} at iteration {}", words_for(strike.kind), victim.trial,
                     victim.iteration));
    shown_at_ = os::now();
    struck_at_ = work.iterations;
    dice_.on_dealt();
    draw_next();
    if (strike.kind != FaultKind::head_kill) return;
    leftovers_.clear();
    start_head();
  }

  /// An experiment that has failed is for the caller to judge.
  void check_ending(int status) const {
    const int code = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
    if (code == 0) return;
    std::ostringstream whole;
    whole << std::ifstream(log()).rdbuf();
    constexpr std::size_t kShown = 2000;
    std::string output = whole.str();
    output.erase(output.find_last_not_of('\n') + 1);
    output.erase(0, output.size() - std::min(output.size(), kShown));
    if (code == kBadInput) throw InputError(output);
    if (code != 1 || !exists(order_.folder.database()) ||
        store::Reader(order_.folder).experiment().state == core::ExperimentState::interrupted)
      throw std::runtime_error(
          fmt::format("the head {}. Its output ends:\n{}", os::describe_exit(status), output));
  }

  const RunOrder& order_;
  os::Loop& loop_;
  Dice& dice_;
  const Leftovers& leftovers_;
  const Say& say_;
  std::optional<HeadChild> head_;
  std::optional<control::Client> client_;
  std::vector<Strike> strikes_;
  Next next_;
  /// `WorkDone::iterations` at the last fault. The next waits until that is passed, so the run always
  /// advances.
  std::int64_t struck_at_ = -1;
  Seconds shown_at_ = os::now();
};

}  // namespace

FaultKind Dice::kind() {
  if (undealt_.empty()) {
    undealt_ = {FaultKind::notice, FaultKind::node_kill, FaultKind::head_kill};
    std::swap(undealt_[tokens_.next() % 3], undealt_[2]);
    std::swap(undealt_[tokens_.next() % 2], undealt_[1]);
  }
  return undealt_.back();
}

std::vector<Strike> run_disturbed(const RunOrder& order, os::Loop& loop, Dice& dice,
                                  const Leftovers& leftovers, const Say& say) {
  return DisturbedRun(order, loop, dice, leftovers, say).run();
}

}  // namespace ratchet::chaos
