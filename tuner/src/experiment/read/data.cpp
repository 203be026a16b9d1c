// `import`, `mount` and `export`.
#include <algorithm>

#include "experiment/document/wording.hpp"
#include "experiment/read/readers.hpp"
#include "job/url.hpp"

namespace ratchet::experiment {
namespace {

namespace fs = std::filesystem;
using Data = Experiment::Data;
using Kind = job::Url::Kind;

constexpr std::string_view kMountExample = "{/shared: hostpath:///srv/shared}";

constexpr auto kSourceHints = std::to_array<Hint>({
    {"credential_name", "git uses the worker's credential helper or ssh key, and the job's `env`; remove it"},
    {"branch", "here that is `revision`"},
});

/// What the entries of one of these keys may name.
struct Sources {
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

/// For the URLs of storage that only another platform has.
std::optional<std::string_view> advice_on(std::string_view url) {
  if (url.starts_with("hf://"))
    return "Ratchet does not fetch from Hugging Face; add `hf download REPOSITORY --local-dir FOLDER` to "
           "`run`";
  if (url.starts_with("volume://") || url.starts_with("vessl-"))
    return "Ratchet has no storage of its own; use a bucket (s3:// or gs://), or a folder on the workers "
           "(hostpath:///path)";
  return std::nullopt;
}

std::string read_url(const Field& field, const Sources& sources, bool is_git) {
  std::string text = read_path(field);
  if (!field.is_scalar()) return text;
  if (is_git && !text.starts_with("git@") && text.find("://") == std::string::npos) text = "git://" + text;
  if (is_git && !text.starts_with("git")) text = "git+" + text;
  const std::optional<std::string_view> advice = advice_on(text);
  const job::Url url = job::Url::parse(text);
  const bool is_bucket = url.kind == Kind::s3 || url.kind == Kind::gs;
  if (job::without_passwords(text) != text) {
    field.fail(
        "has a password or a token in its URL, which would be stored; give it under `env`, or to git's "
        "credential helper");
  } else if (advice) {
    field.refuse(std::string(*advice));
  } else if (std::ranges::count(sources.kinds, url.kind) == 0 || url.target.empty() ||
             url.target.ends_with("://") || text.starts_with("git@")) {
    field.refuse(sources.rule);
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

Data read_entry(const Field& entry, const Sources& sources) {
  Data data{read_place(entry)};
  if (entry["git"].is_map()) entry.allow_keys({"git"});
  const Field fields = entry["git"].is_map() ? entry["git"] : entry;
  if (fields.is_map()) fields.allow_keys({"url", "revision", "ref", "commit"}, kSourceHints);
  data.url = read_url((fields.is_map() ? fields["url"] : fields).require(sources.rule), sources,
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

std::vector<Data> read_entries(const Field& field, const Sources& sources, const Field& root) {
  const std::vector<std::string> mounts = mounted_places(root);
  std::vector<Data> all;
  for (const Field& entry : field.entries(sources.example)) {
    Data data = read_entry(entry, sources);
    if (std::ranges::count(all, data.place, &Data::place) > 0)
      entry.fail("is the same place as an earlier entry; remove one of them");
    for (const std::string& mount : mounts) {
      if (mount != data.place ? job::is_within(data.place, mount) : field.key() != "mount")
        entry.fail("lies in the mount " + document::ticked(mount) +
                   ", which is shared; give it a place of its own");
    }
    all.push_back(std::move(data));
  }
  return all;
}

}  // namespace

std::vector<std::string> mounted_places(const Field& root) {
  std::vector<std::string> places;
  for (const Field& entry : root["mount"].entries(kMountExample)) {
    if (!entry.key().empty()) places.push_back(job::normal(entry.key()));
  }
  return places;
}

void read_imports(const Field& field, Draft& draft) {
  const Sources sources{
      "{/code: git://host/path}",
      {Kind::local, Kind::git, Kind::s3, Kind::gs},
      "it must be a path, or start with git://, git+https://, git+ssh://, git+file://, s3:// or gs://"};
  Experiment& experiment = draft.experiment;
  experiment.imports = read_entries(field, sources, draft.root);
  for (const Data& import : experiment.imports) {
    const job::Url url = job::Url::parse(import.url);
    if (url.kind == Kind::local && fs::path(url.target).is_relative() &&
        std::ranges::count(experiment.files, url.target) == 0)
      experiment.files.push_back(url.target);
  }
}

void read_mounts(const Field& field, Draft& draft) {
  const Sources sources{
      kMountExample, {Kind::local}, "it must be a folder on the workers, such as hostpath:///srv/shared"};
  draft.experiment.mounts = read_entries(field, sources, draft.root);
}

void read_exports(const Field& field, Draft& draft) {
  const Sources sources{"{/output: s3://bucket/folder}",
                        {Kind::local, Kind::s3, Kind::gs},
                        "it must be a path, or start with s3:// or gs://"};
  draft.experiment.exports = read_entries(field, sources, draft.root);
}

}  // namespace ratchet::experiment
