#include "worker/worker.hpp"

#include <unistd.h>

#include <cerrno>
#include <cmath>
#include <cstdlib>
#include <stdexcept>
#include <system_error>

#include <ratchet/experiment.hpp>

#include "cli/commands.hpp"
#include "experiment/size.hpp"
#include "os/gpus.hpp"
#include "os/machine.hpp"
#include "os/process.hpp"
#include "transport/join_file.hpp"

namespace ratchet::cli {
namespace {

msg::Machine machine_of(const WorkerCommand& command) {
  constexpr double kMostCpus = 1e6;
  if (command.cpus && !(*command.cpus > 0 && *command.cpus <= kMostCpus))
    throw InputError("--cpus must be above 0, and 1,000,000 at most");
  const Milli cpus =
      command.cpus ? static_cast<Milli>(std::ceil(*command.cpus * kWhole - 1e-6)) : os::usable_cpus();
  std::vector<std::string> gpus;
  if (command.gpus != "none") gpus = command.gpus ? os::parse_gpu_list(*command.gpus) : os::visible_gpus();
  if (command.gpu_count) {
    while (std::ssize(gpus) < *command.gpu_count) gpus.push_back(std::to_string(gpus.size()));
    gpus.resize(static_cast<std::size_t>(*command.gpu_count));
  }
  msg::Machine machine{.resources = Resources::of_machine(cpus, gpus)};
  const std::optional<std::uint64_t> memory =
      command.memory.empty() ? os::usable_memory() : experiment::parse_size(command.memory);
  if (!memory) throw InputError("--memory must be a size with a unit, such as 64G");
  machine.resources.add_memory(*memory);
  if (!command.name.empty() && !msg::is_worker_name(command.name))
    throw InputError(
        "--name may have up to 63 letters, digits, dots, hyphens and underscores, and w0, w1 and so on are "
        "taken");
  machine.name = command.name;
  machine.instance = command.instance;
  machine.type = command.type;
  machine.zone = command.zone;
  machine.address = command.advertise;
  machine.max_trials = command.max_trials;
  machine.spot = command.spot || !command.notice.empty();
  machine.local = !command.local.empty();
  return machine;
}

std::optional<notices::Cloud> cloud_of(const std::string& name) {
  if (name.empty()) return std::nullopt;
  return name == "aws" ? notices::Cloud::aws : name == "gcp" ? notices::Cloud::gcp : notices::Cloud::azure;
}

}  // namespace

std::filesystem::path scratch_folder(const std::filesystem::path& given) {
  std::filesystem::path folder = given;
  if (const char* variable = std::getenv("TMPDIR"); folder.empty() && variable != nullptr) folder = variable;
  if (folder.empty()) folder = "/tmp";
  std::error_code error;
  create_directories(folder, error);
  if (!error && ::access(folder.c_str(), W_OK | X_OK) != 0) error.assign(errno, std::generic_category());
  if (error) {
    throw InputError("cannot keep scratch files in " + folder.string() + ": " + error.message() +
                     "; choose another folder with --scratch or TMPDIR");
  }
  return folder;
}

int execute(const WorkerCommand& command) {
  const std::string given = os::this_environment()["RATCHET_JOIN"];
  ::unsetenv("RATCHET_JOIN");  // trials must not get the key
  if (command.join.empty() && command.local.empty() && given.empty())
    throw InputError(
        "--join is required: give the join.json that the head wrote into its experiment's folder");
  const auto address = [&command, &given]() -> transport::Address {
    if (!command.local.empty()) return {command.local, {}};
    if (command.join.empty()) return transport::JoinFile::parse(given).for_worker();
    return transport::JoinFile::read(is_directory(command.join) ? command.join / "join.json" : command.join)
        .for_worker();
  };
  try {
    return worker::run({address, machine_of(command), scratch_folder(command.scratch),
                        os::installation() / "share/ratchet/python", cloud_of(command.notice),
                        command.notice_url, command.head_timeout,
                        command.cloud.empty() ? command.notice : command.cloud});
  } catch (const transport::BadJoinFile& error) {
    throw InputError(error.what());
  } catch (const std::invalid_argument& error) {
    throw InputError(error.what());
  }
}

}  // namespace ratchet::cli
