#pragma once

#include <functional>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "core/tokens.hpp"
#include "simulate/cluster.hpp"

namespace ratchet::test {

/// A simulated lasting head. Steps take a second, and each is saved. It throws if a worker is given more than
/// it has, or work that must stay off it.
class SimulatedQueue final : simulate::Workload, simulate::Conditions, simulate::Witness {
 public:
  static constexpr Seconds kWorkerTimeout = 5;

  struct Launch {
    Seconds at = 0;
    std::string name;
    std::int64_t pid = 0;
    msg::Start start;
  };

  explicit SimulatedQueue(std::uint64_t seed = 1) : dice(seed), cluster(*this, *this, *this, seed, 0) {
    cluster.start_lasting_head(kWorkerTimeout);
  }

  core::Tokens dice;
  simulate::Cluster cluster;
  Traits trainable;
  bool stormy = false;  ///< everything takes a while, and frames get lost
  std::vector<Launch> launches;
  std::function<Call(const msg::Start&)> setting_up = [](const msg::Start& /*start*/) { return Call{}; };
  std::function<Call(const msg::Start&, std::int64_t iteration)> stepping = [](auto&, auto) {
    return Call{1};
  };

  using Workload::Call;

  static Experiment entry(const std::string& name, std::int64_t trials, double steps, double cpus = 1) {
    Experiment settings;
    settings.name = name;
    settings.space.parameters = {{"name", Constant{name}}};
    settings.metric = "loss";
    settings.seed = std::hash<std::string>()(name);
    settings.num_samples = trials;
    settings.search.type = SearchType::random;
    settings.stop = {{"training_iteration", std::nullopt, steps}};
    settings.checkpoint.cadence = Experiment::Checkpoint::Cadence::fixed;
    settings.resources.cpu = cpus;
    return settings;
  }

  static std::uint64_t next_state(std::uint64_t state, std::uint64_t seed) {
    return core::Tokens(state + seed).next() >> 40;
  }

  simulate::Worker& start_worker(Milli cpus = 1, bool spot = false) {
    return cluster.start_worker(
        {.host = "host", .resources = Resources::of_machine(cpus * kWhole), .spot = spot});
  }

  void wait(Seconds seconds) {
    bool over = false;
    cluster.timeline.after(seconds, [&] { over = true; });
    while (!over) cluster.timeline.advance();
  }

  /// Returns the time.
  Seconds finish(const simulate::Entry& entry) {
    for (const Seconds limit = cluster.timeline.now() + 5000; !entry.ended; cluster.timeline.advance()) {
      if (cluster.timeline.now() > limit)
        throw std::runtime_error(entry.settings.name +
                                 " does not end: " + entry.folder.database.experiment.waiting);
    }
    return cluster.timeline.now();
  }

  /// How many runners of each entry are at work.
  std::map<std::string, int> running() const {
    std::map<std::string, int> counts;
    for (const auto& [pid, worker] : cluster.workers()) {
      for (const auto& [attempt, holding] : worker->holdings()) {
        if (holding.runner->busy()) ++counts[settings_of(holding.runner->start()).name];
      }
    }
    return counts;
  }

 private:
  const Experiment& settings_of(const msg::Start& start) const {
    const auto name = Config::from_json(start.config).get<std::string>("name");
    for (const simulate::Entry& queued : cluster.queue) {
      if (queued.settings.name == name) return queued.settings;
    }
    throw std::logic_error("a trial of no entry");
  }

  Traits traits() const override { return trainable; }
  Call setup(const msg::Start& start) override { return setting_up(start); }

  Step step(const msg::Start& start, std::int64_t iteration, std::uint64_t state) override {
    state = next_state(state, start.seed);
    return {stepping(start, iteration), {{"loss", state}}, state};
  }

  Seconds time_for(Chore /*chore*/) override {
    return stormy ? static_cast<double>(dice.next() % 50) / 1000 : 0;
  }
  Fate fate() override { return {!stormy || dice.next() % 100 != 0}; }

  void inspect(const core::HeadCore& core) override { core.check_invariants(); }
  void inspect(const logic::WorkerCore& core) override { core.check_invariants(); }

  void on_launch(const simulate::Worker& worker, const msg::Start& start) override {
    const Experiment& settings = settings_of(start);
    launches.push_back({cluster.timeline.now(), settings.name, worker.machine().pid, start});
    if (worker.machine().spot && settings.spot == false)
      throw std::logic_error("a spot worker runs what must stay off it");
    double cpus = 0;
    for (const auto& [attempt, holding] : worker.holdings()) {
      if (holding.runner->busy()) cpus += settings_of(holding.runner->start()).resources.cpu;
    }
    if (cpus * kWhole > static_cast<double>(worker.machine().resources.total(kCpu)))
      throw std::logic_error("a worker has more than it can hold");
  }
};

}  // namespace ratchet::test
