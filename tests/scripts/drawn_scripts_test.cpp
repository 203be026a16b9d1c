// Draws scripts from the habits of real ones, preempts them at random, and checks what a head would hold.
#include <cstdlib>

#include <fmt/format.h>

#include "scripts/drawn_script.hpp"
#include "support/catch.hpp"

namespace ratchet::testing {
namespace {

using Leave = logic::RunOrder::Leave;
using Output = ScriptHabits::Output;

/// Plays the worker and the head for one trial, through all of its attempts.
class Trial final : public script::WorkerLink {
 public:
  struct Checkpoint {
    Files files;
    std::string memo;
  };

  explicit Trial(std::uint64_t seed)
      : dice_(seed), habits(dice_), longest_delay_(dice_.among({0.0005, 0.005, 0.05})) {
    if (dice_.chance(0.4)) stops_.iteration = dice_.between(habits.epochs - 2, habits.epochs);
  }

  void run() {
    for (std::int64_t faults = dice_.between(0, 4); !is_over_; --faults) attempt(faults > 0);
  }

  std::int64_t last_iteration() const { return std::min(habits.epochs, stops_.iteration); }

  void result(std::int64_t iteration, const Metrics& metrics, Seconds /*seconds*/) override {
    trace += fmt::format(" r{}", iteration);
    drop_from(iteration);
    history.erase(history.lower_bound(iteration), history.end());
    history[iteration] = metrics;
    if (iteration >= stops_.iteration) leave_ = Leave::stop;
    if (iteration >= pause_at_ && leave_ == Leave::no) leave_ = Leave::verdict;
  }
  void amendment(const Metrics& metrics) override { history.rbegin()->second = metrics; }
  void withdrawal(std::int64_t from_iteration) override {
    trace += fmt::format(" w{}", from_iteration);
    drop_from(from_iteration);
  }
  void vacated() override {}
  void idle(const logic::Idle& idle) override { idle_ = idle; }
  void breakdown(const logic::Breakdown& breakdown) override { throw std::logic_error(breakdown.cause); }

 private:
  using Name = std::pair<std::int64_t, bool>;

  void drop_from(std::int64_t iteration) {
    checkpoints.erase(checkpoints.lower_bound({iteration, false}), checkpoints.end());
  }

  script::Terms terms() {
    script::Terms terms{.objective = {"loss"}, .stops = stops_, .lessons = lessons_};
    if (habits.output != Output::reports) terms.patterns = {{"loss", "loss=(\\S+)"}, {"x", "x=(\\S+)"}};
    if (habits.output != Output::reports && habits.counting != ScriptHabits::Counting::none)
      terms.patterns["training_iteration"] = "epoch (\\S+)";
    if (checkpoints.empty()) return terms;
    terms.iteration = checkpoints.rbegin()->first.first;
    terms.is_restored = true;
    terms.memo = script::Memo::from_json(checkpoints.rbegin()->second.memo);
    return terms;
  }

  void save(script::ScriptCore& core, const DrawnScript& script) {
    while (const std::optional<script::ScriptCore::Checkpoint> given = core.on_save()) {
      const Name name{given->save.iteration, given->save.mid_step};
      trace += fmt::format(" c{}{}", name.first, name.second ? "+" : "");
      if (!checkpoints.empty() && name < checkpoints.rbegin()->first)
        throw std::logic_error("a checkpoint is out of order");
      checkpoints[name] = {script.snapshot(given->snapshot), given->save.memo};
    }
  }

  void attempt(bool has_fault) {
    const script::Terms start = terms();
    if (start.iteration > habits.epochs) throw std::logic_error("it has more iterations than epochs");
    history.erase(history.upper_bound(start.iteration), history.end());
    DrawnScript script(habits, start.is_restored ? checkpoints.rbegin()->second.files : Files(),
                       start.iteration);
    script::ScriptCore core(start, script, *this);
    const std::int64_t fault = has_fault ? dice_.between(0, 2) : -1;
    const Seconds strike_at = dice_.uniform() * static_cast<double>(habits.epochs - start.iteration) *
                              (habits.training + habits.evaluation);
    pause_at_ = fault == 0 ? dice_.between(start.iteration + 1, habits.epochs + 1) : habits.epochs + 1;
    trace += fmt::format("\nfrom {} with fault {}:", start.iteration, fault);
    leave_ = Leave::no;
    idle_ = logic::Idle();
    while (!(fault == 1 && script.now() >= strike_at)) {
      if (fault == 2 && script.now() >= strike_at && leave_ == Leave::no) {
        leave_ = Leave::hand_back;
        core.on_halt();
      }
      if (const std::optional<logic::Idle> idle = std::exchange(idle_, std::nullopt)) {
        if (idle->changed || idle->settled || leave_ == Leave::no) save(core, script);
        if (idle->settled) {
          is_over_ = idle->finished || leave_ == Leave::stop;
          lessons_ = core.lessons();
          return;
        }
        core.on_run({std::min(pause_at_, stops_.iteration), 0, {}, leave_});
      }
      const Seconds wake_at = core.advance();
      most_snapshots = std::max(most_snapshots, script.snapshots_held());
      if (script.now() > 1e5) throw std::logic_error("the attempt never ends");
      if (!idle_)
        script.run(core, std::min(wake_at, script.now() + 1),
                   dice_.spread(1e-4, longest_delay_) +
                       habits.training / 200 * (wake_at > script.now() && dice_.chance(0.5)));
    }
  }

  simulation::Dice dice_;

 public:
  const ScriptHabits habits;
  std::map<std::int64_t, Metrics> history;
  std::map<Name, Checkpoint> checkpoints;
  std::string trace;
  std::size_t most_snapshots = 0;

 private:
  Seconds longest_delay_;
  Stops stops_;
  script::Lessons lessons_;
  std::int64_t pause_at_ = 0;
  Leave leave_ = Leave::no;
  std::optional<logic::Idle> idle_;
  bool is_over_ = false;
};

/// Empty if the history and the checkpoints agree with the script's own count of its epochs.
std::string fault_of(const Trial& trial) {
  const ScriptHabits& habits = trial.habits;
  if (std::ssize(trial.history) != trial.last_iteration()) return "results are missing or doubled";
  for (const auto& [iteration, metrics] : trial.history) {
    if (metrics.at("x") != static_cast<double>(iteration))
      return fmt::format("result {} is wrong", iteration);
  }
  // A script that has started again may still have later files from before.
  const bool may_hold_more = !habits.resumes && habits.numbers_its_files;
  for (const auto& [name, checkpoint] : trial.checkpoints) {
    const std::optional<std::int64_t> epochs = epochs_in(checkpoint.files);
    if (!may_hold_more && (!epochs || (!name.second && *epochs != name.first)))
      return fmt::format("checkpoint {} holds {} epochs", name.first, epochs.value_or(-1));
  }
  const bool best_is_saved =
      habits.best_epoch % habits.period == 0 && habits.best_epoch <= trial.last_iteration();
  if (best_is_saved && !trial.checkpoints.contains({habits.best_epoch, false}))
    return "the best model is lost";
  const bool finishes = habits.tests_at_end && trial.last_iteration() == habits.epochs;
  if (finishes && (trial.checkpoints.empty() || !trial.checkpoints.rbegin()->second.files.contains("tested")))
    return "it did not get to finish";
  return trial.most_snapshots > 10 ? "snapshots pile up" : "";
}

TEST_CASE("a drawn script has its own history and its best model, however it is preempted") {
  const char* effort = std::getenv("RATCHET_TEST_EFFORT");
  const std::uint64_t seeds = 1000 * (effort != nullptr ? std::stoull(effort) : 1);
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    Trial trial(seed);
    std::string fault;
    try {
      trial.run();
      fault = fault_of(trial);
    } catch (const std::exception& error) {
      fault = error.what();
    }
    INFO("seed " << seed << ": " << trial.habits.describe() << " stop " << trial.last_iteration()
                 << trial.trace);
    CHECK(fault == "");
  }
}

}  // namespace
}  // namespace ratchet::testing
