#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "core/rules.hpp"
#include "experiment/settings.hpp"
#include "simulate/cloud.hpp"
#include "simulation/dice.hpp"
#include "simulation/run.hpp"

namespace ratchet::simulation {
namespace {

using simulate::Cloud;

constexpr Seconds kLongestRun = 200'000;
constexpr Seconds kStep = 10;

/// The first type is steady, and has no limit of its own.
scaling::Catalogue draw_catalogue(Dice& dice) {
  scaling::Catalogue catalogue{.min_workers = dice.chance(0.2) ? 1 : 0, .max_workers = dice.between(1, 5)};
  for (std::int64_t left = dice.between(2, 4); left > 0; --left) {
    const bool is_first = catalogue.types.empty();
    scaling::WorkerType type{.name = fmt::format("type-{}", catalogue.types.size()),
                             .resources = Resources::of_machine(dice.between(1, 2) * kWhole),
                             .spot = !is_first && dice.chance(0.8)};
    type.price = type.spot ? dice.spread(10, 50) : dice.spread(60, 200);
    if (dice.chance(0.5)) type.zones = {"a", "b"};
    if (!is_first && dice.chance(0.5)) type.max_workers = dice.between(1, 2);
    catalogue.types.push_back(std::move(type));
  }
  return catalogue;
}

/// Rents a fleet through outages, lost answers and the deaths of heads and workers.
class FleetRun final : simulate::Workload, simulate::Conditions, simulate::Witness {
 public:
  explicit FleetRun(std::uint64_t seed)
      : dice_(seed ^ 0xf1ee7),
        is_calm_(dice_.chance(0.4)),
        terms_(draw_terms()),
        settings_(draw_settings()),
        cluster_(*this, *this, *this, dice_.bits(), 1.7e9),
        cloud_(cluster_, terms_, dice_.bits()) {}

  std::string describe() const {
    std::string text = experiment::to_yaml(settings_);
    for (const scaling::WorkerType& type : terms_.policy.catalogue.types)
      text += fmt::format("{}: spot {}, price {:.0f}, at most {}\n", type.name, type.spot, type.price,
                          std::min(type.max_workers, terms_.policy.catalogue.max_workers));
    return text + fmt::format("calm {}, spot capacity {}, change-over {:.0f} s, calls {:.1f} s\n", is_calm_,
                              terms_.spot_availability, terms_.change_over, terms_.call);
  }

  void play(Verdict& verdict) {
    cloud_.serve(cluster_.start_head(settings_));
    for (std::int64_t left = is_calm_ ? 0 : dice_.between(1, 6); left > 0; --left)
      cluster_.timeline.after(dice_.spread(0.1, 1000), [&] { strike(verdict); });
    while (cluster_.head() != nullptr || is_restarting_) {
      cluster_.timeline.advance();
      ++verdict.events;
      require(cluster_.timeline.now() < kLongestRun, "Finishes: the fleet does not get the work done");
      check_limits();
    }
    cluster_.folder.database.experiment.money += cloud_.release();
    check_end();
  }

 private:
  static void require(bool holds, const std::string& promise) {
    if (!holds) throw std::logic_error(promise);
  }

  Cloud::Terms draw_terms() {
    return {.policy = {.catalogue = draw_catalogue(dice_),
                       .idle_timeout = dice_.spread(1, 300),
                       .spot_wait = dice_.among<Seconds>({0, 60, 600, kForever})},
            .each_trial = Resources::of_trial(kWhole),
            .spot_availability = dice_.among({0.3, 0.6, 0.9}),
            .outage = dice_.spread(60, 600),
            .preemptions_per_hour = dice_.among({0.0, 5.0}),
            .notice = dice_.among<Seconds>({0, 30}),
            .change_over = dice_.spread(1, 30),
            .call = is_calm_ ? 0 : dice_.spread(0.01, 3),
            .trouble = is_calm_ ? 0 : dice_.among({0.0, 0.05, 0.2})};
  }

  Experiment draw_settings() {
    const std::int64_t samples = dice_.between(1, 12);
    const std::int64_t iterations = dice_.between(3, 20);
    std::string text = fmt::format(
        "{{trainable: x, metric: loss, mode: min, search: random, seed: 1, num_samples: {}, scheduler: {}, "
        "space: {{x: {{type: float, low: 0, high: 1}}}}, stop: {{training_iteration: {}}}, spot: {}",
        samples, dice_.among({"fifo", "asha"}), iterations, dice_.chance(0.9));
    // Steady workers of the first type could meet this deadline with time to spare.
    const scaling::Catalogue& catalogue = terms_.policy.catalogue;
    const std::int64_t slots = catalogue.max_workers * catalogue.types.front().holds({});
    const std::int64_t rounds = (samples + slots - 1) / slots;
    const Seconds work = kStep * static_cast<double>(rounds * iterations);
    if (dice_.chance(0.5)) text += fmt::format(", deadline: {}s", 1.5 * work + 6 * terms_.change_over + 60);
    if (dice_.chance(0.2)) text += fmt::format(", budget: {{cost: {}}}", dice_.spread(3, 50));
    return experiment::from_yaml(text + '}', "fleet");
  }

  void strike(Verdict& verdict) {
    if (cluster_.head() == nullptr) return;
    ++verdict.faults;
    if (!cluster_.workers().empty() && dice_.chance(0.4))
      return cluster_.workers().begin()->second->kill(dice_.chance(0.5));
    cluster_.head()->kill(false);
    is_restarting_ = true;
    const Seconds absence = dice_.spread(0.1, 200);
    headless_ += absence;
    cluster_.timeline.after(absence, [this] {
      is_restarting_ = false;
      cloud_.serve(cluster_.start_head(settings_));
    });
  }

  void check_limits() const {
    std::map<const scaling::WorkerType*, std::int64_t> counts;
    std::int64_t all = 0;
    for (const auto& [name, machine] : cloud_.machines()) {
      if (machine.is_preempted || machine.has_ended) continue;
      if (++counts[machine.type] > machine.type->max_workers || ++all > terms_.policy.catalogue.max_workers)
        throw std::logic_error("Fleets: max_workers is passed by " + name + " of " + machine.type->name);
    }
  }

  void check_end() const {
    require(cloud_.machines().empty(), "Fleets: a machine leaks");
    const core::ExperimentRecord& record = cluster_.folder.database.experiment;
    require(record.state == core::ExperimentState::finished || settings_.budget.cost,
            "Finishes: " + record.error);
    // A head learns late of a release whose answer was lost, and goes on counting until then. An answer may
    // also be lost with the head, and each release is counted until its answer comes.
    const double second = 200 * static_cast<double>(terms_.policy.catalogue.max_workers) / scaling::kHour;
    const double bill = cloud_.bill();
    require(record.money > bill - 3 * second &&
                (terms_.trouble > 0 || record.money < bill + (15 + 10 * terms_.call + headless_) * second),
            fmt::format("Fleets: the money is {}, but the bill is {}", record.money, bill));
    if (!is_calm_) return;
    require(bill <= settings_.budget.cost.value_or(bill), fmt::format("Fleets: {} is over budget", bill));
    require(!settings_.deadline || cluster_.timeline.now() <= settings_.deadline->count(),
            fmt::format("Fleets: the deadline is missed, at {} s", cluster_.timeline.now()));
  }

  Step step(const msg::Start& start, std::int64_t iteration, std::uint64_t /*state*/) override {
    Step step{{kStep}};
    step.metrics["loss"] = static_cast<double>(start.seed % 100) / static_cast<double>(iteration);
    return step;
  }

  void on_launch(const simulate::Worker& worker, const msg::Start& /*start*/) override {
    require(core::demand_of(settings_).spot || !worker.machine().spot, "Fleets: `spot: false` is ignored");
  }
  void on_exit(simulate::Worker& worker) override { cloud_.on_exit(worker); }
  void inspect(const core::HeadCore& core) override { core.check_invariants(); }

  Dice dice_;
  const bool is_calm_;  ///< nothing goes wrong but the spot market
  const Cloud::Terms terms_;
  const Experiment settings_;
  simulate::Cluster cluster_;
  Cloud cloud_;
  bool is_restarting_ = false;
  Seconds headless_ = 0;
};

}  // namespace

void run_fleet(std::uint64_t seed, bool traced, Verdict& verdict) {
  FleetRun run(seed);
  if (traced) fmt::print("The fleet:\n{}", run.describe());
  run.play(verdict);
}

}  // namespace ratchet::simulation
