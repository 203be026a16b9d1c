#include "head/queue.hpp"

#include <algorithm>
#include <utility>

#include "experiment/document/wording.hpp"
#include "experiment/settings.hpp"
#include "head/admission.hpp"
#include "head/head_process.hpp"
#include "head/stored_credentials.hpp"
#include "os/gpus.hpp"
#include "store/enum_names.hpp"
#include "store/lock.hpp"
#include "store/queue_file.hpp"
#include "store/reader.hpp"

namespace ratchet::head {
namespace {

namespace fs = std::filesystem;
using store::QueueEntry;

std::vector<msg::Machine> machines_for(const RunOptions& options) {
  const std::optional<std::int64_t> count = options.cluster ? options.workers.value_or(0) : options.workers;
  const std::int64_t gpus_each = std::max<std::int64_t>(
      std::ssize(os::visible_gpus()) / std::max<std::int64_t>(count.value_or(1), 1), 1);
  return local_machines(count, Resources::of_trial(kWhole, gpus_each * kWhole));
}

/// Empty if the file is gone, or on another machine.
decltype(Experiment::secrets) secrets_in(const std::string& file) {
  try {
    return Experiment::load(file).secrets;
  } catch (const InputError&) {
    return {};
  }
}

/// Such as those that `--set` gave.
std::vector<std::string> unfiled_secrets(const SubmitRequest& request) {
  std::vector<std::string> names;
  auto filed = request.secrets.empty() ? request.secrets : secrets_in(request.file);
  for (const auto& [name, value] : request.secrets) {
    if (filed[name] != value) names.push_back(name);
  }
  return names;
}

class Queue final : ControlServer::Owner {
 public:
  Queue(const RunOptions& options, Seconds worker_timeout, HeadMirror& mirror, const QueueObserver& observer)
      : options_(options),
        mirror_(mirror),
        observer_(observer),
        root_(store::Folder(options.dir).root()),
        entries_(store::is_head_folder(root_) ? store::migrate_queue(root_) : std::vector<QueueEntry>()),
        process_(options, machines_for(options), worker_timeout, *this, mirror,
                 {{[this](ExperimentId id, const core::Note& note) { observer_(name_of(id), note); },
                   [this] { on_turn(); }},
                  [this](std::string text) { say({}, std::move(text)); },
                  [this](std::string text) { say({}, std::move(text), core::Note::Kind::warning); },
                  [this] { on_stop(); },
                  [] {}}) {}

  int run() {
    process_.listen();
    for (const store::Folder& folder : store::experiments_in(root_)) erase_old_credentials(folder);
    for (QueueEntry& entry : entries_) {
      entry.kept.clear();
      follow_project(entry);
      if (!entry.ended) take_up(entry);
    }
    save();
    process_.admit_workers();
    say({}, "add work with: ratchet submit FILE --head " + root_.string());
    try {
      process_.loop().run();
    } catch (const mirror::TakenOver&) {
      throw;
    } catch (const std::exception& error) {
      for (const auto& [name, live] : live_) {
        if (live->id)
          process_.notifier().tell(Notifier::Event::failed, settings_of(*live->id), live->folder,
                                   error.what());
      }
      process_.notifier().finish();
      for (const auto& [name, live] : live_) {
        if (!fs::exists(live->folder.database()))
          throw std::runtime_error(
              "the folder of " + document::ticked(name) +
              " was deleted while it ran; start the head again, and the other entries go on");
      }
      throw;
    }
    const std::string loose_ends = process_.finish(false);
    process_.notifier().finish();
    if (!loose_ends.empty()) throw std::runtime_error(loose_ends);
    return process_.signal();
  }

 private:
  /// An entry that has not ended.
  struct Live {
    Live(os::Loop& loop, const fs::path& path, const HeadMirror& mirror)
        : folder(path),
          lock(folder),
          store(std::make_unique<store::Store>(folder, mirror.log_for(folder))),
          preparing(loop) {}

    store::Folder folder;
    store::Lock lock;
    std::unique_ptr<store::Store> store;
    core::Opening opening;
    std::optional<transfer::LocalFolder> files;
    std::optional<ExperimentId> id;  ///< from when it is prepared until it is over
    os::Interruption stopped;
    os::TaskThread preparing;  ///< its own, so that a slow git server holds up no other entry
  };

  core::HeadCore& core() { return process_.head().core(); }
  const Experiment& settings_of(ExperimentId id) { return core().experiment(id).rules().settings; }
  void save() const { store::write_queue(root_, entries_); }

  void say(const std::string& name, std::string text,
           core::Note::Kind kind = core::Note::Kind::worker) const {
    observer_(name, {os::unix_time(), kind, {}, {}, std::move(text)});
  }

  std::string name_of(ExperimentId id) const {
    const auto found = std::ranges::find_if(live_, [&](const auto& live) { return live.second->id == id; });
    return found == live_.end() ? opening_name_ : found->first;
  }

  QueueEntry& entry_of(const std::string& name) {
    const auto found = std::ranges::find(entries_, name, &QueueEntry::name);
    if (found == entries_.end())
      throw InputError("the queue has no entry " + document::ticked(name) + "; `ratchet queue` lists them");
    return *found;
  }

  ControlServer::Found find(const std::string& name) override {
    const auto live = live_.find(entry_of(name).name);
    return {name, store::Folder(root_ / name), live == live_.end() ? std::nullopt : live->second->id};
  }

  std::string submit(const SubmitRequest& request) override {
    if (process_.signal() != 0) throw std::runtime_error("it is stopping; submit to the next head");
    Experiment settings = experiment::from_yaml(request.settings, request.file);
    settings.folder = request.folder;
    settings.secrets = request.secrets;
    const std::string name = settings.name;
    if (name.empty() || store::is_reserved_name(name))
      throw InputError("the head needs the name " + document::ticked(name) +
                       " for itself; give another with --set name=...");
    if (live_.contains(name))
      throw InputError(
          document::ticked(name) +
          " is in the queue already; cancel it, or give this one another name with --set name=...");
    std::string remarks = apply_cluster(settings, options_.cluster.get());
    experiment::check_files(settings, !process_.has_remote_workers());

    const store::Folder folder(root_ / name);
    std::vector<core::Lesson> lessons = first_lessons(settings, folder, request.fresh);
    if (request.fresh && mirror_.get() != nullptr && mirror_.get()->backlog().has_any_in(folder.root()))
      throw InputError(document::ticked(name) +
                       " is still being restored from the mirror; --fresh must wait for that");
    if (request.fresh) move_aside(folder);
    store::Store::check(folder);
    auto live = std::make_unique<Live>(process_.loop(), folder.root(), mirror_);
    live->opening = opening_of({std::move(settings), request.flags}, *live->store, folder,
                               request.retry_failed, std::move(lessons));
    const auto is_ended = [&](const QueueEntry& old) {
      return old.name == name && old.ended && old.error.empty();
    };
    if (is_done_job(live->opening) && std::ranges::any_of(entries_, is_ended))
      return "It has ended already, so nothing runs; --fresh starts it again, and --retry-failed goes on "
             "after a failure.\n";
    remarks = experiment::describe(live->opening.settings) + (remarks.empty() ? "" : remarks + ".\n");
    for (const std::string& change : live->opening.changes) remarks += change + ".\n";
    if (!live->opening.remark.empty()) remarks += "Note that " + live->opening.remark + ".\n";
    if (!live->opening.stored.trials.empty())
      remarks += "It has run before, and goes on from there; --fresh starts it again.\n";

    // Committed before the entry is, so that a restarted head finds its settings.
    core::Writes writes;
    writes.experiment = live->opening.stored.experiment;
    writes.experiment.state = core::ExperimentState::running;
    writes.experiment.error.clear();
    writes.experiment.waiting = "its imports and files are being looked up";
    // To submit it again takes back a cancellation that was never carried out.
    for (core::RequestRecord& asked : live->opening.stored.requests) {
      if (asked.kind == core::RequestRecord::Kind::cancel && !asked.done_at) asked.done_at = os::unix_time();
    }
    writes.requests = live->opening.stored.requests;
    if (const auto& revision = live->opening.stored.revision) writes.revisions.push_back(*revision);
    store_settings(live->opening, *live->store);
    live->store->commit(writes);

    std::vector<QueueEntry> entries = entries_;
    std::erase_if(entries, [&](const QueueEntry& old) { return old.name == name; });
    entries.push_back({.name = name,
                       .file = request.file,
                       .folder = request.folder,
                       .submitted_at = os::unix_time(),
                       .unfiled = unfiled_secrets(request)});
    store::write_queue(root_, entries);
    entries_ = std::move(entries);
    secrets_[name] = request.secrets;
    core().release_environments(name);
    if (mirror_.get() != nullptr) mirror_.get()->hurry();
    say(name, "submitted");
    begin(entries_.back(), std::move(live));
    return remarks;
  }

  // It had ended, so a change of its code is one between runs.
  std::string wake(const std::string& name) override {
    QueueEntry& entry = entry_of(name);
    if (!entry.ended || entry.cancelled || !entry.error.empty() || live_.contains(name) ||
        process_.signal() != 0)
      return {};
    std::unique_ptr<Live> live;
    try {
      live = load(entry);
      settle_revision(live->opening, live->folder,
                      live->opening.settings.on_change.value_or(Experiment::OnChange::refuse));
    } catch (const std::exception& error) {
      return std::string("Nothing is trained until it is submitted again, since ") + error.what() + '\n';
    }
    const std::string remark = live->opening.remark;
    entry.ended = false;
    begin(entry, std::move(live));
    save();
    return remark.empty() ? "" : "Note that " + remark + ".\n";
  }

  std::unique_ptr<Live> load(const QueueEntry& entry) {
    if (!fs::exists(root_ / entry.name)) throw std::runtime_error("its folder is gone");
    if (!fs::exists(entry.folder))
      throw std::runtime_error("its project, " + entry.folder +
                               ", is not on this machine; submit it again to go on");
    store::Store::check(store::Folder(root_ / entry.name));
    auto live = std::make_unique<Live>(process_.loop(), root_ / entry.name, mirror_);
    Experiment settings =
        experiment::from_stored(live->store->settings().value_or(""), live->folder.settings().string());
    settings.folder = entry.folder;
    if (const auto given = secrets_.find(entry.name); given != secrets_.end()) {
      settings.secrets = given->second;
    } else if (!settings.secrets.empty()) {
      reread_secrets(entry, settings);
    }
    live->opening = reopening_of(std::move(settings), *live->store);
    return live;
  }

  /// On a head's VM the projects are beside its folder, and a new VM may have another home folder.
  void follow_project(QueueEntry& entry) const {
    const fs::path part = fs::path("projects") / entry.name;
    const fs::path beside = root_.parent_path() / part;
    if (!entry.folder.ends_with(part.native()) || fs::exists(entry.folder) || !fs::exists(beside)) return;
    entry.folder = beside;
    entry.file = beside / fs::path(entry.file).filename();
  }

  /// An entry that goes on erases its own when it is taken up, which is too late only for a mirror.
  void erase_old_credentials(const store::Folder& folder) const {
    const auto goes_on = [&](const QueueEntry& entry) {
      return !entry.ended && root_ / entry.name == folder.root();
    };
    try {
      if (mirror_.get() != nullptr || std::ranges::none_of(entries_, goes_on))
        remove_stored_credentials(folder);
    } catch (const std::runtime_error&) {  // A damaged folder must not keep the others from running.
      return;
    }
  }

  /// For an entry of an earlier head.
  void take_up(QueueEntry& entry) {
    try {
      std::unique_ptr<Live> live = load(entry);
      settle_revision(live->opening, live->folder, Experiment::OnChange::keep);
      // At once: its workers are about to call, and would be told to drop attempts that no experiment knows.
      if (!live->opening.stored.attempts.empty()) return open_now(entry, std::move(live));
      begin(entry, std::move(live));
    } catch (const std::exception& error) {
      entry.ended = true;
      entry.error = error.what();
      say(entry.name, "cannot go on: " + entry.error, core::Note::Kind::failure);
      tell_of_failure(entry);
    }
  }

  void tell_of_failure(const QueueEntry& entry) {
    const store::Folder folder(root_ / entry.name);
    try {
      Experiment settings = store::Reader(folder).settings();
      settings.folder = fs::exists(entry.folder) ? entry.folder : "";
      process_.notifier().tell(Notifier::Event::failed, settings, folder, entry.error);
    } catch (const std::runtime_error&) {  // Nothing says whom to tell.
      return;
    }
  }

  void reread_secrets(const QueueEntry& entry, Experiment& settings) const {
    const auto filed = secrets_in(entry.file);
    std::vector<std::string> missing;
    for (auto& [name, value] : settings.secrets) {
      if (filed.contains(name) && std::ranges::count(entry.unfiled, name) == 0) {
        value = filed.at(name);
      } else {
        missing.push_back(name);
      }
    }
    if (missing.empty()) return;
    say(entry.name,
        "its secrets were not stored, and no file has " + document::joined(missing, "and") +
            ", so trials get the values of their workers; cancel it and submit it again to give them",
        core::Note::Kind::warning);
  }

  static void get_ready(Live& live, bool ship_files) {
    try {
      live.files = prepare(live.opening, *live.store, live.folder, ship_files, &live.stopped);
    } catch (const std::exception& error) {
      live.opening.refusal = error.what();
    }
  }

  void begin(const QueueEntry& entry, std::unique_ptr<Live> made) {
    Live& live = *(live_[entry.name] = std::move(made));
    live.preparing.run([&live, ship = process_.has_remote_workers()] { get_ready(live, ship); },
                       [this, name = entry.name] { open(entry_of(name)); });
  }

  void open_now(QueueEntry& entry, std::unique_ptr<Live> made) {
    get_ready(*(live_[entry.name] = std::move(made)), process_.has_remote_workers());
    open(entry);
  }

  void open(QueueEntry& entry) {
    Live& live = *live_.at(entry.name);
    opening_name_ = entry.name;
    // It may have been cancelled while it was being prepared, when no core could take the request.
    std::vector<core::RequestRecord>& requests = live.opening.stored.requests;
    if (entry.cancelled && !core::has_open_request(requests, core::RequestRecord::Kind::cancel))
      core::add_request(requests, core::RequestRecord::Kind::cancel, os::unix_time());
    live.id = process_.head()
                  .open(live.folder, std::move(live.store), std::move(live.opening), std::move(live.files))
                  .id();
    process_.notifier().watch(*live.id, live.folder);
    if (process_.signal() != 0) core().interrupt(*live.id);
  }

  void cancel(const std::string& name) override {
    const std::optional<ExperimentId> id = find(name).id;
    QueueEntry& entry = entry_of(name);
    if (!entry.ended && !(id && core().experiment(*id).is_over())) {
      entry.cancelled = true;
      save();
    }
    core().release_environments(name);
    if (const auto live = live_.find(name); live != live_.end()) live->second->stopped.raise();
  }

  void on_stop() {
    for (const auto& [name, live] : live_) {
      live->stopped.raise();
      if (live->id) core().interrupt(*live->id);
    }
  }

  void on_turn() {
    for (const auto& [name, live] : live_) {
      if (live->id && core().experiment(*live->id).is_over()) close(name, *live);
    }
    record_kept();
    if (process_.signal() != 0 && live_.empty()) process_.loop().stop();
  }

  void close(const std::string& name, Live& live) {
    const ExperimentId id = std::exchange(live.id, std::nullopt).value_or(ExperimentId{});
    const core::ExperimentRecord record = core().experiment(id).record();
    process_.notifier().unwatch(id);
    process_.notifier().tell_of_end(record, settings_of(id), live.folder);
    process_.head().close(id, [this, name, record] {
      live_.erase(name);
      QueueEntry& entry = entry_of(name);
      const bool interrupted = record.state == core::ExperimentState::interrupted;
      entry.cancelled = entry.cancelled && interrupted;
      entry.ended = entry.cancelled || !interrupted;
      save();
      if (mirror_.get() != nullptr) mirror_.get()->hurry();
      say(name,
          std::string(store::name_of(record.state)) + (record.error.empty() ? "" : ": " + record.error));
    });
  }

  void record_kept() {
    std::map<std::string, std::vector<std::int64_t>> kept;
    for (const auto& [attempt, environment] : core().kept_environments())
      kept[environment.terms.experiment].push_back(environment.terms.trial);
    if (kept == kept_) return;
    kept_ = kept;
    for (QueueEntry& entry : entries_) {
      std::ranges::sort(entry.kept = kept[entry.name]);
      if (entry.cancelled) core().release_environments(entry.name);
    }
    save();
  }

  const RunOptions& options_;
  HeadMirror& mirror_;
  const QueueObserver& observer_;
  fs::path root_;
  std::vector<QueueEntry> entries_;
  std::map<std::string, std::vector<std::int64_t>> kept_;
  std::map<std::string, decltype(Experiment::secrets)> secrets_;  ///< of what was submitted to this head
  std::string opening_name_;  ///< of the experiment that was opened last, which speaks before it has an id
  HeadProcess process_;
  std::map<std::string, std::unique_ptr<Live>> live_;
};

}  // namespace

int run_queue(const RunOptions& options, Seconds worker_timeout, const QueueObserver& observer) {
  const store::Folder folder(options.dir);
  if (fs::exists(folder.database()))
    throw InputError(folder.root().string() +
                     " is an experiment's folder; give the head one of its own with --dir");
  if (store::is_head_folder(folder.root()))
    store::read_queue(folder.root());  // a newer one is refused untouched
  std::optional<store::Lock> lock;
  HeadMirror mirror(options, ".cluster", true);
  if (mirror.get() != nullptr) mirror.get()->inspect({});
  lock.emplace(folder);
  mirror.open([&](std::string text) {
    observer({}, {os::unix_time(), core::Note::Kind::worker, {}, {}, std::move(text)});
  });
  return Queue(options, worker_timeout, mirror, observer).run();
}

}  // namespace ratchet::head
