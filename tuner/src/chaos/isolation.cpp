#include "chaos/isolation.hpp"

#include "json/writer.hpp"
#include "script/private_folder.hpp"

namespace ratchet::chaos {
namespace {

namespace fs = std::filesystem;

/// The places stay, since the commands write to them.
std::string exports_to(const Experiment& settings, const fs::path& folder) {
  json::Writer out;
  out.begin_object();
  for (const Experiment::Data& data : settings.exports) member(out, data.place, folder.native());
  out.end_object();
  return "export=" + out.take();
}

/// Copies the project to the same path below `root`. All that lies beside it is linked, so `../data` works.
fs::path copy_project(const fs::path& project, const fs::path& root) {
  fs::path copy = root / project.relative_path();
  script::mirror_project(project, copy);
  for (fs::path above = project; above.has_relative_path();) {
    above = above.parent_path();
    std::error_code error;
    for (fs::directory_iterator entry(above, error), end; !error && entry != end; entry.increment(error)) {
      std::error_code exists_already;
      fs::create_symlink(entry->path(), root / entry->path().relative_path(), exists_already);
    }
  }
  return copy;
}

/// Takes `dir` out of a copy of the project, where it or a folder above it may be a link to the original.
void leave_out(fs::path folder, const fs::path& dir) {
  for (auto part = dir.begin(); part != dir.end() && fs::is_directory(folder); ++part) {
    const std::string name = *part;
    if (const std::size_t brace = name.find('{'); brace != std::string::npos) {
      for (const fs::path& entry : std::vector<fs::path>(fs::directory_iterator(folder), {})) {
        if (fs::is_directory(entry) && entry.filename().native().starts_with(name.substr(0, brace)))
          fs::remove_all(entry);
      }
      return;
    }
    folder /= name;
    if (std::next(part) == dir.end() || std::next(part)->empty()) {
      fs::remove_all(folder);
      fs::remove(folder.parent_path() / ("." + name + ".ratchet"));
    } else if (fs::is_symlink(folder)) {
      const fs::path original = fs::weakly_canonical(folder);
      fs::remove(folder);
      script::mirror_project(original, folder);
    }
  }
}

}  // namespace

Source isolate(Source source, const Experiment& settings, const fs::path& scratch) {
  if (!settings.exports.empty()) source.overrides.push_back(exports_to(settings, scratch / "exports"));
  if (settings.deadline) source.overrides.emplace_back("deadline=");
  if (settings.termination_protect) source.overrides.emplace_back("termination_protect=false");

  // A fixed folder is emptied before each attempt. An absolute one is the job's own under `run` or `image`.
  const fs::path dir = fs::path(settings.checkpoint.dir).lexically_normal();
  if (dir.empty() || dir == "." || (dir.is_absolute() && !(settings.run.empty() && settings.image.empty())))
    return source;
  if (dir.is_absolute() || *dir.begin() == "..") {
    throw InputError(
        "checkpoint.dir is `" + settings.checkpoint.dir +
        "`, which chaos would have to empty; it can stand in only for a relative path inside the "
        "experiment file's folder, so have the script use one, or {checkpoint_dir}");
  }
  const fs::path copy = copy_project(settings.folder, scratch / "project");
  leave_out(copy, dir);
  if (!settings.run.empty()) {  // there the path starts at the last command's folder
    const fs::path from_workdir = (settings.run.back().workdir / dir).lexically_normal();
    if (from_workdir.is_relative() && *from_workdir.begin() != "..") leave_out(copy, from_workdir);
  }
  source.file = copy / source.file.filename();
  source.overrides.emplace_back("files=");  // no worker is remote, and the copy's links would be refused
  return source;
}

}  // namespace ratchet::chaos
