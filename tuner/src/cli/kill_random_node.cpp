#include <algorithm>
#include <chrono>
#include <iostream>
#include <stdexcept>
#include <thread>

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "control/client.hpp"
#include "json/writer.hpp"
#include "os/machine.hpp"
#include "report/names.hpp"
#include "store/queue_file.hpp"

namespace ratchet::cli {
namespace {

constexpr std::chrono::milliseconds kPollInterval{10};
/// Even with no time to wait, a live head gets this long to answer.
constexpr Seconds kLeastPatience = 5;

head::Eviction evict(control::Client& client, const KillCommand& command) {
  const store::Folder folder(command.dir);
  const bool is_entry = store::is_head_folder(weakly_canonical(folder.root()).parent_path());
  const head::EvictRequest request{command.hard, command.seed.value_or(os::random_bits()),
                                   is_entry ? control::entry_name(folder) : ""};
  const Seconds give_up_at = os::now() + command.wait;
  while (true) {
    const std::optional<head::Reply> reply =
        client.ask(request, std::max(give_up_at - os::now(), kLeastPatience));
    if (reply && reply->eviction) return *reply->eviction;
    if (os::now() >= give_up_at) {
      throw std::runtime_error(reply ? fmt::format("no worker was busy within {:g} s", command.wait)
                                     : fmt::format("found no head for {} within {:g} s ({})",
                                                   command.dir.string(), command.wait, client.problem()));
    }
    std::this_thread::sleep_for(kPollInterval);
  }
}

std::string as_json(const head::Eviction& eviction, bool hard) {
  json::Writer out;
  out.begin_object();
  member(out, "worker", eviction.name);
  member(out, "host", eviction.host);
  member(out, "pid", eviction.pid);
  member(out, "hard", hard);
  objects_member(out, "trials", eviction.victim.trials, [&](const auto& trial) {
    member(out, "id", static_cast<std::int64_t>(trial.id));
    member(out, "iteration", trial.iteration);
    member(out, "checkpoint_iteration", trial.checkpoint_iteration);
  });
  out.end_object();
  return out.take();
}

std::string as_text(const head::Eviction& eviction, bool hard) {
  std::string text =
      fmt::format("{} worker {} (pid {} on {})", hard ? "Killed" : "Sent a notice to",
                  report::printable(eviction.name), eviction.pid, report::printable(eviction.host));
  for (const auto& trial : eviction.victim.trials) {
    text += fmt::format(
        "\n  trial {} was at iteration {}, {}", static_cast<std::int64_t>(trial.id), trial.iteration,
        trial.checkpoint_iteration ? fmt::format("with a checkpoint at {}", *trial.checkpoint_iteration)
                                   : "with no checkpoint yet");
  }
  return text;
}

}  // namespace

int execute(const KillCommand& command) {
  control::Client client{store::Folder(command.dir)};
  const head::Eviction eviction = evict(client, command);
  std::cout << (command.json ? as_json : as_text)(eviction, command.hard) << std::endl;
  // A head that goes away meanwhile has finished, or takes its local workers with it.
  while (client.ask(head::PresenceRequest{eviction.victim.worker, eviction.pid}, kForever)
             .value_or(head::Reply{})
             .present)
    std::this_thread::sleep_for(kPollInterval);
  return 0;
}

}  // namespace ratchet::cli
