#include "core/rules.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/tokens.hpp"
#include "experiment/objective.hpp"

namespace ratchet::core {
namespace {

// Rounded down, so that three trials of 0.3334 fit where three of 0.3333 do; but never to nothing.
Milli to_milli(double amount) {
  constexpr double kSlack = 1e-6;
  constexpr double kMost = 1e15;
  const auto milli = static_cast<Milli>(std::min(amount * kWhole + kSlack, kMost));
  return amount > 0 ? std::max<Milli>(milli, 1) : 0;
}

Stops stops_in(const Experiment& experiment) {
  constexpr double kMostIterations = 1e18;
  Stops stops{.patience = experiment.patience.iterations};
  stops.iteration = experiment.scheduler.max_t.value_or(stops.iteration);
  for (const Experiment::Stop& stop : experiment.stop) {
    if (stop.metric == "training_iteration" && stop.at_least) {
      const auto iteration = static_cast<std::int64_t>(std::min(std::ceil(*stop.at_least), kMostIterations));
      stops.iteration = std::min(stops.iteration, std::max<std::int64_t>(iteration, 1));
    } else if (stop.metric == "time_total_s" && stop.at_least) {
      stops.total_seconds = *stop.at_least;
    } else {
      stops.bounds.push_back(stop);
    }
  }
  return stops;
}

}  // namespace

Demand demand_of(const Experiment& experiment) {
  Resources each =
      Resources::of_trial(to_milli(experiment.resources.cpu), to_milli(experiment.resources.gpu));
  if (experiment.resources.memory) each.add_memory(*experiment.resources.memory);
  return {std::move(each), experiment.nodes, experiment.spot.value_or(!experiment.is_job())};
}

Rules::Rules(Experiment experiment, ExperimentId id, std::optional<Contents> files, std::string job)
    : settings(std::move(experiment)), demand(demand_of(settings)) {
  plan = {.experiment = id,
          .program = {settings.trainable, settings.folder.string(), settings.env, std::move(files),
                      settings.reuse_runners && !settings.resources.memory},
          .objective = experiment::objective_of(settings),
          .stops = stops_in(settings),
          .cadence = settings.checkpoint.cadence,
          .every = settings.checkpoint.every,
          .step_timeout = settings.step_timeout ? settings.step_timeout->count() : kForever,
          .delivers = !settings.exports.empty(),
          .keepable = settings.termination_protect.has_value()};
  plan.program.job = std::move(job);
  plan.program.workdir = settings.workdir;
  plan.rejects_out_of_memory = settings.on_out_of_memory == Experiment::OnTimeout::reject;
  for (const auto& [name, value] : settings.secrets) {
    if (!value.empty()) plan.program.env[name] = value;
  }
  if (settings.command.empty()) return;
  plan.program.argv = {settings.command};
  Script& script = plan.program.script.emplace(Script{settings.command,
                                                      {},
                                                      settings.metrics,
                                                      settings.checkpoint.dir,
                                                      settings.checkpoint.saved,
                                                      settings.checkpoint.keeps_config});
  for (const Parameter& parameter : settings.space.parameters) script.parameters.push_back(parameter.name);
}

std::string Rules::config_of(const TrialRecord& trial) const {
  const auto is_newer = [](const Parameter& parameter) { return parameter.was.has_value(); };
  if (std::ranges::none_of(settings.space.parameters, is_newer)) return trial.config;
  return settings.space.with_earlier_values(Config::from_json(trial.config)).to_json();
}

// Each step is a bijection on 31 bits.
std::uint64_t Rules::seed_of(TrialId trial) const {
  constexpr std::uint64_t kMask = (1U << 31) - 1;
  Tokens keys(settings.seed.value_or(0));
  auto bits = static_cast<std::uint64_t>(trial);
  for (int round = 0; round < 2; ++round) {
    bits = (bits + keys.next()) & kMask;
    bits = (bits * (keys.next() | 1)) & kMask;
    bits ^= bits >> 15;
  }
  return bits;
}

}  // namespace ratchet::core
