#include "head/admission.hpp"

#include <utility>

#include "core/adaptation.hpp"
#include "core/revisions.hpp"
#include "core/rules.hpp"
#include "experiment/assignments.hpp"
#include "experiment/document/wording.hpp"
#include "experiment/settings.hpp"
#include "head/lessons.hpp"
#include "head/pins.hpp"
#include "head/revision.hpp"
#include "head/shipped_files.hpp"
#include "head/stored_credentials.hpp"
#include "os/machine.hpp"
#include "providers/cluster.hpp"
#include "store/reader.hpp"

namespace ratchet::head {

using document::ticked;

namespace {

bool has_results(const core::Stored& stored) {
  return stored.experiment.results_recorded > 0 || !stored.checkpoints.empty() ||
         std::ranges::count(stored.trials, core::TrialState::completed, &core::TrialRecord::state) > 0;
}

void outdate_trials(core::Opening& opening) {
  core::Stored& stored = opening.stored;
  for (const core::CheckpointRecord& checkpoint : stored.checkpoints)
    stored.trials.at(static_cast<std::size_t>(checkpoint.name.trial)).outdated = true;
  std::int64_t samples = 0;
  for (core::TrialRecord& trial : stored.trials) {
    trial.outdated = trial.outdated || trial.progress.iteration() > 0 || trial.parent;
    if (trial.is_sample() && (trial.outdated || core::has_ended(trial.state))) ++samples;
  }
  if (samples >= opening.settings.num_samples.value_or(samples + 1)) {
    throw InputError(
        "under `relearn` no old trial can be best, and num_samples leaves room for no new one; raise it "
        "above " +
        std::to_string(samples));
  }
  opening.relearns = true;
}

void adapt(core::Opening& opening, store::Store& store, std::vector<core::Lesson> lessons) {
  const core::HistoryReader read_history = std::bind_front(&store::Store::for_each_result_of, &store);
  core::adapt(opening, read_history, os::unix_time(), std::move(lessons));
  if (opening.settings.command.empty()) return;
  if (!opening.adaptation || !opening.adaptation->reassessment) {
    opening.stored.losses = store.load_losses();
    return;
  }
  for (const core::TrialRecord& trial : opening.stored.trials) {
    read_history(trial.id, [&](Result result) {
      opening.adaptation->reassessment->reassess(result);
      if (result.loss) opening.stored.losses[trial.id].add(result.iteration, *result.loss, result.criteria);
    });
  }
}

/// A folder that cannot be read has none here. Opening it will say what is wrong.
core::Amendments amendments_in(const store::Folder& folder) {
  try {
    return std::filesystem::exists(folder.database()) ? store::Reader(folder).amendments()
                                                      : core::Amendments();
  } catch (const std::runtime_error&) {
    return {};
  }
}

}  // namespace

void settle_revision(core::Opening& opening, const store::Folder& folder, Experiment::OnChange choice) {
  using OnChange = Experiment::OnChange;
  std::optional<core::RevisionRecord>& known = opening.stored.revision;
  opening.code = look_at_code(opening.settings);
  core::Revision now = opening.code.revision;
  if (!known && opening.previous) known = {0, unrecorded_revision(*opening.previous, opening.settings, now)};
  if (!known || !core::is_change(known->parts, now) || !has_results(opening.stored)) {
    if (known && has_results(opening.stored)) core::add_optional_parts(now, known->parts);
    known = {known ? known->number : 0, std::move(now)};
    return;
  }
  const std::string changes = document::one_line(core::changes_between(known->parts, now));
  if (choice == OnChange::refuse || is_done_job(opening)) {
    throw InputError(
        "the results in " + folder.root().string() + " come from other code; it differs in " + changes +
        (is_done_job(opening)
             ? "\nthe job has ended; --fresh runs it from the start, and another `name` beside the old one"
             : "\nchoose: --keep-results ranks old and new results together; --relearn lets the old ones "
               "guide "
               "the search, but never be best; --fresh starts again; `on_change` makes a choice for good\n"
               "if this is another project, give it another `name` or --dir"));
  }
  known = {known->number + 1, std::move(now)};
  if (choice == OnChange::relearn) outdate_trials(opening);
  opening.remark = "the code has changed, in " + changes + "; this is revision " +
                   std::to_string(known->number) +
                   (choice == OnChange::relearn ? ", and the old results only guide the search"
                                                : ", and its results are ranked with the old ones");
}

Given load_given(const experiment::ExperimentFile& file, const std::vector<std::string>& overrides,
                 const std::optional<store::Folder>& folder) {
  const core::Amendments stored = folder && !overrides.empty() ? amendments_in(*folder) : core::Amendments();
  core::Flags flags;
  std::vector<std::string> on_file;
  for (const std::string& flag : overrides) {
    if (experiment::refines_any(flag, stored.assignments) &&
        std::ranges::count(stored.flags.on_file, flag) == 0) {
      flags.on_assignments.push_back(flag);
      continue;
    }
    on_file.push_back(flag);
    if (experiment::is_settable(flag)) flags.on_file.push_back(flag);
  }
  return {file.load(on_file, Experiment::Purpose::run), std::move(flags)};
}

Experiment::Resources resources_in(const store::Folder& folder, const Experiment& settings,
                                   const core::Flags& flags) {
  std::vector<std::string> assignments =
      core::amendments_for(amendments_in(folder), settings, flags).assignments;
  std::erase_if(assignments, [](const std::string& one) { return !one.starts_with("resources"); });
  return experiment::with_assignments(settings, assignments).resources;
}

std::string apply_cluster(Experiment& settings, const providers::Cluster* cluster) {
  Experiment::Resources& resources = settings.resources;
  if (!resources.preset.empty()) {
    const std::string what = "resources.preset is " + ticked(resources.preset);
    if (cluster == nullptr)
      throw InputError(what +
                       ", but presets are in a cluster file, and this head has none; start it with "
                       "--cluster, or give `cpu` and `gpu`");
    auto found = cluster->presets.find(resources.preset);
    if (found == cluster->presets.end() && resources.preset.ends_with("-spot"))
      found = cluster->presets.find(resources.preset.substr(0, resources.preset.rfind('-')));
    if (found == cluster->presets.end()) {
      std::vector<std::string> names;
      for (const auto& [name, size] : cluster->presets) names.push_back(ticked(name));
      throw InputError(what + ", but " + cluster->file.filename().string() +
                       (names.empty() ? " has no `presets`" : " has only " + document::joined(names, "and")));
    }
    resources.cpu = found->second.cpu.value_or(1);
    resources.gpu = found->second.gpu.value_or(0);
    if (found->second.memory) resources.memory = found->second.memory;
  }
  std::vector<std::string> remarks;
  if (cluster != nullptr && !resources.cluster.empty() && resources.cluster != cluster->name)
    remarks.push_back("resources.cluster is " + ticked(resources.cluster) + ", but it runs on " +
                      ticked(cluster->name));
  const auto has_price = [](const providers::Cluster::Type& type) { return type.terms.price > 0; };
  if (settings.budget.cost && (cluster == nullptr || std::ranges::none_of(cluster->types, has_price))) {
    const std::string why =
        "budget.cost counts the `price` of a cluster file's workers, and here none has one";
    if (!settings.num_samples && !settings.budget.time && !settings.budget.iterations &&
        settings.search.type != SearchType::grid)
      throw InputError(why +
                       ", so the experiment would never end; give --cluster and its prices, or num_samples");
    remarks.push_back(why + ", so it limits nothing");
  } else if (settings.budget.cost && !std::ranges::all_of(cluster->types, has_price)) {
    remarks.emplace_back("some worker types have no `price`, so budget.cost takes them to be free");
  }
  if (settings.deadline && cluster != nullptr) {
    Demand steady = core::demand_of(settings);
    steady.spot = false;
    if (cluster->policy().catalogue.capacity(steady) == 0)
      remarks.emplace_back(
          "no steady worker type can hold a trial, so the deadline depends on spot capacity");
  }
  return document::joined(remarks, "and");
}

void require_fit(const Experiment& settings, const providers::Cluster& cluster) {
  const std::string why = cluster.policy().catalogue.misfit(core::demand_of(settings));
  if (why.empty()) return;
  throw InputError("no worker of " + cluster.file.filename().string() + " can hold a trial: " + why +
                   "; change `resources`, or the cluster's workers");
}

std::vector<core::Lesson> first_lessons(const Experiment& settings, const store::Folder& folder, bool fresh) {
  return fresh || !std::filesystem::exists(folder.database()) ? read_new_lessons(settings, {})
                                                              : std::vector<core::Lesson>();
}

core::Opening reopening_of(Experiment settings, store::Store& store) {
  core::Opening opening{.settings = std::move(settings), .stored = store.load()};
  opening.previous = opening.settings;
  core::settle_settings(opening, std::nullopt);
  adapt(opening, store, {});
  if (opening.adaptation) store_settings(opening, store);
  return opening;
}

core::Opening opening_of(Given given, store::Store& store, const store::Folder& folder, bool retry_failed,
                         std::vector<core::Lesson> lessons) {
  core::Opening opening;
  if (const std::optional<std::string> stored = store.settings()) {
    experiment::check_own_parts(*stored, given.settings);
    opening.previous = experiment::from_stored(*stored, folder.settings().string());
  }
  opening.settings = std::move(given.settings);
  opening.stored = store.load();
  core::settle_settings(opening, given.flags);
  if (!opening.settings.seed) opening.settings.seed = os::random_bits() >> 33;
  if (lessons.empty()) lessons = read_new_lessons(opening.settings, opening.stored.lessons);
  if (retry_failed)
    core::add_request(opening.stored.requests, core::RequestRecord::Kind::retry_failed, os::unix_time());
  if (opening.previous) opening.previous->on_change = opening.settings.on_change;
  if (is_done_job(opening) && opening.previous &&
      experiment::to_yaml(*opening.previous) != experiment::to_yaml(opening.settings)) {
    const bool failed = opening.stored.trials.front().state == core::TrialState::failed;
    throw InputError("the job in " + folder.root().string() +
                     " has ended, and its settings have changed since; --fresh runs it from the start" +
                     (failed ? ", and --retry-failed from its checkpoint" : ""));
  }
  using OnChange = Experiment::OnChange;
  adapt(opening, store, std::move(lessons));
  settle_revision(opening, folder,
                  opening.settings.on_change.value_or(retry_failed ? OnChange::keep : OnChange::refuse));
  return opening;
}

bool is_done_job(const core::Opening& opening) {
  const std::deque<core::TrialRecord>& trials = opening.stored.trials;
  if (!opening.settings.is_job() || trials.size() != 1 || opening.settings.num_samples != 1) return false;
  return (trials[0].state == core::TrialState::completed && trials[0].verdict == core::Verdict::stop) ||
         (trials[0].state == core::TrialState::failed &&
          !core::has_open_request(opening.stored.requests, core::RequestRecord::Kind::retry_failed));
}

std::optional<transfer::LocalFolder> prepare(core::Opening& opening, store::Store& store,
                                             const store::Folder& folder, bool ship_files,
                                             const os::Interruption* interruption) {
  try {
    pin_imports(opening.settings, interruption);
  } catch (const os::Interruption::Raised&) {  // it is about to be stopped, before any trial starts
  } catch (const std::runtime_error& error) {
    opening.refusal = error.what();
  }
  opening.job = experiment::job_spec(opening.settings);
  replace_settings(opening, store, folder);
  std::filesystem::remove_all(folder.staging());
  std::filesystem::create_directory(folder.staging());
  if (!ship_files || opening.settings.files.empty()) return std::nullopt;
  return freeze_files(opening.settings, folder);
}

}  // namespace ratchet::head
