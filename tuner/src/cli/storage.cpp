// `ratchet backup` and `ratchet prune`.

#include <algorithm>
#include <chrono>
#include <iostream>
#include <set>
#include <thread>

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "control/client.hpp"
#include "head/backup.hpp"
#include "json/writer.hpp"
#include "mirror/lineage_file.hpp"
#include "report/names.hpp"
#include "report/prunable.hpp"
#include "store/lock.hpp"

namespace ratchet::cli {
namespace {

using Sizes = std::map<core::CheckpointName, std::uint64_t>;

std::vector<TrialId> trials_of(const Sizes& checkpoints) {
  std::set<TrialId> trials;
  for (const auto& [name, bytes] : checkpoints) trials.insert(name.trial);
  return {trials.begin(), trials.end()};
}

/// Leaves in `checkpoints` those that the head has let go, once their folders have gone.
void prune(const store::Folder& folder, Sizes& checkpoints) {
  control::steer(folder, {.kind = core::RequestRecord::Kind::prune, .trials = trials_of(checkpoints)});
  control::open_reader(folder).for_each_checkpoint(
      [&](const core::CheckpointRecord& kept) { checkpoints.erase(kept.name); });
  for (const auto& [name, bytes] : checkpoints) {
    while (exists(folder.checkpoint(name)) && store::owner_of(folder))
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

}  // namespace

int execute(const BackupCommand& command) {
  const store::Folder folder(command.dir);
  const mirror::Address address = mirror::Address::parse(command.url);
  if (command.links) {
    mirror::require_restored(folder);
    head::capture(folder, control::open_reader, address.text);
  } else {
    head::back_up(folder, control::open_reader, address, [](const std::string& text) {
      std::cerr << "warning: " << report::printable(text) << '\n';
    });
  }
  if (command.json) {
    std::cout << json::object("url", address.text) << '\n';
  } else {
    std::cout << "The backup is in " << report::printable(address.text) << ". To go on from it, give it as "
              << (address.kind == mirror::Address::Kind::path ? "--dir" : "--mirror, with a new --dir")
              << ".\n";
  }
  return 0;
}

int execute(const PruneCommand& command) {
  const store::Folder folder = control::named_experiment(command.dir);
  Sizes checkpoints;
  {
    store::Reader reader = control::open_reader(folder);
    const std::int64_t keep =
        command.keep_trials.value_or(reader.settings().checkpoint.keep_trials.value_or(1));
    checkpoints = report::prunable_checkpoints(reader, std::max<std::int64_t>(keep, 1));
  }
  if (!command.dry_run && !checkpoints.empty()) prune(folder, checkpoints);

  std::uint64_t bytes = 0;
  for (const auto& [name, size] : checkpoints) bytes += size;
  std::vector<std::int64_t> trials;
  for (const TrialId id : trials_of(checkpoints)) trials.push_back(static_cast<std::int64_t>(id));
  if (command.json) {
    std::cout << json::object("bytes", bytes, "checkpoints", checkpoints.size(), "trials", trials, "dry_run",
                              command.dry_run)
              << '\n';
  } else if (checkpoints.empty()) {
    std::cout << "There is nothing to free.\n";
  } else {
    std::cout << fmt::format(
        "{} {}: {} of {}.\n", command.dry_run ? "This would free" : "Freed", report::short_bytes(bytes),
        report::counted(std::ssize(checkpoints), "checkpoint"), report::counted(std::ssize(trials), "trial"));
  }
  return 0;
}

}  // namespace ratchet::cli
