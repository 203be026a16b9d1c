#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "experiment/document/wording.hpp"
#include "experiment/settings.hpp"

namespace ratchet::experiment {
namespace {

namespace fs = std::filesystem;

std::string ticked(const fs::path& path) { return '`' + path.string() + '`'; }

bool is_program(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) && ::access(path.c_str(), X_OK) == 0;
}

bool is_in_path(const Experiment& experiment, const std::string& program) {
  const char* inherited = std::getenv("PATH");
  std::string path = inherited != nullptr ? inherited : "/bin:/usr/bin";
  if (const auto given = experiment.env.find("PATH"); given != experiment.env.end()) path = given->second;
  std::istringstream folders(path + ':');
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (is_program(experiment.folder / folder / program)) return true;
  }
  return false;
}

/// Goes on from the program's name; empty if it can run.
std::string fault_of_program(const Experiment& experiment, const std::string& program) {
  const bool is_bare = program.find('/') == std::string::npos;
  const fs::path path = experiment.folder / program;
  if (is_bare ? is_in_path(experiment, program) : is_program(path)) return {};
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (fs::is_directory(status)) return "is a folder; name the program in it";
  if (fs::exists(status) && is_bare)
    return "is not in PATH; for the file of that name in " + ticked(experiment.folder) + ", write " +
           ticked("./" + program);
  if (fs::exists(status))
    return "is not executable; run `chmod +x` on it, or name its interpreter first, as in [python3, "
           "train.py]";
  const std::string fault =
      is_bare ? "is not in PATH"
              : "cannot be run: " + ticked(path.lexically_normal()) + ": " + error.message();
  if (program.find(' ') != std::string::npos)
    return fault + "; write a program with arguments as a list, such as [python3, train.py]";
  if (program.starts_with('~') || program.find('$') != std::string::npos)
    return fault + "; `~` and variables are not expanded, so write the path out";
  return fault + (is_bare ? "; install it, or give its path" : "; build it, or correct the path");
}

bool is_inside(const fs::path& path, const fs::path& folder) {
  const fs::path relative = path.lexically_relative(folder);
  return !relative.empty() && *relative.begin() != "..";
}

std::string fault_of_file(const fs::path& folder, const fs::path& file) {
  if (file.empty()) return "is empty; remove it, or write `.` for the whole folder";
  if (file.is_absolute()) return "is an absolute path; write it relative to " + ticked(folder);
  std::error_code error;
  const std::string outside =
      "outside " + ticked(folder) + "; workers get a copy of that folder only, so move it there";
  if (!is_inside(file.lexically_normal(), ".")) return "is " + outside;
  const fs::path real = fs::canonical(folder / file, error);
  if (error) return "cannot be found in " + ticked(folder) + ": " + error.message();
  return is_inside(real, fs::canonical(folder, error)) ? "" : "links to " + ticked(real) + ", " + outside;
}

}  // namespace

void check_files(const Experiment& experiment, bool trainable_runs_here) {
  std::string faults;
  const auto note = [&](const std::string& key, const std::string& value, const std::string& fault) {
    if (fault.empty()) return;
    faults += (faults.empty() ? "" : "\n") + document::one_line(key + ' ' + ticked(value) + ' ' + fault);
  };
  const bool may_come_later =
      !experiment.image.empty() || !experiment.imports.empty() || !experiment.mounts.empty();
  if (trainable_runs_here && !experiment.trainable.empty() && !may_come_later) {
    note("trainable", experiment.trainable[0], fault_of_program(experiment, experiment.trainable[0]));
  }
  // Otherwise the slip would show only when nobody is watching. Any other first word is for the shell.
  const std::string pager =
      experiment.notify.command.substr(0, experiment.notify.command.find_first_of(" \t\n;|&<>"));
  if (pager.starts_with("./") && pager.find_first_of("$'\"\\*?") == std::string::npos &&
      !is_program(experiment.folder / pager)) {
    note("notify.command", pager,
         fs::exists(experiment.folder / pager) ? "is not executable; run `chmod +x` on it"
                                               : "is not in " + ticked(experiment.folder) +
                                                     "; for a head on another machine, list it in `files`");
  }
  for (const std::string& file : experiment.files) {
    const bool imported = std::ranges::count(experiment.imports, file, &Experiment::Data::url) > 0;
    note(imported ? "import:" : "files:", file,
         fault_of_file(experiment.folder.empty() ? "." : experiment.folder, file));
  }
  if (!faults.empty()) throw InputError(faults);
}

}  // namespace ratchet::experiment
