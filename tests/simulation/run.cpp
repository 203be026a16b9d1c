#include "simulation/run.hpp"

#include <algorithm>

#include "simulation/check.hpp"
#include "simulation/faults.hpp"
#include "simulation/weather.hpp"

namespace ratchet::simulation {
namespace {

constexpr std::int64_t kLongestStorm = 20'000;
constexpr std::int64_t kMostEvents = 2'000'000;
constexpr std::uint64_t kFleetEvery = 4;

/// Plays the user and the provider: starts the head again whenever it ends early, and replaces workers.
class Run final : private simulate::Witness {
 public:
  Run(std::uint64_t seed, bool traced)
      : scenario_(seed),
        dice_(~seed),
        settings_(scenario_.settings),
        trainable_(scenario_.trainable, settings_.step_timeout.has_value(), dice_.bits()),
        weather_(scenario_, dice_.bits()),
        cluster_(trainable_, weather_, *this, dice_.bits(), 1.7e9),
        user_(scenario_, cluster_, seed),
        manned_(scenario_.machines.size()) {
    const Evidence evidence{scenario_, trainable_, cluster_, settings_, user_};
    if (traced) {
      fmt::print("{}", scenario_.describe());
      checks_.push_back(trace(evidence));
    }
    for (const auto make : {check_attempts, check_histories, check_checkpoints, check_losses, check_goals})
      checks_.push_back(make(evidence));
    // These two take it that only the scheduler ends a trial, and that it never changes.
    for (const auto make :
         scenario_.is_steered() ? std::vector{check_requests} : std::vector{check_memory, check_answer})
      checks_.push_back(make(evidence));
  }

  void play(Verdict& verdict) {
    start_head();
    while (cluster_.timeline.advance()) {
      if (++verdict.events > kMostEvents) throw std::logic_error("Finishes: it has healed, but does not end");
      weather_.stormy = verdict.events < kLongestStorm;
      if (cluster_.head() == nullptr && !restarting_ && !go_on()) return;
      user_.consider(0.02);
      if (weather_.stormy && verdict.faults < scenario_.fault_count && dice_.chance(scenario_.fault_chance)) {
        ++verdict.faults;
        inject();
      }
    }
    throw std::logic_error("Finishes: nothing is left to happen");
  }

 private:
  template <class Member, class... Args>
  void tell(Member member, Args&&... args) {
    for (const auto& check : checks_) (*check.*member)(args...);
  }

  void inject() {
    const Fault fault = scenario_.faults[dice_.bits() % scenario_.faults.size()];
    tell(&Check::on_fault, fault);
    const bool had_head = cluster_.head() != nullptr;
    strike(fault, cluster_, dice_);
    if (had_head && cluster_.head() == nullptr) restart(dice_.chance(0.2));
  }

  /// The head has ended by itself. False if that is the end.
  bool go_on() {
    const bool interrupted = cluster_.folder.database.experiment.state == core::ExperimentState::interrupted;
    if (!interrupted) {
      tell(&Check::on_finished);
      const std::size_t requests = user_.acknowledged().size();
      user_.consider(0.7);
      if (user_.is_asking() || user_.acknowledged().size() > requests) {
        restart(false);
        return true;
      }
    }
    if (!interrupted && (extended_ || !scenario_.extended)) return false;
    restart(!interrupted);
    return true;
  }

  void restart(bool extend) {
    restarting_ = true;
    cluster_.timeline.after(dice_.spread(0.01, 15), [this, extend] {
      restarting_ = false;
      if (extend && scenario_.extended) {
        settings_ = *scenario_.extended;
        extended_ = true;
      }
      start_head();
    });
  }

  void start_head() {
    const bool retry_failed = extended_ && scenario_.retry_failed;
    tell(&Check::on_head_started, retry_failed);
    cluster_.start_head(scenario_.is_steered() ? scenario_.settings : settings_, retry_failed);
    for (std::size_t machine = 0; machine < manned_.size(); ++machine) man(machine);
  }

  void man(std::size_t machine) {
    if (manned_[machine] || (scenario_.machines[machine].local && cluster_.head() == nullptr)) return;
    manned_[machine] = true;
    cluster_.start_worker(scenario_.machines[machine]);
  }

  void on_exit(simulate::Worker& worker) override {
    tell(&Check::on_exit, worker);
    const std::size_t machine = std::stoul(worker.machine().host);
    manned_[machine] = false;
    cluster_.timeline.after(dice_.spread(0.001, 10), [this, machine] { man(machine); });
  }

  void on_given_up(const msg::Machine& machine) override {
    const auto found = cluster_.workers().find(machine.pid);
    if (machine.local && found != cluster_.workers().end()) found->second->kill(false);
  }

  void inspect(const core::HeadCore& core) override { core.check_invariants(); }
  void inspect(const logic::WorkerCore& core) override { core.check_invariants(); }
  void on_opening(const core::Opening& opening) override {
    settings_ = opening.settings;
    tell(&Check::on_opening, opening);
  }

  void before_commit(const core::Writes& writes) override { tell(&Check::before_commit, writes); }
  void after_commit(const core::Writes& writes) override { tell(&Check::after_commit, writes); }
  void on_removed(const core::CheckpointName& name) override { tell(&Check::on_removed, name); }
  void on_note(const core::Note& note) override { tell(&Check::on_note, note); }
  void on_sent(const msg::HeadFrame& frame) override {
    for (const auto& check : checks_) check->on_sent(frame);
  }
  void on_sent(const msg::WorkerFrame& frame) override {
    for (const auto& check : checks_) check->on_sent(frame);
  }
  void on_launch(const simulate::Worker& worker, const msg::Start& start) override {
    if (worker.machine().host == scenario_.sick_host) trainable_.deny_data(start.attempt);
    tell(&Check::on_launch, worker, start);
  }
  void on_step(const msg::Start& start, std::int64_t iteration) override {
    tell(&Check::on_step, start, iteration);
  }
  void on_breakdown(const msg::Start& start, const logic::Breakdown& breakdown) override {
    tell(&Check::on_breakdown, start, breakdown);
  }

  const Scenario scenario_;
  Dice dice_;
  Experiment settings_;
  Trainable trainable_;
  Weather weather_;
  simulate::Cluster cluster_;
  User user_;
  std::vector<std::unique_ptr<Check>> checks_;
  std::vector<bool> manned_;  ///< by machine
  bool restarting_ = false;
  bool extended_ = false;
};

}  // namespace

Verdict run(std::uint64_t seed, bool traced) {
  Verdict verdict;
  try {
    Run(seed, traced).play(verdict);
    if (seed % kFleetEvery == 0) run_fleet(seed, traced, verdict);
    run_mirror(seed, traced, verdict);
  } catch (const std::exception& error) {
    verdict.broken = error.what();
  }
  return verdict;
}

}  // namespace ratchet::simulation
