#include <fcntl.h>

#include <iostream>
#include <utility>

#include <ratchet/experiment.hpp>

#include "cli/commands.hpp"
#include "experiment/foreign/shell_text.hpp"
#include "experiment/foreign/wandb.hpp"
#include "json/writer.hpp"
#include "os/file.hpp"
#include "os/machine.hpp"
#include "report/names.hpp"
#include "templates.hpp"

namespace ratchet::cli {
namespace {

namespace fs = std::filesystem;

using Files = std::vector<std::pair<std::string, std::string>>;

Files files_of(bool python) {
  const std::string experiment(templates::kExperiment);
  if (python) {
    return {{"train.py", std::string(templates::kPython)},
            {"tune.yaml", "trainable: [python3, train.py]\n" + experiment}};
  }
  return {{"CMakeLists.txt", std::string(templates::kCMakeLists)},
          {"train.cpp", std::string(templates::kCpp)},
          {"tune.yaml", "trainable: ./build/train\n" + experiment}};
}

void write_all(const fs::path& dir, const Files& files) {
  if (fs::exists(dir) && !fs::is_directory(dir))
    throw InputError(report::printable(dir.string()) + " is not a folder; name another");
  std::string taken;
  for (const auto& [name, text] : files) {
    if (fs::exists(fs::symlink_status(dir / name)))
      taken += report::printable((dir / name).string()) + " exists already\n";
  }
  if (!taken.empty()) throw InputError(taken + "nothing was written; name a new folder: ratchet init DIR");
  fs::create_directories(dir);
  for (const auto& [name, text] : files) os::File(dir / name, O_WRONLY | O_CREAT | O_EXCL).write(text);
}

std::string word(const fs::path& path) { return report::printable(experiment::as_shell_text(path.native())); }

}  // namespace

int execute(const InitCommand& command) {
  const bool converts = !command.from.empty();
  const experiment::ConvertedSweep sweep =
      converts ? experiment::convert_wandb_sweep(command.from, (command.dir / "tune.yaml").lexically_normal())
               : experiment::ConvertedSweep{.name = "tune"};
  const Files files = converts ? Files{{"tune.yaml", sweep.text}} : files_of(command.python);
  write_all(command.dir, files);

  if (command.json) {
    std::vector<std::string> paths;
    for (const auto& [name, text] : files) paths.push_back((absolute(command.dir) / name).lexically_normal());
    std::cout << json::object("files", paths, "remarks", sweep.remarks) << '\n';
    return 0;
  }
  std::string written;
  for (const auto& [name, text] : files) written += (written.empty() ? "" : ", ") + name;
  if (converts) std::cout << "What differs from the sweep:\n\n";
  for (const std::string& remark : sweep.remarks) std::cout << "  - " << remark << '\n';
  std::cout << (converts ? "\nWrote " : "Wrote ") << written << ". Next:\n\n";
  if (command.dir != ".") std::cout << "  cd " << word(command.dir) << '\n';
  if (!command.python && !converts) {
    std::cout << "  cmake -B build -DCMAKE_BUILD_TYPE=Release -DCMAKE_PREFIX_PATH="
              << word(os::installation()) << "\n  cmake --build build\n";
  }
  std::cout << "  ratchet validate tune.yaml\n  ratchet run tune.yaml\n  ratchet best "
            << word("ratchet-results/" + sweep.name) << '\n';
  return 0;
}

}  // namespace ratchet::cli
