#include <cmath>
#include <iostream>

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "experiment/duration.hpp"
#include "experiment/settings.hpp"
#include "head/lessons.hpp"
#include "head/run.hpp"
#include "json/writer.hpp"
#include "os/loop.hpp"
#include "os/machine.hpp"
#include "report/names.hpp"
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
  const double cost = hours * command.price.value_or(0);
  store::write_file(
      folder.root() / "simulation.json",
      json::object("seconds", elapsed, "worker_hours", hours, "preemptions", replayed.preemptions, "cost",
                   command.price ? std::optional(cost) : std::nullopt) +
          '\n');
  std::cerr << fmt::format("It would take {} and {:.4g} worker hours, with {} preemption{}{}.\n",
                           experiment::format_duration(Experiment::Duration(std::round(elapsed))), hours,
                           replayed.preemptions, replayed.preemptions == 1 ? "" : "s",
                           command.price ? fmt::format(", and cost {:.2f}", cost) : "");
}

}  // namespace

int execute(const SimulateCommand& command) {
  if (command.step_time <= 0) throw InputError("--step-time must be above 0");
  Experiment settings = Experiment::load(command.file, command.overrides, Experiment::Purpose::simulate);
  const std::vector<simulate::Curve> curves =
      simulate::read_curves(command.curves, settings, command.recorded_times);
  std::vector<core::Lesson> lessons = head::read_new_lessons(settings, {});
  settings = simulate::fitted_to(curves, std::move(settings));
  if (!settings.seed) settings.seed = os::random_bits() >> 33;
  const store::Folder folder(command.dir.empty() ? std::filesystem::path("ratchet-results") / settings.name
                                                 : command.dir);
  if (!command.fresh) refuse_if_taken(folder);

  std::cerr << experiment::describe(settings);
  const simulate::Fleet fleet{command.workers,         command.step_time,   command.checkpoint_cost,
                              command.preemption_rate, command.notice_time, command.restart_delay};
  const simulate::Replayed replayed =
      simulate::replay(settings, curves, fleet, os::unix_time(), std::move(lessons));
  if (const auto aside = command.fresh ? head::move_aside(folder) : std::nullopt)
    std::cerr << "The old folder is now " << report::printable(aside->string()) << '\n';
  record(folder, settings, replayed.database);

  for (const core::Note& note : replayed.database.notes) {
    if (note.kind == core::Note::Kind::warning || note.kind == core::Note::Kind::failure)
      std::cerr << "warning: " << report::printable(note.text) << '\n';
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
