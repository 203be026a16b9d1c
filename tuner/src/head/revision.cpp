#include "head/revision.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <fstream>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "core/revisions.hpp"
#include "os/file.hpp"
#include "os/loop.hpp"
#include "script/code_search.hpp"
#include "transfer/hasher.hpp"

namespace ratchet::head {
namespace {

namespace fs = std::filesystem;

/// A check may seem slow only because the head was stopped meanwhile.
constexpr Seconds kLongestInterval = 0.2;

std::string digest_of(transfer::Hasher& hasher) { return fmt::format("{:016x}", hasher.finish().low); }

struct stat status_of(const std::string& file) {
  struct stat status {};
  ::stat(file.c_str(), &status);
  return status;
}

std::string stamps_of(const std::vector<std::string>& paths) {
  std::string stamps;
  for (const std::string& path : paths) {
    const struct stat status = status_of(path);
    stamps += fmt::format("{} {} {} ", status.st_ino, status.st_size, os::nanoseconds(status.st_ctim));
  }
  return stamps;
}

script::CodeClues clues_of(const Experiment& settings) {
  script::CodeClues clues{.project = settings.folder, .program = settings.trainable};
  const auto take_value = [&](const Value& value) {
    if (const auto* text = value.as<std::string>()) clues.values.push_back(*text);
  };
  for (const Parameter& parameter : settings.space.parameters) {
    if (const auto* choice = std::get_if<Choice>(&parameter.domain))
      std::ranges::for_each(choice->values, take_value);
    if (const auto* constant = std::get_if<Constant>(&parameter.domain)) take_value(constant->value);
  }
  for (const auto& [name, value] : settings.env) {
    if (name == "PYTHONPATH" || name == "LD_LIBRARY_PATH") clues.search_paths.push_back(value);
  }
  for (const Experiment::Step& step : settings.run) clues.steps.push_back({step.command, step.workdir});
  clues.steps.push_back({settings.command});
  return clues;
}

/// It opens no file of settings, since the watch for shared files would take that for a trial's reading.
bool has_new_source(const Experiment& settings, const std::vector<std::string>& known) {
  script::CodeClues clues = clues_of(settings);
  clues.sources_only = true;
  return std::ranges::any_of(script::find_code(clues), [&](const fs::path& file) {
    return std::ranges::count(known, file.native()) == 0;
  });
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

core::CodeSighting look_at_code(const Experiment& settings) {
  script::CodeClues clues = clues_of(settings);
  const std::vector<fs::path> files = script::find_code(clues);
  const std::vector<fs::path> always_run =
      std::exchange(clues.values, {}).empty() ? files : script::find_code(clues);
  std::set<std::string> folders{settings.folder};
  for (const fs::path& file : files) folders.insert(file.parent_path());
  core::CodeSighting code{
      settings_part(settings), {{files.begin(), files.end()}}, {{folders.begin(), folders.end()}}};
  code.files.stamps = stamps_of(code.files.paths);
  code.folders.stamps = stamps_of(code.folders.paths);
  for (const fs::path& file : files) {
    code.changed_at =
        std::max(code.changed_at, static_cast<double>(os::nanoseconds(status_of(file).st_ctim)) / 1e9);
    const fs::path inside = file.lexically_relative(settings.folder);
    transfer::Hasher hasher;
    try {
      hasher.add_file(file);
    } catch (const std::system_error&) {
      continue;  // No trial can read it either.
    }
    code.revision[inside.empty() || *inside.begin() == ".." ? file.filename() : inside] =
        std::ranges::binary_search(always_run, file) && !script::is_binary(file)
            ? digest_of(hasher)
            : digest_of(hasher) + core::kOptional;
  }
  take_python_function(settings, code.revision);
  return code;
}

core::Revision unrecorded_revision(Experiment stored, const Experiment& settings, core::Revision now) {
  stored.folder = settings.folder;
  stored.imports = settings.imports;  // The stored ones are pinned to commits.
  for (const auto& [name, digest] : settings_part(settings)) now.erase(name);
  now.merge(settings_part(stored));
  return now;
}

bool RevisionWatch::refresh(const Experiment& settings, bool has_running_trials) {
  const bool has_fallen_idle = std::exchange(had_running_trials_, has_running_trials) && !has_running_trials;
  const Seconds began_at = os::now();
  if (began_at < check_at_ && !has_fallen_idle) return false;
  bool has_changed = stamps_of(code_.files.paths) != code_.files.stamps;
  const bool may_search = began_at >= search_at_ || has_fallen_idle;
  // A folder changes when a file of the code appears in it, but also with whatever trials write there.
  const bool must_search = may_search && stamps_of(code_.folders.paths) != code_.folders.stamps;
  const double unchanged_at = std::exchange(checked_at_, os::unix_time());
  check_at_ = began_at + std::min(100 * (os::now() - began_at), kLongestInterval);
  if (!has_changed && !must_search) return true;
  has_changed = has_changed || !has_running_trials || has_new_source(settings, code_.files.paths);
  if (has_changed) {
    code_ = look_at_code(settings);
    // An old file may have taken another's place.
    code_.changed_at = std::max(code_.changed_at, unchanged_at);
  }
  search_at_ = began_at + 100 * (os::now() - began_at);
  return true;
}

}  // namespace ratchet::head
