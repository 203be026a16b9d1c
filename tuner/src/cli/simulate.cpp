#include <cmath>
#include <iostream>

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "core/rules.hpp"
#include "experiment/cluster/cluster_file.hpp"
#include "experiment/duration.hpp"
#include "experiment/settings.hpp"
#include "head/admission.hpp"
#include "head/lessons.hpp"
#include "head/run.hpp"
#include "json/writer.hpp"
#include "os/loop.hpp"
#include "os/machine.hpp"
#include "report/names.hpp"
#include "simulate/nearest.hpp"
#include "simulate/replay.hpp"
#include "store/lock.hpp"
#include "store/store.hpp"

namespace ratchet::cli {
namespace {

constexpr Seconds kHour = 3600;

void refuse_if_taken(const store::Folder& folder) {
  store::Store::check(folder);
  if (!std::filesystem::exists(folder.database())) return;
  throw InputError(report::printable(folder.root().string()) +
                   " holds an experiment already; choose another --dir, or move it aside with --fresh");
}

void record(const store::Folder& folder, const Experiment& settings, const simulate::Database& database) {
  refuse_if_taken(folder);
  const store::Lock lock(folder);
  core::Writes writes = database.everything();
  writes.checkpoints.clear();  // they have no files
  store::Store store(folder);
  store.set_settings(experiment::to_yaml(settings));
  store.commit(writes);
}

void present_bill(const SimulateCommand& command, const simulate::Replayed& replayed,
                  const store::Folder& folder) {
  const Seconds elapsed = replayed.database.experiment.elapsed;
  const double hours = replayed.worker_seconds / kHour;
  std::optional<double> cost;
  if (command.price) cost = hours * *command.price;
  if (!command.cluster.empty()) cost = replayed.database.experiment.money;
  json::Writer out;
  out.begin_object();
  members(out, "seconds", elapsed, "worker_hours", hours, "preemptions", replayed.preemptions, "cost", cost);
  if (!command.cluster.empty()) {
    out.key("outages").begin_object();
    for (const auto& [zone, outages] : replayed.outages) {
      objects_member(out, zone, outages, [&](const simulate::SpotMarket::Outage& outage) {
        members(out, "from", outage.from, "to",
                outage.to < kForever ? std::optional(outage.to) : std::nullopt);
      });
    }
    out.end_object();
  }
  out.end_object();
  store::write_file(folder.root() / "simulation.json", out.take() + '\n');
  std::cerr << fmt::format("It would take {} and {:.4g} worker hours, with {} preemption{}{}.\n",
                           experiment::format_duration(Experiment::Duration(std::round(elapsed))), hours,
                           replayed.preemptions, replayed.preemptions == 1 ? "" : "s",
                           cost ? fmt::format(", and cost {:.2f}", *cost) : "");
}

/// Also gives the settings their preset's resources.
std::optional<simulate::Cloud::Terms> cloud_of(const SimulateCommand& command, Experiment& settings) {
  if (command.cluster.empty()) {
    if (settings.budget.cost)
      throw InputError(
          "budget.cost needs the prices of a cluster file; give --cluster, or --set budget.cost=");
    return std::nullopt;
  }
  if (command.spot_availability > 1)
    throw InputError("--spot-availability is a share of the time, from 0 to 1");
  if (command.outage < 1) throw InputError("--outage must be at least 1s");
  const providers::Cluster cluster = experiment::load_cluster(command.cluster);
  if (const std::string remark = head::apply_cluster(settings, &cluster); !remark.empty())
    std::cerr << "warning: " << report::printable(remark) << '\n';
  head::require_fit(settings, cluster);
  settings.priority = Experiment::Priority::normal;  // No worker would be started for it.
  return simulate::Cloud::Terms{
      cluster.policy(),          core::demand_of(settings).each,
      command.spot_availability, command.outage,
      command.preemption_rate,   command.notice_time,
      command.restart_delay,     settings.deadline ? settings.deadline->count() : kForever};
}

}  // namespace

int execute(const SimulateCommand& command) {
  if (command.step_time <= 0) throw InputError("--step-time must be above 0");
  Experiment settings = Experiment::load(command.file, command.overrides, Experiment::Purpose::simulate);
  const std::vector<simulate::Curve> curves =
      simulate::read_curves(command.curves, settings, command.recorded_times);
  for (const std::string& remark : simulate::strange_choices(settings.space, curves))
    std::cerr << "warning: " << report::printable(remark) << '\n';
  std::vector<core::Lesson> lessons = head::read_new_lessons(settings, {});
  settings = simulate::fitted_to(curves, std::move(settings));
  const std::optional<simulate::Cloud::Terms> cloud = cloud_of(command, settings);
  if (!settings.seed) settings.seed = os::random_bits() >> 33;
  const store::Folder folder(command.dir.empty() ? std::filesystem::path("ratchet-results") / settings.name
                                                 : command.dir);
  if (!command.fresh) refuse_if_taken(folder);

  std::cerr << experiment::describe(settings);
  const simulate::Fleet fleet{command.workers,
                              command.step_time,
                              command.checkpoint_cost,
                              command.preemption_rate,
                              command.notice_time,
                              command.restart_delay,
                              cloud};
  const simulate::Replayed replayed =
      simulate::replay(settings, curves, fleet, os::unix_time(), std::move(lessons));
  if (const auto aside = command.fresh ? head::move_aside(folder) : std::nullopt)
    std::cerr << "The old folder is now " << report::printable(aside->string()) << '\n';
  record(folder, settings, replayed.database);

  for (const core::Note& note : replayed.database.notes) {
    if (note.kind == core::Note::Kind::warning || note.kind == core::Note::Kind::failure)
      std::cerr << "warning: " << report::printable(note.text) << '\n';
    if (note.kind == core::Note::Kind::worker && note.worker.empty())
      std::cerr << report::printable(note.text) << '\n';
  }
  if (replayed.reused_curves)
    std::cerr << "warning: there were more trials than the " << curves.size()
              << " curves, so some were reused\n";
  if (replayed.short_curves > 0)
    std::cerr << "warning: trials that ended early because their curves do: " << replayed.short_curves
              << '\n';
  present_bill(command, replayed, folder);
  const core::ExperimentRecord& outcome = replayed.database.experiment;
  if (!outcome.error.empty()) std::cerr << "ratchet: " << report::printable(outcome.error) << '\n';
  execute(StatusCommand{folder.root(), command.json});
  return outcome.state == core::ExperimentState::failed ? 1 : 0;
}

}  // namespace ratchet::cli
