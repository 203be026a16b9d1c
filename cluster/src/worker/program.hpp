#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "job/launch.hpp"
#include "job/redactor.hpp"
#include "messages/plan.hpp"
#include "os/process.hpp"
#include "script/setup.hpp"

namespace ratchet::worker {

/// The whole CPUs that a share may keep busy.
std::int64_t thread_count(const Resources& granted, std::int64_t processes = 1);

/// What a runner's command needs of its attempt.
struct Assignment {
  std::shared_ptr<const job::Launch> launch;  ///< if the plan has a `Program::job`
  msg::Node node;
  std::string state;  ///< a script's folder, unless it has `checkpoint.dir`
  std::string state_alias;

  bool needs_proxy() const { return launch && launch->spec.needs_proxy(); }
};

/// Builds the command that starts a runner for a plan.
class CommandBuilder {
 public:
  /// `python_module` is the folder that holds the package. For `grace`, see `script::Terms`.
  explicit CommandBuilder(const std::filesystem::path& python_module, Seconds grace = 0);

  /// For a script, the words of its command that name code. Otherwise the
  /// executable, then any arguments that are files, such as the script in [python3, train.py]. Throws
  /// std::system_error if there is no such executable.
  std::vector<std::filesystem::path> program_files(const Program& program,
                                                   const std::filesystem::path& folder) const;

  os::Spawn command(const Plan& plan, const std::vector<std::filesystem::path>& files,
                    const std::filesystem::path& folder, const Resources& granted,
                    const Assignment& assignment = {}) const;

  /// For the credentials that the program's runner has.
  job::Redactor redactor(const Program& program, const Assignment& assignment) const;

 private:
  static os::Environment share_variables(const Resources& granted, std::int64_t processes);
  script::Setup script_setup(const Plan& plan, const Script& script, const Assignment& assignment) const;
  os::Spawn proxy_command(const Plan& plan, const Resources& granted, const Assignment& assignment) const;
  std::string variable(const Program& program, const std::string& name) const;

  os::Environment inherited_;
  os::Environment inherited_credentials_;
  std::string own_folder_;
  std::string python_module_;
  Seconds grace_;
};

/// Changes whenever one of the files does, and costs no reading.
std::string fingerprint_of(const std::vector<std::filesystem::path>& files);

/// Of their contents, in hexadecimal.
std::string hash_of(const std::vector<std::filesystem::path>& files);

}  // namespace ratchet::worker
