#include "head/local_workers.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <stdexcept>
#include <thread>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "os/gpus.hpp"
#include "os/machine.hpp"

namespace ratchet::head {

std::vector<msg::Machine> local_machines(std::optional<std::int64_t> count, const Resources& need) {
  const std::vector<std::string> gpus = os::visible_gpus();
  const auto offer = [memory = os::usable_memory()](Milli cpus, const std::vector<std::string>& devices) {
    Resources resources = Resources::of_machine(cpus, devices);
    resources.add_memory(memory);
    return resources;
  };
  if (!count) return {{.resources = offer(os::usable_cpus(), gpus)}};
  const auto each = std::min(static_cast<std::size_t>(devices_for(need.total(kGpu))), gpus.size());
  const Milli cpus = std::max(need.total(kCpu), kWhole);
  std::vector<msg::Machine> machines;
  for (std::size_t dealt = 0; std::ssize(machines) < *count;) {
    std::vector<std::string> own;
    if (!need.lists(kGpu)) own = gpus;  // so that the run can warn that they stay idle
    while (own.size() < each) own.push_back(gpus[dealt++ % gpus.size()]);
    machines.push_back({.resources = offer(cpus, own), .max_trials = 1});
  }
  return machines;
}

LocalWorkers::LocalWorkers(os::Loop& loop, std::vector<std::string> arguments,
                           const std::vector<msg::Machine>& machines, Adapt adapt)
    : reaper_(loop), arguments_(std::move(arguments)), adapt_(std::move(adapt)) {
  arguments_.insert(arguments_.begin(), os::this_executable());
  for (const msg::Machine& machine : machines) start(machine);
}

void LocalWorkers::dismiss() { pipe_ = {}; }

LocalWorkers::~LocalWorkers() {
  dismiss();
  const Seconds limit = os::now() + 5;
  for (const auto& [pid, machine] : workers_) ::kill(pid, SIGCONT);
  for (const auto& [pid, machine] : workers_) {
    while (::waitpid(pid, nullptr, WNOHANG) == 0) {
      if (os::now() > limit) ::kill(pid, SIGKILL);
      std::this_thread::sleep_for(std::chrono::microseconds(500));
    }
  }
}

void LocalWorkers::start(const msg::Machine& machine) {
  const double cpus = static_cast<double>(machine.resources.total(kCpu)) / kWhole;
  const std::vector<std::string> gpus = machine.resources.devices(kGpu);
  std::vector<std::string> argv = arguments_;
  argv.insert(argv.end(), {"--cpus", fmt::format("{}", cpus), "--gpus",
                           gpus.empty() ? "none" : fmt::format("{}", fmt::join(gpus, ",")), "--max-trials",
                           std::to_string(machine.max_trials)});
  os::Spawn command{.executable = os::this_release(),
                    .argv = std::move(argv),
                    .environment = os::this_environment(),
                    .descriptors = {pipe_.first.get(), -1, STDERR_FILENO},
                    .blocked_signals = {SIGINT, SIGTERM}};
  if (adapt_) adapt_(command);
  const pid_t pid = os::spawn(command);
  workers_[pid] = machine;
  reaper_.watch(pid, [this, pid](int status) { on_exit(pid, status); });
}

void LocalWorkers::on_exit(pid_t pid, int status) {
  constexpr int kMostErrors = 3;
  const msg::Machine machine = workers_.extract(pid).mapped();
  // Kills and notices come from outside, and may go on for ever. Anything else is the worker's own trouble.
  const bool own_fault = WIFEXITED(status) ? WEXITSTATUS(status) != 0
                                           : WTERMSIG(status) == SIGSEGV || WTERMSIG(status) == SIGABRT;
  errors_in_a_row_ = own_fault ? errors_in_a_row_ + 1 : 0;
  if (errors_in_a_row_ > kMostErrors + std::ssize(workers_))
    throw std::runtime_error("local workers keep failing; the last one " + os::describe_exit(status));
  if (replacing_) start(machine);
}

void LocalWorkers::kill(std::int64_t pid) const {
  if (has(pid)) ::kill(static_cast<pid_t>(pid), SIGKILL);
}

}  // namespace ratchet::head
