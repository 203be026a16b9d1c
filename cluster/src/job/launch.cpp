#include "job/launch.hpp"

#include <algorithm>
#include <set>

#include "job/url.hpp"

namespace ratchet::job {
namespace {

namespace fs = std::filesystem;

bool is_in_name(char letter) {
  constexpr std::string_view kName = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-";
  return kName.find(letter) != std::string_view::npos || static_cast<unsigned char>(letter) > 127;
}

/// Whether a slash after this text would go on with a path, as after `s3://bucket` or `"$HOME"`.
bool ends_in_path(std::string_view text) {
  if (text.ends_with('"') || text.ends_with('\'')) text.remove_suffix(1);
  if (text.empty() || text.ends_with(":-")) return false;
  return is_in_name(text.back()) || std::string_view("/})~*$\\").find(text.back()) != std::string_view::npos;
}

}  // namespace

FolderLayout::FolderLayout(const Launch& launch) : launch_(launch), work_dir_(launch.work_dir) {
  const auto note = [this](const fs::path& path) {
    if (path.is_absolute() && normal(path).has_relative_path()) absolute_.push_back(normal(path));
  };
  const Spec& spec = launch.spec;
  for (const auto* section : {&spec.imports, &spec.mounts, &spec.exports}) {
    for (const Data& data : *section) {
      note(data.place);
      has_relative_ = has_relative_ || !data.place.starts_with('/');
    }
  }
  for (const Step& step : spec.steps) note(step.workdir);
  if (!spec.steps.empty()) note(launch.state_dir);
}

fs::path FolderLayout::own(const fs::path& place) const {
  return normal((place.is_absolute() ? root() : here()) / normal(place).relative_path());
}

fs::path FolderLayout::project() const {
  if (launch_.project.empty()) return here();
  // An engine would make the mount point of such a place inside the user's own folder.
  const auto overlaps = [this](const std::string& place) {
    return is_within(place, launch_.project) || is_within(launch_.project, place);
  };
  const bool hidden = launch_.project == "/" || std::ranges::any_of(absolute_, overlaps);
  return hidden && !launch_.spec.image.empty() ? "/ratchet-project" : launch_.project;
}

fs::path FolderLayout::start() const { return has_relative_ ? here() : project(); }

fs::path FolderLayout::workdir(const std::string& given) const {
  return given.starts_with('/') && launch_.spec.image.empty() ? own(given) : normal(start() / given);
}

fs::path FolderLayout::last_workdir() const {
  const std::vector<Step>& steps = launch_.spec.steps;
  const auto last = std::find_if(steps.rbegin(), steps.rend(), [](const Step& step) { return !step.wait; });
  return workdir(last == steps.rend() ? "" : last->workdir);
}

std::string FolderLayout::rewrite(std::string_view text, std::string_view root) const {
  if (!launch_.spec.image.empty()) return std::string(text);
  std::string rewritten;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view rest = text.substr(at);
    const auto begins = [&](const std::string& place) {
      return rest.starts_with(place) && (rest.size() == place.size() || !is_in_name(rest[place.size()]));
    };
    if (std::ranges::any_of(absolute_, begins) && !ends_in_path(text.substr(0, at))) rewritten += root;
    rewritten += text[at];
  }
  return rewritten;
}

std::vector<fs::path> outermost(const std::vector<Data>& data) {
  std::set<fs::path> sorted;
  for (const Data& entry : data) sorted.insert(entry.place);
  std::vector<fs::path> places;
  for (const fs::path& place : sorted) {
    if (places.empty() || !is_within(place, places.back())) places.push_back(place);
  }
  return places;
}

}  // namespace ratchet::job
