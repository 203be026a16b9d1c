#include "head/run.hpp"

#include <utility>

#include <fmt/format.h>

#include "experiment/settings.hpp"
#include "head/admission.hpp"
#include "head/head_process.hpp"
#include "mirror/lineage_file.hpp"
#include "report/names.hpp"
#include "store/lock.hpp"

namespace ratchet::head {
namespace {

namespace fs = std::filesystem;

constexpr Seconds kProgressInterval = 0.25;

std::vector<msg::Machine> checked_machines(Experiment experiment, const RunOptions& options) {
  if (!options.fresh)
    experiment.resources = resources_in(store::Folder(options.dir), experiment, options.flags);
  const Demand demand = core::demand_of(experiment);
  std::vector<msg::Machine> machines =
      local_machines(options.cluster ? options.workers.value_or(0) : options.workers, demand.each);
  std::vector<const msg::Machine*> all;
  for (const msg::Machine& machine : machines) all.push_back(&machine);
  const bool runs_here = !machines.empty() && core::suits(demand, machines.front());

  const std::optional<std::string> problem = options.listen ? std::nullopt : core::misfit(demand, all);
  if (problem && options.cluster) require_fit(experiment, *options.cluster);
  if (problem && !options.cluster && !all.empty()) throw InputError("each trial " + *problem);
  experiment::check_files(experiment, runs_here);
  return machines;
}

/// Refuses the copy of a mirrored experiment if the folder that is restored from it would be refused.
void require_resumable(const Experiment& settings, const RunOptions& options, const store::Folder& copy) {
  store::Store store(copy);
  const std::string name = experiment::from_stored(store.settings().value_or(""), options.mirror).name;
  if (name != settings.name) {
    throw InputError(
        fmt::format("the mirror {} is that of the experiment `{}`, and this is `{}`; give each its own place",
                    options.mirror, name, settings.name));
  }
  Experiment without_sources = settings;
  without_sources.learn_from.clear();
  try {
    opening_of({std::move(without_sources), options.flags}, store, copy, options.retry_failed, {});
  } catch (const InputError& error) {
    throw InputError(report::replaced(error.what(), copy.root().native(), options.mirror));
  }
}

/// Takes the lock if it restores the folder.
void consult_mirror(HeadMirror& mirror, const Experiment& settings, const RunOptions& options,
                    std::optional<store::Lock>& lock, const std::function<void(std::string)>& say) {
  const store::Folder folder(options.dir);
  if (mirror.get() == nullptr) return;
  if (options.fresh)
    return mirror.get()->require_empty("--fresh needs a new one, so that the old experiment keeps its copy");
  if (mirror::restoring_from(folder).empty()) store::Store::check(folder);
  bool has_experiment = false;
  mirror.get()->inspect([&](const store::Folder& copy) {
    require_resumable(settings, options, copy);
    has_experiment = true;
  });
  if (!has_experiment) return;
  lock.emplace(folder);
  mirror.open(say);
}

/// Does `work`, and has `notify` tell of its failure. That is no takeover, since the experiment then goes on,
/// and no bad input, which its user is there to see.
void telling_failure(const Experiment& settings, const store::Folder& folder,
                     const std::function<void(std::string)>& warn, const std::function<void()>& work) {
  try {
    work();
  } catch (const mirror::TakenOver&) {
    throw;
  } catch (const InputError&) {
    throw;
  } catch (const std::exception& error) {
    Notifier notifier(warn);
    notifier.tell(Notifier::Event::failed, settings, folder, error.what());
    notifier.finish();
    throw;
  }
}

/// What commands find in a head that has one experiment.
struct SoleOwner final : ControlServer::Owner {
  SoleOwner(const store::Folder& its_folder, std::string its_name)
      : folder(its_folder), name(std::move(its_name)) {}

  ControlServer::Found find(const std::string& /*name*/) override { return {name, folder, id}; }
  std::string submit(const SubmitRequest& /*request*/) override {
    throw InputError("this head runs one experiment; `ratchet head` starts one with a queue");
  }
  std::string wake(const std::string& /*name*/) override { return {}; }
  void cancel(const std::string& /*name*/) override { cancelled = true; }

  const store::Folder& folder;
  std::string name;
  ExperimentId id{};
  bool cancelled = false;
};

}  // namespace

std::optional<fs::path> move_aside(const store::Folder& folder) {
  if (!fs::exists(folder.database())) return std::nullopt;
  const store::Lock lock(folder);
  const fs::path root = fs::canonical(folder.root());
  for (int number = 1;; ++number) {
    const fs::path aside = fmt::format("{}.old-{}", root.string(), number);
    if (fs::exists(fs::symlink_status(aside))) continue;
    fs::rename(root, aside);
    // A link must still lead to a folder, so that the new experiment is on the disk that the user chose.
    if (fs::is_symlink(folder.root())) fs::create_directory(root, aside);
    return aside;
  }
}

RunOutcome run(Experiment experiment, const RunOptions& options, const RunObserver& observer) {
  const auto say = [&](std::string text) {
    observer.on_note({os::unix_time(), core::Note::Kind::worker, {}, {}, std::move(text)});
  };
  const auto warn = [&](std::string text) {
    observer.on_note({os::unix_time(), core::Note::Kind::warning, {}, {}, std::move(text)});
  };
  const std::string remark = apply_cluster(experiment, options.cluster.get());
  std::vector<msg::Machine> machines = checked_machines(experiment, options);
  const store::Folder folder(options.dir);
  std::optional<store::Lock> lock;
  HeadMirror mirror(options, "cluster", false);
  telling_failure(experiment, folder, warn, [&] { consult_mirror(mirror, experiment, options, lock, say); });
  if (lock)
    machines = checked_machines(experiment, options);  // `ratchet set` may have changed its resources.
  std::vector<core::Lesson> lessons = first_lessons(experiment, folder, options.fresh);
  const std::optional<fs::path> aside = options.fresh ? move_aside(folder) : std::nullopt;
  store::Store::check(folder);
  if (fs::exists(folder.root() / "simulation.json"))
    throw InputError(folder.root().string() +
                     " holds a simulation, whose results are not real; use --fresh, or another --dir");
  if (!lock) {
    lock.emplace(folder);
    telling_failure(experiment, folder, warn, [&] { mirror.open(say); });
  }

  SoleOwner owner(folder, experiment.name);
  std::optional<HeadProcess> made;
  const auto running = [&]() -> const core::ExperimentView& {
    return made->head().core().experiment(owner.id);
  };
  const auto on_turn = [&] {
    core::HeadCore& core = made->head().core();
    if (owner.cancelled || (made->signal() != 0 && running().is_over()))
      core.release_environments(owner.name);
    if (running().is_over() && core.kept_environments().empty()) made->loop().stop();
  };
  const auto on_note = [&](ExperimentId /*experiment*/, const core::Note& note) { observer.on_note(note); };
  // Its workers start up while the store opens.
  HeadProcess& process = made.emplace(options, machines, experiment.worker_timeout.count(), owner, mirror,
                                      HeadProcess::Events{{on_note, on_turn},
                                                          say,
                                                          warn,
                                                          [&] { made->head().core().interrupt(owner.id); },
                                                          observer.on_abort});

  auto store = std::make_unique<store::Store>(folder, mirror.log_for(folder));
  core::Opening opening = opening_of({std::move(experiment), options.flags}, *store, folder,
                                     options.retry_failed, std::move(lessons));
  // A head that was killed may have acknowledged this, and then it is carried out now.
  owner.cancelled = core::has_open_request(opening.stored.requests, core::RequestRecord::Kind::cancel);
  process.listen();
  std::optional<transfer::LocalFolder> files = prepare(opening, *store, folder, process.has_remote_workers());
  observer.on_start(opening.settings, !opening.stored.trials.empty());
  if (aside) say("the old folder is now " + aside->string());
  if (!remark.empty()) say(remark);
  const core::ExperimentState state_before = opening.stored.experiment.state;
  owner.id = process.head().open(folder, std::move(store), std::move(opening), std::move(files)).id();
  process.notifier().watch(owner.id, folder);
  process.admit_workers();

  os::Timer progress(process.loop(), [&] {
    observer.on_progress(running());
    if (!running().is_over()) progress.set_in(kProgressInterval);
  });
  progress.set_in(kProgressInterval);
  observer.on_progress(running());

  // The file says that an end has not been told yet, which the next run then does.
  const fs::path untold = folder.root() / ".untold";
  std::string loose_ends;
  telling_failure(Experiment(running().rules().settings), folder, warn, [&] {
    process.loop().run();
    const core::ExperimentState state = running().record().state;
    if (!running().rules().settings.notify.command.empty() &&
        (running().has_worked() || state != state_before))
      store::write_file(untold, "");
    loose_ends = process.finish(state != core::ExperimentState::interrupted || owner.cancelled);
  });
  const core::ExperimentRecord& record = running().record();
  if (!loose_ends.empty()) {
    process.notifier().tell(Notifier::Event::failed, running().rules().settings, folder, loose_ends);
  } else if (fs::exists(untold)) {
    process.notifier().tell_of_end(record, running().rules().settings, folder);
  }
  process.notifier().finish();
  if (loose_ends.empty()) fs::remove(untold);
  observer.on_progress(running());
  return {record.state,     record.error,
          process.signal(), running().totals().in_state(core::TrialState::failed),
          loose_ends,       running().has_worked()};
}

}  // namespace ratchet::head
