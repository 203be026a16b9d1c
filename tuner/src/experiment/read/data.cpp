// `import`, `mount` and `export`.
#include <algorithm>

#include "experiment/document/wording.hpp"
#include "experiment/read/sections.hpp"
#include "job/url.hpp"

namespace ratchet::experiment {
namespace {

namespace fs = std::filesystem;
using Data = Experiment::Data;
using Kind = job::Url::Kind;

struct Section {
  std::string_view example;
  std::vector<Kind> kinds;
  std::string rule;
};

std::string read_place(const Field& entry) {
  std::string place = job::normal(entry.key());
  if (place.find_first_not_of("./") == std::string::npos || *fs::path(place).begin() == "..") {
    entry.fail("is not a folder of the job's own; write a place such as /data or data");
  } else if (place.starts_with('~') || place.starts_with('$') || document::one_line(place) != place) {
    entry.fail("is no plain path; `~` and variables are not expanded, so write it out");
  }
  return place;
}

std::string read_url(const Field& field, const Section& section, bool is_git) {
  std::string text = read_path(field);
  if (!field.is_scalar()) return text;
  if (is_git && !text.starts_with("git")) text = "git+" + text;
  const job::Url url = job::Url::parse(text);
  const bool is_bucket = url.kind == Kind::s3 || url.kind == Kind::gs;
  if (job::without_passwords(text) != text) {
    field.fail(
        "has a password or a token in its URL, which would be stored; give it under `env`, or to git's "
        "credential helper");
  } else if (std::ranges::count(section.kinds, url.kind) == 0 || url.target.empty() ||
             url.target.ends_with("://") || text.starts_with("git@")) {
    field.refuse(section.rule);
  } else if (is_bucket && url.target.starts_with('/')) {
    field.refuse("it must name a bucket, as in s3://bucket/folder");
  }
  return text;
}

std::string read_revision(const Field& field) {
  std::string revision = field.text().value_or("");
  if (revision.starts_with('-')) field.refuse("it must be a branch, a tag or a commit");
  return revision;
}

/// Takes the revision from a URL that ends with `@revision`, as pip writes it, or with `#revision`.
void split_revision(Data& data) {
  const std::size_t path = data.url.find('/', data.url.find("://") + 3);
  const std::size_t mark = data.url.find_last_of("@#");
  if (mark == std::string::npos || mark < path) return;
  data.revision = data.url.substr(mark + 1);
  data.url.resize(mark);
}

Data read_entry(const Field& entry, const Section& section) {
  Data data{read_place(entry)};
  if (entry["git"].is_map()) entry.allow_keys({"git"});
  const Field fields = entry["git"].is_map() ? entry["git"] : entry;
  if (fields.is_map()) fields.allow_keys({"url", "revision", "ref", "commit"});
  data.url = read_url((fields.is_map() ? fields["url"] : fields).require(section.rule), section,
                      entry["git"].is_map());
  data.revision = read_revision(fields["ref"] ? fields["ref"] : fields["revision"]);
  data.commit = read_revision(fields["commit"]);
  if (job::Url::parse(data.url).kind == Kind::git) {
    if (data.revision.empty()) split_revision(data);
  } else if ((!data.revision.empty() || !data.commit.empty()) && !data.url.empty()) {
    entry.fail("has a revision, but only a git import can; write its URL as git://host/path");
  }
  return data;
}

std::vector<Data> read_section(const Field& field, const Section& section, const std::vector<Data>& mounts) {
  std::vector<Data> all;
  for (const Field& entry : field.entries(section.example)) {
    Data data = read_entry(entry, section);
    if (std::ranges::count(all, data.place, &Data::place) > 0)
      entry.fail("is the same place as an earlier entry; remove one of them");
    for (const Data& mount : mounts) {
      if (mount.place != data.place ? job::is_within(data.place, mount.place) : field.key() != "mount")
        entry.fail("lies in the mount " + document::ticked(mount.place) +
                   ", which is shared; give it a place of its own");
    }
    all.push_back(std::move(data));
  }
  return all;
}

}  // namespace

void read_data(const Field& root, Experiment& experiment) {
  const Section mounts{"{/shared: hostpath:///srv/shared}",
                       {Kind::local},
                       "it must be a folder on the workers, such as hostpath:///srv/shared"};
  const Section imports{
      "{/code: git://host/path}",
      {Kind::local, Kind::git, Kind::s3, Kind::gs},
      "it must be a path, or start with git://, git+https://, git+ssh://, git+file://, s3:// "
      "or gs://"};
  const Section exports{"{/output: s3://bucket/folder}",
                        {Kind::local, Kind::s3, Kind::gs},
                        "it must be a path, or start with s3:// or gs://"};
  std::vector<Data> shared;
  for (const Field& entry : root["mount"].entries(mounts.example)) {
    if (!entry.key().empty()) shared.push_back({job::normal(entry.key())});
  }
  experiment.mounts = read_section(root["mount"], mounts, shared);
  experiment.imports = read_section(root["import"], imports, shared);
  experiment.exports = read_section(root["export"], exports, shared);
  const std::string state = experiment.checkpoint.dir.empty() ? "" : job::normal(experiment.checkpoint.dir);
  if (!state.empty() &&
      std::ranges::any_of(shared, [&](const Data& mount) { return job::is_within(mount.place, state); }))
    root["checkpoint"]["dir"].refuse(
        "it is emptied for each attempt, so it cannot be a mount or hold one; name a folder of its own");
  for (const Data& output : experiment.exports) {
    const auto is_inside = [&](const Data& mount) {
      return mount.place != output.place && job::is_within(mount.place, output.place);
    };
    if (std::ranges::any_of(shared, is_inside))
      root["export"][output.place].fail("has a mount inside it; export a folder beside the mount");
  }

  for (const Data& import : experiment.imports) {
    const job::Url url = job::Url::parse(import.url);
    if (url.kind == Kind::local && fs::path(url.target).is_relative() &&
        std::ranges::count(experiment.files, url.target) == 0)
      experiment.files.push_back(url.target);
  }
}

}  // namespace ratchet::experiment
