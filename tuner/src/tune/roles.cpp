#include "tune/roles.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <locale>
#include <sstream>

#include "os/gpus.hpp"
#include "worker/worker.hpp"

namespace ratchet::roles {
namespace {

constexpr const char* kCall = "RATCHET_TUNE_CALL";
/// The head's pipe, out of the way of a program that reads its standard input before the call.
constexpr int kPipe = 3;

/// Such as RATCHET_WORKER_max_trials for `--max-trials`.
std::string variable_for(std::string flag) {
  std::ranges::replace(flag, '-', '_');
  return "RATCHET_WORKER" + flag.substr(1);
}

bool is_worker() { return std::getenv(variable_for("--local").c_str()) != nullptr; }

/// Runners inherit the environment, and must not take themselves for workers.
std::string take_flag(const std::string& flag) {
  const std::string name = variable_for(flag);
  const char* found = std::getenv(name.c_str());
  std::string value = found == nullptr ? "" : found;
  ::unsetenv(name.c_str());
  return value;
}

worker::Options take_options() {
  std::istringstream numbers(take_flag("--cpus") + ' ' + take_flag("--max-trials"));
  numbers.imbue(std::locale::classic());
  double cpus = 0;
  worker::Options options;
  numbers >> cpus >> options.machine.max_trials;
  const std::string gpus = take_flag("--gpus");
  options.machine.resources = Resources::of_machine(
      std::llround(cpus * kWhole), gpus == "none" ? std::vector<std::string>() : os::parse_gpu_list(gpus));
  options.machine.local = true;
  options.address = [endpoint = take_flag("--local")] { return transport::Address{endpoint, {}}; };
  options.scratch = take_flag("--scratch");
  return options;
}

/// Runs before `main`.
struct Start {
  Start() {
    std::error_code gone;
    folder = std::filesystem::current_path(gone);
    if (is_worker()) std::atexit(complain);
  }

  // The head would take an exit with 0 for a preemption, and start workers for ever.
  static void complain() {
    std::fputs(
        "ratchet worker: the program was started again as a worker, but ended before it called "
        "ratchet::tune; it must reach that call every time\n",
        stderr);
    std::_Exit(EXIT_FAILURE);
  }

  std::filesystem::path folder;
};
const Start start;

}  // namespace

const std::filesystem::path& start_folder() { return start.folder; }

void make_worker_command(os::Spawn& command, const std::vector<std::string>& argv, std::size_t call) {
  for (std::size_t flag = 2; flag + 1 < command.argv.size(); flag += 2)  // after `ratchet worker`
    command.environment[variable_for(command.argv[flag])] = command.argv[flag + 1];
  command.environment[kCall] = std::to_string(call);
  command.argv = argv;
  command.folder = start_folder();
  command.descriptors = {-1, -1, STDERR_FILENO, command.descriptors.front()};
}

void work_if_worker() {
  if (!is_worker()) return;
  int status = EXIT_FAILURE;
  try {
    ::dup2(kPipe, STDIN_FILENO);
    status = worker::run(take_options());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "ratchet worker: %s\n", error.what());
  }
  std::_Exit(status);  // the rest of the program, destructors included, belongs to the head
}

bool is_runner() { return std::getenv("RATCHET_RUNNER_FD") != nullptr; }

bool claim_call(std::size_t call) {
  const char* wanted = std::getenv(kCall);  // none if `ratchet run` names this program as a trainable
  if (wanted != nullptr && wanted != std::to_string(call)) return false;
  ::unsetenv(kCall);
  return true;
}

}  // namespace ratchet::roles
