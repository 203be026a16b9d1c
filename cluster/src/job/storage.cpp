#include "job/storage.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <functional>
#include <utility>

#include "job/rclone.hpp"
#include "os/command.hpp"

namespace ratchet::job {
namespace {

namespace fs = std::filesystem;

constexpr const char* kCarriedExports = ".ratchet-exports";

void say(const std::string& text) { std::fprintf(stderr, "[ratchet: %s]\n", text.c_str()); }

constexpr std::string_view kTrial = "{trial_id}";

std::string with_trial_id(std::string text, const Launch& launch) {
  for (std::size_t at = text.find(kTrial); at != std::string::npos; at = text.find(kTrial))
    text.replace(at, kTrial.size(), std::to_string(launch.trial));
  return text;
}

std::string url_for_trial(const Data& output, const Launch& launch) {
  std::string url = output.url;
  if (!launch.spec.is_job && url.find(kTrial) == std::string::npos)
    url.append(url.ends_with('/') ? "" : "/").append(kTrial);
  return with_trial_id(std::move(url), launch);
}

/// A link into the folder by one of its absolute `names` would lead nowhere in a copy.
void make_links_relative(const fs::path& folder, const std::vector<fs::path>& names) {
  std::error_code none;
  for (const fs::path& link : std::vector<fs::path>(fs::recursive_directory_iterator(folder, none), {})) {
    const fs::path target = fs::read_symlink(link, none).lexically_normal();
    const auto name =
        std::ranges::find_if(names, [&](const fs::path& one) { return is_within(target, one); });
    if (!target.is_absolute() || name == names.end()) continue;
    fs::remove(link);
    fs::create_symlink((folder / target.lexically_relative(*name)).lexically_relative(link.parent_path()),
                       link);
  }
}

}  // namespace

fs::path import_cache(const fs::path& scratch, const Data& import) {
  return scratch / "imports" / std::to_string(std::hash<std::string>()(import.url + ' ' + import.commit));
}

Storage::Storage(const Launch& launch, const os::Environment& variables)
    : launch_(launch), layout_(launch), environment_(tool_variables(variables)) {
  environment_.merge(os::this_environment());
}

fs::path Storage::local_path(const Data& data) const {
  const fs::path path = Url::parse(data.url).target;
  if (path.is_relative() && launch_.project.empty())
    throw std::runtime_error(
        "this worker does not have the experiment file's folder; write an absolute path");
  return normal(launch_.project / path);
}

// A link that an import has brought could lead out of the job's folder, so it gives way.
fs::path Storage::make_place(const Path& place) const {
  fs::path folder = place.is_absolute() ? layout_.root() : layout_.here();
  for (const fs::path& part : place.relative_path()) {
    if (!fs::is_directory(fs::symlink_status(folder /= part))) fs::remove(folder);
    fs::create_directory(folder);
  }
  return folder;
}

void Storage::prepare() const {
  for (const Data& output : launch_.spec.exports) {
    const Url url = Url::parse(output.url);
    if (url.kind == Url::Kind::local && !url.target.starts_with('/') && launch_.origin.empty())
      throw std::runtime_error(
          "cannot export to " + output.url +
          ": this worker does not have the experiment file's folder; export to a bucket or an absolute path");
  }
  const auto each = [](std::vector<Data> entries, const char* verb,
                       const std::function<void(const Data&)>& act) {
    std::ranges::sort(entries, {}, &Data::place);  // a folder comes before what is nested in it
    for (const Data& data : entries) {
      try {
        act(data);
      } catch (const std::runtime_error& error) {
        throw std::runtime_error(std::string("cannot ") + verb + ' ' + data.url + ": " +
                                 without_passwords(error.what()));
      }
    }
  };
  fs::create_directories(layout_.root());
  fs::create_directories(layout_.here());
  const Spec& spec = launch_.spec;
  each(spec.imports, "import", [this](const Data& data) { fetch(data); });
  each(spec.mounts, "mount", [this](const Data& data) { mount(data); });
  each(spec.exports, "export to", [this](const Data& data) { make_place(data.place); });
  if (!launch_.project.empty() && layout_.start() == layout_.here()) link_project({});
}

void Storage::fetch(const Data& import) const {
  const Url url = Url::parse(import.url);
  say("importing " + import.url + (import.commit.empty() ? "" : " at " + import.commit));
  if (url.kind == Url::Kind::local) {
    const fs::path source = local_path(import);
    if (!fs::exists(source)) throw std::runtime_error("this worker has no " + source.string());
    return copy(source, make_place(import.place));
  }
  const fs::path cache = import_cache(layout_.scratch(), import) / "data";
  fs::create_directories(cache.parent_path());
  const os::File lock(cache.string() + ".lock", O_RDWR | O_CREAT);
  if (::flock(lock.descriptor(), LOCK_EX) != 0) os::throw_errno("cannot lock " + cache.string());
  if (url.kind != Url::Kind::git) {
    fs::create_directory(cache);
    rclone(url, {"sync", rclone_path(url), cache});
    if (fs::is_empty(cache)) throw std::runtime_error("there is nothing at that path");
  } else if (!fs::exists(cache)) {
    const fs::path draft = cache.string() + ".draft";
    fs::remove_all(draft);
    check_out(import, url, draft);
    fs::rename(draft, cache);
  }
  copy(cache, make_place(import.place));
}

void Storage::check_out(const Data& import, const Url& url, const Path& folder) const {
  fs::create_directory(folder);
  const auto git = [&](std::vector<std::string> words) {
    words.insert(words.begin(), "git");
    return os::Command{
        .argv = std::move(words), .environment = environment_, .folder = folder, .in_this_group = true};
  };
  os::output_of(git({"init", "--quiet"}));
  os::output_of(git({"remote", "add", "origin", url.target}));
  // A server may refuse a commit that is no branch's tip, and knows no shortened one.
  if (os::run(git({"fetch", "--quiet", "--depth=1", "origin", import.commit})).status != 0)
    os::output_of(git({"fetch", "--quiet", "--tags", "origin"}));
  if (os::run(git({"cat-file", "-e", import.commit + "^{commit}"})).status != 0)
    throw std::runtime_error("it has no commit " + import.commit);
  os::output_of(git({"checkout", "--quiet", "--detach", import.commit}));
  // git lets no repository name a local one as its submodule, which only one that is local itself may do
  // here.
  const bool is_local = url.target.starts_with("file://");
  os::output_of(git({"-c", std::string("protocol.file.allow=") + (is_local ? "always" : "user"), "submodule",
                     "--quiet", "update", "--init", "--recursive"}));
}

void Storage::mount(const Data& mount) const {
  const fs::path source = local_path(mount);
  if (!fs::exists(source)) throw std::runtime_error("this worker has no " + source.string());
  const fs::path place = make_place(mount.place);
  fs::remove_all(place);
  if (launch_.spec.image.empty() || !mount.place.starts_with('/')) fs::create_symlink(source, place);
}

// The folders on the way to a relative place are real, so each of them gets links too.
void Storage::link_project(const Path& part) const {
  const auto is_place = [](const std::vector<Data>& section, const fs::path& path) {
    return std::ranges::count(section, path.string(), &Data::place) > 0;
  };
  for (const fs::directory_entry& entry : fs::directory_iterator(launch_.project / part)) {
    const fs::path name = part / entry.path().filename();
    const fs::file_status own = fs::symlink_status(layout_.here() / name);
    if (!fs::exists(own)) {
      fs::create_symlink(layout_.project() / name, layout_.here() / name);
    } else if (fs::is_directory(own) && entry.is_directory() && !is_place(launch_.spec.imports, name) &&
               !is_place(launch_.spec.exports, name)) {
      link_project(name);
    }
  }
}

std::string Storage::deliver() const {
  constexpr int kTries = 5;  // with 15 seconds between the first and the last
  std::vector<Data> left = launch_.spec.exports;
  for (Data& output : left) output.url = url_for_trial(output, launch_);
  for (int tries = 1;; ++tries) {
    std::string problems;
    std::erase_if(left, [&](const Data& output) {
      try {
        upload(output);
        say("exported " + output.place + " to " + output.url);
        return true;
      } catch (const std::runtime_error& error) {
        problems += (problems.empty() ? "" : "; ") +
                    ("cannot export " + output.place + " to " + output.url + ": " + error.what());
        return false;
      }
    });
    if (left.empty() || tries == kTries) return problems;
    say(problems + "; trying again");
    ::sleep(1U << (tries - 1));
  }
}

void Storage::save_outputs(const Path& checkpoint) const {
  copy_exports(layout_.exports_for_upload(), checkpoint, [](const Path& /*seen*/) { return false; });
}

void Storage::restore_outputs(const Path& checkpoint) const {
  fs::create_directories(layout_.exports_for_upload());
  copy(checkpoint, layout_.exports_for_upload());
}

void Storage::add_exports_to(const Path& checkpoint) const {
  // What is in `checkpoint.dir` is in the checkpoint already.
  const fs::path state =
      normal(layout_.last_workdir() / layout_.rewrite(with_trial_id(launch_.state_dir, launch_)));
  copy_exports(layout_.exports_for_checkpoint(), checkpoint / kCarriedExports,
               [&](const fs::path& seen) { return !launch_.state_dir.empty() && is_within(seen, state); });
}

void Storage::copy_exports(const Path& held, const Path& into,
                           const std::function<bool(const Path&)>& leaves_out) const {
  for (const fs::path& place : outermost(launch_.spec.exports)) {
    const fs::path carried = into / place.relative_path();
    fs::create_directories(carried);
    const fs::path source = export_in(held, place);
    // A checkpoint can hold no pipe, and no link that leaves it. The trial may remove a file meanwhile.
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(source)) {
      const fs::path name = entry.path().lexically_relative(source);
      if (leaves_out(layout_.workdir(place) / name)) continue;
      const fs::path target = carried / name;
      std::error_code error;
      if (entry.is_symlink(error)) {
        const fs::path link = fs::read_symlink(entry.path(), error);
        if (link.is_relative() && is_within(normal(target.parent_path() / link), carried))
          fs::create_symlink(link, target, error);
      } else if (entry.is_directory(error)) {
        fs::create_directory(target, error);
      } else if (entry.is_regular_file(error)) {
        fs::copy_file(entry.path(), target, error);
      }
      if (error && error != std::errc::no_such_file_or_directory)
        throw fs::filesystem_error("cannot save an export", entry.path(), error);
    }
  }
}

void Storage::take_exports_from(const Path& checkpoint) const {
  for (const fs::path& place : outermost(launch_.spec.exports)) {
    const fs::path carried = checkpoint / kCarriedExports / place.relative_path();
    if (fs::exists(carried)) copy(carried, layout_.own(place));
  }
  fs::remove_all(checkpoint / kCarriedExports);
}

fs::path Storage::export_in(const Path& held, const Path& place) const {
  return fs::exists(held / place.relative_path()) ? held / place.relative_path() : layout_.own(place);
}

void Storage::upload(const Data& output) const {
  const fs::path source = export_in(layout_.exports_for_upload(), output.place);
  make_links_relative(source,
                      {layout_.workdir(output.place), fs::weakly_canonical(layout_.own(output.place))});
  const Url url = Url::parse(output.url);
  if (url.kind != Url::Kind::local) return rclone(url, {"copy", "--links", source, rclone_path(url)});
  const fs::path target = normal(fs::path(launch_.origin) / url.target);
  fs::create_directories(target);
  copy(source, target);
}

// Unlike std::filesystem::copy, cp keeps times, and shares blocks where the file system can.
void Storage::copy(const Path& from, const Path& into) const {
  const fs::path source = fs::is_directory(from) ? from / "." : fs::canonical(from);
  const fs::path target = fs::is_directory(from) ? into : into / from.filename();
  os::output_of({.argv = {"cp", "-RPp", "--remove-destination", source, target}, .in_this_group = true});
  if (is_within(into, layout_.scratch()))
    os::output_of({.argv = {"chmod", "-R", "u+w", into}, .in_this_group = true});
}

void Storage::rclone(const Url& url, std::vector<std::string> words) const {
  words.insert(words.begin(), {"rclone", "--log-format="});
  os::CommandResult outcome = os::run({.argv = std::move(words),
                                       .environment = rclone_environment(url, environment_, launch_.cloud),
                                       .in_this_group = true});
  if (outcome.status != 0) throw std::runtime_error(rclone_complaint(std::move(outcome)));
}

}  // namespace ratchet::job
