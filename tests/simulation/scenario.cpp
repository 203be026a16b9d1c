#include "simulation/scenario.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "experiment/settings.hpp"
#include "simulation/dice.hpp"

namespace ratchet::simulation {
namespace {

using Cadence = Experiment::Checkpoint::Cadence;

void set_size(Experiment& settings, std::int64_t samples, std::int64_t iterations) {
  settings.num_samples = samples;
  settings.stop.at(0).at_least = static_cast<double>(iterations);
  if (settings.scheduler.type == SchedulerType::asha) settings.scheduler.max_t = iterations;
  if (settings.scheduler.type == SchedulerType::pbt) settings.scheduler.population = samples;
}

void draw_algorithms(Dice& dice, Experiment& settings) {
  settings.search.type = dice.among({SearchType::random, SearchType::sobol, SearchType::grid});
  if (dice.chance(0.1)) settings.search.type = dice.chance(0.1) ? SearchType::bayes : SearchType::tpe;
  settings.space.parameters = {{"a", Int{1, dice.among<std::int64_t>({3, 100})}}, {"b", Choice{{"x", "y"}}}};

  SchedulerOptions& scheduler = settings.scheduler;
  scheduler.type =
      dice.among({SchedulerType::fifo, SchedulerType::fifo, SchedulerType::asha, SchedulerType::asha,
                  SchedulerType::median, SchedulerType::pbt, SchedulerType::automatic});
  if (scheduler.type == SchedulerType::asha) {
    scheduler.variant = dice.among({AshaVariant::stop, AshaVariant::promote});
    scheduler.reduction_factor = dice.among({2.0, 3.0});
    scheduler.brackets = dice.between(1, 2);
  }
  if (scheduler.type == SchedulerType::pbt) {
    scheduler.perturbation_interval = dice.between(1, 4);
    scheduler.quantile_fraction = dice.among({0.25, 0.5});
  }
}

Scenario::Trainable draw_trainable(Dice& dice, bool brief) {
  Scenario::Trainable trainable;
  trainable.step = brief ? dice.spread(1e-5, 2e-3) : dice.spread(0.003, 3);
  trainable.setup = trainable.step * dice.spread(0.01, 2);
  trainable.save = trainable.step * dice.spread(0.001, 1);
  trainable.traits.large = dice.chance(0.4);
  if (dice.chance(0.1)) (dice.chance(0.5) ? trainable.traits.saves : trainable.traits.has_save) = false;
  if (dice.chance(0.3)) trainable.traits.yields_after = dice.chance(0.5) ? 300 : trainable.step * 0.6;
  if (dice.chance(0.15)) trainable.objective_every = dice.between(2, 3);
  if (dice.chance(0.3)) trainable.broken_trials = dice.among({0.2, 0.2, 0.6, 1.0});
  if (dice.chance(0.2)) trainable.flakiness = 0.03;
  if (dice.chance(0.1)) trainable.done = 0.1;
  return trainable;
}

void draw_limits(Dice& dice, Experiment& settings, Seconds step, std::int64_t samples,
                 std::int64_t iterations) {
  const auto seconds = static_cast<double>(iterations) * step;
  settings.stop = {{"training_iteration"}};
  set_size(settings, samples, iterations);
  if (dice.chance(0.15))
    settings.stop.push_back({"time_total_s", std::nullopt, seconds * dice.spread(0.2, 1)});
  if (dice.chance(0.15)) settings.stop.push_back({"loss", 0.5, std::nullopt});
  if (dice.chance(0.2)) settings.budget.iterations = dice.between(1, samples * iterations);
  if (dice.chance(0.08)) settings.budget.time = Experiment::Duration(seconds * dice.spread(0.5, 10));
  if (dice.chance(0.25)) settings.max_concurrent = dice.between(1, 3);
  settings.max_failures = dice.among({0, 0, 1, 3});
  // A worker does not notice a freeze of a second or two, so the limit leaves room for one.
  if (dice.chance(0.3)) settings.step_timeout = Experiment::Duration(2 * step + 4);
  settings.on_timeout = dice.among({Experiment::OnTimeout::fail, Experiment::OnTimeout::reject});
}

Experiment::Checkpoint draw_checkpoint(Dice& dice, bool needed) {
  Experiment::Checkpoint checkpoint;
  checkpoint.cadence = dice.chance(0.6) ? Cadence::fixed : Cadence::automatic;
  if (!needed && dice.chance(0.1)) checkpoint.cadence = Cadence::never;
  if (checkpoint.cadence == Cadence::fixed) checkpoint.every = dice.among({1, 1, 2, 3});
  checkpoint.keep = dice.between(1, 3);
  if (dice.chance(0.25)) checkpoint.keep_trials = dice.between(1, 3);
  return checkpoint;
}

std::vector<msg::Machine> draw_machines(Dice& dice, const Experiment::Resources& resources) {
  const double locals = dice.among({0.0, 0.0, 0.5, 1.0});
  std::vector<msg::Machine> machines(static_cast<std::size_t>(dice.between(1, 3)));
  for (std::size_t i = 0; i < machines.size(); ++i) {
    msg::Machine& machine = machines[i];
    const bool must_fit = i == 0;
    machine.host = std::to_string(i);
    machine.resources = Resources::of_machine(kWhole * dice.between(must_fit ? 2 : 1, 3));
    if (resources.gpu > 0) machine.resources.add_devices(kGpu, !must_fit && dice.chance(0.5) ? 1 : 2);
    machine.max_trials = dice.among({0, 0, 1});
    machine.local = dice.chance(locals);
  }
  return machines;
}

void draw_goals(Dice dice, Experiment& settings) {
  if (dice.chance(0.5)) settings.objectives = {{"loss", settings.mode}, {"cost", Experiment::Mode::min}};
  if (dice.chance(0.4)) settings.require = {{"cost", dice.among({0.1, 0.6, 1.0})}};
  if (dice.chance(0.3)) settings.where = {"a % 2 == 1 or b == 'x'"};
  if (dice.chance(0.3) && settings.scheduler.type != SchedulerType::pbt)
    settings.repeats = dice.among<std::int64_t>({Experiment::kAutoRepeats, 2, 3});
  if (dice.chance(0.3)) settings.patience.iterations = dice.between(1, 4);
  if (dice.chance(0.2)) settings.patience.trials = dice.between(1, 5);
}

}  // namespace

Scenario::Scenario(std::uint64_t seed) {
  Dice dice(seed);
  const bool brief = dice.chance(0.2);                  // so that slots are stocked
  const std::int64_t scale = dice.chance(0.1) ? 3 : 1;  // so that there are snapshots
  const std::int64_t samples = scale * (brief ? dice.between(10, 40) : dice.between(1, 9));
  const std::int64_t iterations = brief ? dice.between(1, 3) : dice.between(1, 14 * scale);
  trainable = draw_trainable(dice, brief);

  settings.name = "simulated";
  settings.seed = dice.bits() >> 33;
  settings.metric = "loss";
  settings.mode = dice.among({Experiment::Mode::min, Experiment::Mode::max});
  settings.score = dice.among({Experiment::Score::best, Experiment::Score::last});
  draw_algorithms(dice, settings);
  draw_limits(dice, settings, trainable.step, samples, iterations);
  settings.checkpoint = draw_checkpoint(dice, settings.scheduler.pauses());
  settings.resources = {dice.among({1.0, 1.0, 0.5, 2.0}), dice.among({0.0, 0.0, 0.0, 0.4, 1.0, 2.0})};
  settings.worker_timeout = Experiment::Duration(dice.among({3.0, 10.0}));
  machines = draw_machines(dice, settings.resources);

  if (dice.chance(0.3)) {
    extended = settings;
    set_size(*extended, samples + dice.between(0, 3), iterations + dice.between(0, 4));
    if (extended->budget.iterations) *extended->budget.iterations += dice.between(0, 30);
    if (extended->budget.time) *extended->budget.time *= 2;
    retry_failed = dice.chance(0.5);
  }

  frame = dice.spread(1e-4, 0.1);
  disk = dice.spread(1e-4, 0.2);
  transfer = dice.spread(1e-3, 3);
  thought = dice.spread(1e-4, 1);
  const double variety = dice.among({0.15, 0.3, 0.7});
  for (int kind = 0; kind <= static_cast<int>(Fault::damage); ++kind) {
    if (dice.chance(variety)) faults.push_back(static_cast<Fault>(kind));
  }
  fault_count = faults.empty() ? 0 : dice.between(1, 30 * scale);
  fault_chance = dice.spread(0.002, 0.05) / static_cast<double>(scale);
  if (dice.chance(0.4)) frame_trouble = dice.spread(0.003, 0.15);

  if (settings.max_failures > 0 && !settings.checkpoint.keep_trials && dice.chance(0.3)) {
    sick_host = std::to_string(machines.size());
    machines.push_back({.host = sick_host, .resources = machines.front().resources});
  }
  if (!sick_host.empty() && dice.chance(0.5)) {
    fault_count = 0;
    frame_trouble = 0;
  }
  if (dice.chance(0.4)) {
    draw_goals(dice, settings);
    if (extended) draw_goals(dice, *extended);
  }
  if (extended || !sick_host.empty() || settings.checkpoint.keep_trials || !dice.chance(0.5)) return;
  request_count = dice.between(1, 12);
  if (settings.scheduler.type != SchedulerType::asha) settings.scheduler.max_t = iterations;
}

bool Scenario::saves() const {
  return trainable.traits.saves && trainable.traits.has_save && settings.checkpoint.cadence != Cadence::never;
}

std::string Scenario::describe() const {
  return fmt::format(
      "{}# steps of about {:.3g} s; {}; {} workers\n", experiment::to_yaml(settings), trainable.step,
      !saves() ? "no checkpoints" : (trainable.traits.large ? "large checkpoints" : "small checkpoints"),
      machines.size());
}

std::int64_t last_iteration(const Experiment& settings) {
  return static_cast<std::int64_t>(settings.stop.at(0).at_least.value_or(0));
}

}  // namespace ratchet::simulation
