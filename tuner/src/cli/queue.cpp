#include "report/queue.hpp"

#include <algorithm>
#include <chrono>
#include <iostream>
#include <thread>

#include "cli/commands.hpp"
#include "control/client.hpp"
#include "experiment/settings.hpp"
#include "head/admission.hpp"
#include "json/writer.hpp"
#include "report/names.hpp"
#include "store/lock.hpp"

namespace ratchet::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::milliseconds kPollInterval{50};
constexpr Seconds kAnswerLimit = 120;
/// A script may submit right after it has started the head.
constexpr Seconds kStartLimit = 3;

bool has_head(const fs::path& folder) { return store::owner_of(store::Folder(folder)).has_value(); }

/// It asks only once that a head is there, so that nothing is done twice.
head::Reply ask(const fs::path& folder, const head::Request& request, const std::string& advice) {
  control::Client client{store::Folder(folder)};
  for (const Seconds began_at = os::now(); !client.ask(head::PresenceRequest{}, kAnswerLimit);
       std::this_thread::sleep_for(kPollInterval)) {
    if (os::now() > began_at + (has_head(folder) ? kAnswerLimit : kStartLimit))
      throw std::runtime_error("no head is running in " + folder.string() + advice);
  }
  if (std::optional<head::Reply> reply = client.ask(request, kAnswerLimit)) return std::move(*reply);
  throw std::runtime_error("the head went away (" + client.problem() +
                           "); `ratchet queue` shows what it had done");
}

std::string how_to_start(const fs::path& head) {
  return head.parent_path().filename() == "ratchet-heads"
             ? "; start one with `ratchet up`"
             : "; start one with `ratchet head --dir " + head.string() + "`";
}

/// It outlasts the head, since the next one goes on with the entry.
store::QueueEntry await_end(const fs::path& head, const std::string& name, bool released) {
  for (bool warned = false;; std::this_thread::sleep_for(kPollInterval)) {
    const std::vector<store::QueueEntry> entries = store::read_queue(head);
    const auto entry = std::ranges::find(entries, name, &store::QueueEntry::name);
    if (entry == entries.end()) throw std::runtime_error("the queue no longer has " + name);
    if (entry->ended && (!released || entry->kept.empty())) return *entry;
    if (has_head(head)) continue;
    if (released) return *entry;
    if (!std::exchange(warned, true)) std::cerr << "The head has stopped; waiting for the next one.\n";
  }
}

// Each of these returns false if the experiment had ended already.

bool cancel_by_head(const fs::path& head, const std::string& name, bool lasting) {
  ask(head, head::CancelRequest{name}, lasting ? how_to_start(head) : "");
  while (!lasting && has_head(head)) std::this_thread::sleep_for(kPollInterval);
  return !lasting || await_end(head, name, true).cancelled;
}

bool cancel_in_folder(const store::Folder& folder) {
  if (store::Reader(folder).experiment().state != core::ExperimentState::interrupted) return false;
  control::steer(folder, {.kind = core::RequestRecord::Kind::cancel});
  return true;
}

bool cancel_in_queue(const fs::path& head, const std::string& name) {
  std::vector<store::QueueEntry> entries = store::read_queue(head);
  if (std::ranges::count(entries, name, &store::QueueEntry::name) == 0)
    throw InputError("the queue has no entry `" + report::printable(name) + "`; `ratchet queue` lists them");
  const store::Lock lock(store::Folder(head), store::Lock::Term::brief);
  entries = store::read_queue(head);
  store::QueueEntry& entry = *std::ranges::find(entries, name, &store::QueueEntry::name);
  if (entry.cancelled || !entry.error.empty() || !cancel_in_folder(store::Folder(head / name)))
    return entry.cancelled;
  entry.ended = entry.cancelled = true;
  store::write_queue(head, entries);
  return true;
}

}  // namespace

int execute(const SubmitCommand& command) {
  const experiment::ExperimentFile file(command.file);
  const store::Folder entry_folder(command.head / file.name(command.overrides));
  const auto [settings, flags] =
      head::load_given(file, command.overrides, command.fresh ? std::nullopt : std::optional(entry_folder));
  const head::SubmitRequest request{experiment::to_yaml(settings),
                                    settings.secrets,
                                    absolute(command.file),
                                    settings.folder,
                                    command.fresh,
                                    command.retry_failed,
                                    flags};
  std::cerr << ask(command.head, request, how_to_start(command.head)).remarks;
  const fs::path& dir = entry_folder.root();
  if (!command.json) std::cout << report::printable(dir.string()) << std::endl;
  if (!command.wait) {
    if (command.json) std::cout << json::object("name", settings.name, "folder", dir.native()) << '\n';
    return 0;
  }
  const store::QueueEntry entry = await_end(command.head, settings.name, false);
  if (!entry.error.empty()) throw std::runtime_error(entry.error);
  execute(StatusCommand{dir, command.json});
  return report::exit_status_of(command.head, entry, control::open_reader);
}

int execute(const QueueCommand& command) {
  (command.json ? report::queue_json : report::queue_text)(command.head, control::open_reader, std::cout);
  return 0;
}

int execute(const DrainCommand& command) {
  ask(store::head_of(store::Folder(command.dir)).root(), head::DrainRequest{command.worker}, "");
  std::cout << (command.json ? json::object("worker", command.worker, "state", "draining")
                             : report::printable(command.worker) + " hands its trials back, and gets no more")
            << '\n';
  return 0;
}

int execute(const CancelCommand& command) {
  fs::path head = command.head;
  std::string name = command.name;
  if (store::is_head_folder(head)) {
    if (name.empty())
      throw InputError("name the entry to cancel; `ratchet queue " + head.string() + "` lists them");
  } else {
    const store::Folder folder(head);
    name = control::open_reader(folder).settings().name;
    if (!command.name.empty() && command.name != name)
      throw InputError(head.string() + " holds " + name + ", not " + command.name);
    if (const fs::path above = weakly_canonical(folder.root()).parent_path(); store::is_head_folder(above)) {
      head = above;
      name = control::entry_name(folder);
    }
  }
  const bool lasting = store::is_head_folder(head);
  const bool cancelled = has_head(head) ? cancel_by_head(head, name, lasting)
                         : lasting      ? cancel_in_queue(head, name)
                                        : cancel_in_folder(store::Folder(head));
  if (command.json) {
    std::cout << json::object("name", name, "cancelled", cancelled) << '\n';
  } else {
    std::cout << report::printable(name)
              << (cancelled ? " is cancelled\n" : " had ended already, and holds nothing now\n");
  }
  return 0;
}

}  // namespace ratchet::cli
