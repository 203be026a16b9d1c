#include "worker/program.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <sstream>
#include <system_error>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "job/secrets.hpp"
#include "os/file.hpp"
#include "os/machine.hpp"
#include "transfer/hasher.hpp"

namespace ratchet::worker {
namespace {

namespace fs = std::filesystem;

/// A larger argument is data and not code.
constexpr off_t kLargestScript = 16 << 20;

std::string joined(const std::string& first, const std::string& second) {
  return first.empty() || second.empty() ? first + second : first + ":" + second;
}

// Other files that a command names may be its output, which changes all the time.
std::vector<fs::path> code_in(const std::string& command, const fs::path& folder) {
  std::vector<fs::path> files;
  std::istringstream words(command);
  for (std::string word; words >> word;) {
    const fs::path file = folder / word;
    std::error_code ignored;
    if (fs::is_regular_file(file, ignored) &&
        (word.ends_with(".py") || word.ends_with(".sh") || ::access(file.c_str(), X_OK) == 0))
      files.push_back(file);
  }
  return files;
}

}  // namespace

std::int64_t thread_count(const Resources& granted, std::int64_t processes) {
  return std::max<Milli>(granted.total(kCpu) / processes / kWhole, 1);
}

CommandBuilder::CommandBuilder(const fs::path& python_module, Seconds grace)
    : inherited_(os::this_environment()),
      own_folder_(os::this_executable().parent_path()),
      python_module_(python_module),
      grace_(grace) {
  // So that a GPU has the number that nvidia-smi, Slurm and the container engines give it.
  inherited_.emplace("CUDA_DEVICE_ORDER", "PCI_BUS_ID");
  inherited_.emplace("PATH", "/usr/local/bin:/usr/bin:/bin");
  for (const auto& [name, value] : inherited_) {
    if (job::holds_credential(name, value)) inherited_credentials_[name] = value;
  }
}

std::string CommandBuilder::variable(const Program& program, const std::string& name) const {
  for (const os::Environment* environment : {&program.env, &inherited_}) {
    if (const auto found = environment->find(name); found != environment->end()) return found->second;
  }
  return {};
}

std::vector<fs::path> CommandBuilder::program_files(const Program& program, const fs::path& folder) const {
  if (program.script) return code_in(program.script->command, folder);
  const std::string& name = program.argv.front();
  std::vector<fs::path> files;
  struct stat status {};
  if (name.find('/') != std::string::npos) {
    files.push_back(folder / name);
    if (::access(files.back().c_str(), X_OK) != 0) os::throw_errno("cannot start " + files.back().string());
  } else {
    std::istringstream places(variable(program, "PATH"));
    for (std::string place; files.empty() && std::getline(places, place, ':');) {
      const fs::path file = folder / place / name;
      if (::stat(file.c_str(), &status) == 0 && S_ISREG(status.st_mode) && ::access(file.c_str(), X_OK) == 0)
        files.push_back(file);
    }
    if (files.empty())
      throw std::system_error(std::make_error_code(std::errc::no_such_file_or_directory),
                              "cannot find `" + name + "` in PATH");
  }
  for (std::size_t i = 1; i < program.argv.size(); ++i) {
    const fs::path file = folder / program.argv[i];
    if (::stat(file.c_str(), &status) == 0 && S_ISREG(status.st_mode) && status.st_size <= kLargestScript)
      files.push_back(file);
  }
  return files;
}

os::Environment CommandBuilder::share_variables(const Resources& granted, std::int64_t processes) {
  const std::string threads = std::to_string(thread_count(granted, processes));
  return {{"OMP_NUM_THREADS", threads},
          {"MKL_NUM_THREADS", threads},
          {"CUDA_VISIBLE_DEVICES", fmt::format("{}", fmt::join(granted.devices(kGpu), ","))},
          {"PYTHONUNBUFFERED", "1"}};
}

script::Setup CommandBuilder::script_setup(const Plan& plan, const Script& script,
                                           const Assignment& assignment) const {
  const bool reports = assignment.node.rank == 0;
  script::Setup setup{.script = script,
                      .objective = plan.objective,
                      .stops = plan.stops,
                      .step_timeout = plan.step_timeout,
                      .saves = reports && plan.cadence != Plan::Cadence::never,
                      .grace = reports ? grace_ : 0,
                      .state = assignment.state,
                      .state_alias = assignment.state_alias,
                      .runs_in_state = plan.program.workdir == setting::Workdir::own,
                      .processes = assignment.launch ? assignment.launch->spec.processes : 1,
                      .node = assignment.node};
  if (!reports) setup.script.patterns.clear();
  return setup;
}

job::Redactor CommandBuilder::redactor(const Program& program, const Assignment& assignment) const {
  const std::vector<std::string> secrets =
      assignment.launch ? assignment.launch->spec.secrets : std::vector<std::string>();
  os::Environment credentials = inherited_credentials_;
  for (const std::string& name : secrets) credentials[name] = variable(program, name);
  return {credentials, secrets};
}

os::Spawn CommandBuilder::command(const Plan& plan, const std::vector<fs::path>& files,
                                  const fs::path& folder, const Resources& granted,
                                  const Assignment& assignment) const {
  if (assignment.needs_proxy()) return proxy_command(plan, granted, assignment);
  os::Environment environment =
      share_variables(granted, assignment.launch ? assignment.launch->spec.processes : 1);
  environment.insert(inherited_.begin(), inherited_.end());
  environment["PWD"] = folder;
  for (const auto& [name, value] : plan.program.env) environment[name] = value;
  environment["PATH"] = joined(environment["PATH"], own_folder_);
  if (!python_module_.empty()) environment["PYTHONPATH"] = joined(environment["PYTHONPATH"], python_module_);
  if (const std::optional<Script>& script = plan.program.script) {
    return {os::this_release(),
            {"ratchet", "serve-script", script_setup(plan, *script, assignment).to_json()},
            std::move(environment),
            folder};
  }
  return {files.front(), plan.program.argv, std::move(environment), folder};
}

std::string fingerprint_of(const std::vector<fs::path>& files) {
  std::string fingerprint;
  for (const fs::path& file : files) {
    struct stat status {};
    ::stat(file.c_str(), &status);
    fingerprint += fmt::format("{} {} {} {}.{} ", status.st_dev, status.st_ino, status.st_size,
                               status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
  }
  return fingerprint;
}

std::string hash_of(const std::vector<fs::path>& files) {
  transfer::Hasher hasher;
  for (const fs::path& file : files) hasher.add_file(file);
  const Hash hash = hasher.finish();
  return fmt::format("{:016x}{:016x}", hash.high, hash.low);
}

}  // namespace ratchet::worker
