#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <iostream>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ratchet/experiment.hpp>

#include "cli/commands.hpp"
#include "cli/remote.hpp"
#include "cli/remote_projects.hpp"
#include "experiment/cluster/cluster_file.hpp"
#include "json/writer.hpp"
#include "mirror/place.hpp"
#include "os/machine.hpp"
#include "os/scratch.hpp"
#include "providers/head_node.hpp"
#include "providers/ownership.hpp"
#include "providers/provision.hpp"
#include "providers/release_notes.hpp"
#include "providers/stop_all.hpp"
#include "report/names.hpp"
#include "store/lock.hpp"
#include "store/queue_file.hpp"

namespace ratchet::cli {
namespace {

namespace fs = std::filesystem;
using providers::Cluster;
using providers::head_folder_for;

void say(const std::string& text) { std::cerr << report::printable(text) << '\n'; }

providers::Context context_of(const fs::path& file) {
  Cluster cluster = experiment::load_cluster(file);
  fs::path folder = head_folder_for(cluster) / ".cluster";
  return {std::move(cluster), std::move(folder)};
}

/// The top level of a file without a head's VM need name no zone or region.
providers::Context context_at_first_source(providers::Context context) {
  const auto* gcp = std::get_if<providers::GcpOptions>(&context.cluster.provider);
  if (gcp == nullptr || gcp->zone.empty() || gcp->project.empty())
    context.cluster = context.cluster.at_every_source().front();
  return context;
}

/// Makes an `up` or a `down` wait for another of the same cluster.
os::File take_turn(const providers::Context& context) {
  fs::create_directories(context.folder);
  os::File lock(context.folder / "up.lock", O_RDWR | O_CREAT);
  ::flock(lock.descriptor(), LOCK_EX);
  return lock;
}

volatile std::sig_atomic_t caught_signal = 0;

/// Raised by Ctrl-C, so that a VM that is half set up is deleted. A second one ends the process.
const os::Interruption* interruption_by_signals() {
  static os::Interruption interruption;
  struct sigaction action {};
  action.sa_handler = [](int signal) {
    caught_signal = signal;
    interruption.raise();
  };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) ::sigaction(signal, &action, nullptr);
  return &interruption;
}

std::string plan_of(const providers::Context& context) {
  const Cluster& cluster = context.cluster;
  const std::string id = providers::name_digits(0);
  const std::string head = cluster.hosts.head_node.empty()
                               ? "a process on this machine, for " + head_folder_for(cluster).string() + '\n'
                               : providers::HeadNode(context, id).describe();
  const std::string example = providers::instance_name(providers::instance_prefix(cluster.name, 0), id, 0);
  std::string plan =
      "The head:\n" + head + (cluster.mirror.empty() ? "" : "mirror: " + cluster.mirror + '\n');
  for (const Cluster::Type& type : cluster.types) {
    const scaling::WorkerType& terms = type.terms;
    std::string worker =
        providers::make_provider(context)->describe(example, cluster.at({terms.name, terms.zones.front()}));
    if (!worker.ends_with('\n')) worker += '\n';
    plan += fmt::format(
        "\nEach of {} to {} workers{}{}:\n{}", terms.name.empty() ? cluster.min_workers : terms.min_workers,
        std::min(cluster.max_workers, terms.max_workers),
        terms.name.empty() ? "" : " of the type " + terms.name,
        terms.zones.size() > 1 ? fmt::format(", in {}", fmt::join(terms.zones, " or ")) : "", worker);
  }
  return plan;
}

void stop_head_here(const fs::path& head) {
  const store::Folder folder(head);
  const std::optional<store::Owner> owner = store::owner_of(folder);
  if (!owner) return;
  if (!owner->on_this_host)
    throw std::runtime_error("this cluster's head runs on " + owner->host + "; run this command there");
  say("Stopping the head, which saves its running trials first.");
  const auto pid = static_cast<pid_t>(owner->pid);
  if (::kill(pid, SIGTERM) != 0 && errno != ESRCH) os::throw_errno("cannot stop the head");
  for (const Seconds kill_at = os::now() + providers::kLongestGoodbye;; providers::Host().pause(0.02)) {
    const std::optional<store::Owner> now = store::owner_of(folder);
    if (!now || now->pid != owner->pid) return;
    if (os::now() > kill_at) ::kill(pid, SIGKILL);
  }
}

std::vector<store::QueueEntry> joined_queues(const fs::path& earlier, const fs::path& later) {
  std::vector<store::QueueEntry> entries;
  if (store::is_head_folder(earlier)) entries = store::read_queue(earlier);
  for (store::QueueEntry& entry : store::read_queue(later)) {
    std::erase_if(entries, [&entry](const store::QueueEntry& old) { return old.name == entry.name; });
    entries.push_back(std::move(entry));
  }
  return entries;
}

/// An experiment of the same name, from an earlier `down`, is moved aside.
void move_in(const fs::path& copy, const fs::path& head) {
  if (!fs::exists(copy)) return;
  for (const fs::path& from : std::vector<fs::path>(fs::directory_iterator(copy), {})) {
    if (!fs::is_directory(from)) continue;
    const fs::path to = head / from.filename();
    for (int number = 1; fs::exists(to); ++number) {
      const fs::path aside = fmt::format("{}.old-{}", to.string(), number);
      if (fs::exists(aside) || fs::exists(copy / aside.filename())) continue;
      fs::rename(to, aside);
      say("The earlier " + to.string() + " is now " + aside.string());
    }
    fs::rename(from, to);
  }
  if (store::is_head_folder(copy)) store::write_queue(head, joined_queues(head, copy));
  os::remove_quietly(copy);
  ::syncfs(os::File(head, O_RDONLY).descriptor());  // the original is about to be deleted
}

struct Machines {
  std::set<std::string> released;
  std::set<std::string> others;  ///< of other clusters with the same name
};

/// Returns once the provider lists none of this cluster's.
Machines release_workers(const providers::Context& context) {
  constexpr Seconds kPatience = 180;
  constexpr int kMostFailures = 3;
  const std::unique_ptr<providers::Provider> provider = providers::make_provider(context);
  const Seconds give_up_at = os::now() + kPatience;
  const providers::Ownership ownership(context.cluster);
  std::set<std::string> released;
  int failures = 0;
  for (Seconds pause = 0;; pause = std::min(pause + 0.25, 3.0)) {
    std::set<std::string> names;
    std::set<std::string> others;
    for (const Instance& instance : provider->list())
      (ownership.owns(instance.name) ? names : others).insert(instance.name);
    if (names.empty()) {
      providers::note_release(context.cluster);
      return {released, others};
    }
    if (os::now() > give_up_at && pause > 0)
      throw std::runtime_error(fmt::format("still there: {}; run `down` again", fmt::join(names, ", ")));
    if (!std::ranges::includes(released, names))
      say(fmt::format("Releasing {}. If this is cut short, run `down` again.", fmt::join(names, ", ")));
    const auto problems = providers::stop_all(*provider, names);
    if (!problems.empty() && ++failures == kMostFailures)
      throw std::runtime_error("cannot release " + problems.begin()->first + ": " + problems.begin()->second +
                               "; run `down` again");
    released.merge(names);
    providers::Host().pause(pause);
  }
}

}  // namespace

int execute(const UpCommand& command) {
  providers::Context context = context_of(command.file);
  if (!command.mirror.empty()) context.cluster.mirror = command.mirror;
  const Cluster& cluster = context.cluster;
  const fs::path head = head_folder_for(cluster);
  const bool is_path =
      !cluster.mirror.empty() && mirror::Address::parse(cluster.mirror).kind == mirror::Address::Kind::path;
  if (is_path && !cluster.hosts.head_node.empty() && fs::path(cluster.mirror).is_relative())
    throw InputError("the head is on a VM, so --mirror must be a URL or an absolute path there");
  for (const std::string& remark : cluster.remarks) say(remark);
  if (const std::string fault = providers::missing_mount(cluster); !fault.empty()) throw InputError(fault);
  if (command.dry_run) {
    const std::string plan = plan_of(context);
    std::cout << (command.json ? json::object("head", head.native(), "plan", plan) + '\n' : plan);
    return 0;
  }

  const os::File turn = take_turn(context);
  if (const std::optional<fs::path> rival = providers::rival_of(cluster)) {
    throw InputError(
        fmt::format("the cluster of {} is up, and is called {} too; give this one another `name`, or run "
                    "`ratchet down` on that file",
                    rival->string(), cluster.name));
  }
  providers::claim_head_folder(cluster);
  if (store::owner_of(store::Folder(head))) {
    say("Its head is running already, with the settings that it started with.");
  } else if (cluster.hosts.head_node.empty()) {
    std::vector<std::string> words{os::this_executable(), "head", "--dir", head, "--cluster", cluster.file};
    if (!cluster.mirror.empty()) words.push_back("--mirror=" + cluster.mirror);
    providers::start_head({}, words, head);
  } else {
    context.interruption = interruption_by_signals();
    providers::HeadNode node(context, providers::cluster_id(cluster), remote_vm_of(head));
    say("Bringing up the VM " + node.name() +
        "; a new one takes some minutes. It costs money until `ratchet down`.");
    try {
      const providers::RemoteHead remote = node.bring_up(say, [&](const providers::RemoteHead& started) {
        if (!cluster.mirror.empty()) send_projects_again(started, head);
      });
      set_remote_head(head, &remote);
    } catch (const os::Interruption::Raised&) {
      say("Interrupted. No new VM is left.");
      return 128 + caught_signal;
    } catch (const providers::CloudApi::Refused&) {
      if (caught_signal == 0) throw;
      say("Interrupted. No new VM is left.");
      return 128 + caught_signal;
    }
  }
  std::cout << (command.json ? json::object("head", head.native()) : head.string()) << '\n';
  return 0;
}

int execute(const DownCommand& command) {
  const providers::Context context = context_of(command.file);
  const fs::path head = head_folder_for(context.cluster);
  std::optional<os::File> turn;
  if (fs::exists(head)) turn = take_turn(context);
  const bool owns_head = !providers::rival_of(context.cluster);
  if (owns_head) stop_head_here(head);

  // The file may have had a `head_node` when `up` ran.
  std::optional<providers::HeadNode> node;
  if (owns_head && context.cluster.is_cloud())
    node.emplace(context.cluster.hosts.head_node.empty() ? context_at_first_source(context) : context,
                 providers::cluster_id(context.cluster), remote_vm_of(head));
  const std::optional<providers::Vm> vm = node ? node->find() : std::nullopt;
  std::string not_copied;
  if (vm) {
    say("Stopping the head on " + vm->name + ", and copying its experiments into " + head.string());
    try {
      fs::create_directories(context.folder);
      node->evacuate(*vm, context.folder / "copy");
      move_in(context.folder / "copy", head);
    } catch (const std::exception& error) {
      not_copied = error.what();
    }
  }
  if (owns_head && not_copied.empty()) set_remote_head(head, nullptr);
  // Before the workers, so that a failure there cannot lead to a second copy.
  if (vm && not_copied.empty()) node->release(vm->name);

  auto [released, others] = release_workers(context);
  if (!not_copied.empty()) {
    throw std::runtime_error(fmt::format(
        "cannot copy the experiments ({}), so only the workers were released. The VM {} is kept, and costs "
        "money: run `down` again, or delete it yourself to give them up",
        not_copied, vm->name));
  }
  if (owns_head) providers::release_head_folder(context.cluster);
  if (vm) released.insert(vm->name);
  const std::vector<std::string> names(released.begin(), released.end());
  if (command.json) std::cout << json::object("head", head.native(), "released", names) << '\n';
  say("The cluster " + context.cluster.name + " is down, and holds no machine.");
  if (node) {
    for (std::string& name : node->others()) others.insert(std::move(name));
  }
  if (!others.empty())
    say(fmt::format("Left alone, since nothing shows that this file started them: {}",
                    fmt::join(others, ", ")));
  return 0;
}

}  // namespace ratchet::cli
