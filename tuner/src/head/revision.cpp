#include "head/revision.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <utility>

#include <fmt/format.h>

#include "head/project_code.hpp"
#include "os/file.hpp"
#include "transfer/hasher.hpp"

namespace ratchet::head {
namespace {

namespace fs = std::filesystem;

std::string digest_of(transfer::Hasher& hasher) { return fmt::format("{:016x}", hasher.finish().low); }

std::string stamps_of(const std::vector<fs::path>& files) {
  std::string stamps;
  for (const fs::path& file : files) {
    struct stat status {};
    ::stat(file.c_str(), &status);
    stamps += fmt::format("{} {} {} ", status.st_ino, status.st_size, os::nanoseconds(status.st_ctim));
  }
  return stamps;
}

/// The settings that say what is run. The folder's place is no part of them.
core::Revision settings_part(const Experiment& settings) {
  const std::string place = settings.folder.has_relative_path() ? (settings.folder / "").native() : "";
  core::Revision parts;
  const auto add = [&](const std::string& key, std::string text) {
    if (text.empty()) return;
    for (std::size_t at = 0; !place.empty() && (at = text.find(place, at)) != std::string::npos;)
      text.erase(at, place.size());
    std::string& digest = parts['`' + key + '`'];
    transfer::Hasher hasher;
    hasher.add(digest + text);
    digest = digest_of(hasher);
  };
  // The program is told by its contents, since it may have been built or installed elsewhere.
  for (const std::string& word : settings.trainable)
    add("trainable", &word == &settings.trainable.front() ? fs::path(word).filename().native() : word + '\0');
  if (settings.run.empty()) add("command", settings.command);
  for (const Experiment::Step& step : settings.run) add("run", step.command + '\0' + step.workdir);
  add("image", settings.image);
  for (const Experiment::Data& data : settings.imports) add("import", data.url + '\0' + data.revision);
  for (const auto& [name, value] : settings.env) add("env." + name, value + '\0');
  return parts;
}

/// Python's `ratchet.tune` puts its function into a new folder for each run, and lists that under `files`. So
/// neither the folder nor the command that names it says what the code is. Its file `revision` does, with a
/// line of a digest and a name for each part. The digest `-` marks a file that is no part of the code, such
/// as the script that holds the settings.
void take_python_function(const Experiment& settings, core::Revision& revision) {
  const auto folder = std::ranges::find_if(
      settings.files, [](const std::string& entry) { return entry.starts_with(".ratchet-function-"); });
  if (folder == settings.files.end()) return;
  std::erase_if(revision, [&](const auto& part) {
    return part.first == "`trainable`" || part.first == "`command`" || part.first.starts_with(*folder);
  });
  std::ifstream lines(settings.folder / *folder / "revision");
  for (std::string digest, name; lines >> digest && std::getline(lines >> std::ws, name);) {
    if (digest == "-") {
      revision.erase(name);
    } else {
      revision.emplace(name, digest);
    }
  }
}

}  // namespace

RevisionWatch::RevisionWatch(Experiment settings) : settings_(std::move(settings)) { look(); }

void RevisionWatch::look() {
  files_ = code_of(settings_);
  stamps_ = stamps_of(files_);
  revision_ = settings_part(settings_);
  for (const fs::path& file : files_) {
    const fs::path inside = file.lexically_relative(settings_.folder);
    transfer::Hasher hasher;
    try {
      hasher.add_file(file);
    } catch (const std::system_error&) {
      continue;  // No trial can read it either.
    }
    revision_[inside.empty() || *inside.begin() == ".." ? file.filename() : inside] = digest_of(hasher);
  }
  take_python_function(settings_, revision_);
}

void RevisionWatch::refresh() {
  // A file that is missing is being rebuilt, or saved by an editor.
  const auto exists = [](const fs::path& file) { return ::access(file.c_str(), F_OK) == 0; };
  if (stamps_of(files_) != stamps_ && std::ranges::all_of(files_, exists)) look();
}

}  // namespace ratchet::head
