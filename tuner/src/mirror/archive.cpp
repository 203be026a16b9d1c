#include "mirror/archive.hpp"

#include <algorithm>
#include <cinttypes>
#include <cstdio>

#include <fmt/format.h>

#include <ratchet/experiment.hpp>

#include "mirror/record_codec.hpp"
#include "os/scratch.hpp"
#include "store/file.hpp"

namespace ratchet::mirror {
namespace {

namespace fs = std::filesystem;

std::string text_of(const Term& term) { return fmt::format("{:06}-{:016x}", term.number, term.nonce); }

std::string name_of(const Claim& claim) {
  const std::string name =
      fmt::format("terms/{}-{:016x}-{:016x}", text_of(claim.term), claim.identity, claim.head);
  return claim.after ? fmt::format("{}-after-{}-{}", name, text_of(claim.after->term), claim.after->number)
                     : name;
}

template <class Ids>
void add_names(const Ids& ids, std::vector<std::string>& names) {
  for (const auto& id : ids) names.push_back(mirror::name_of(id));
}

bool is_mirror_folder(const fs::path& path) {
  std::error_code unreadable;
  return fs::is_directory(path / "terms", unreadable) && !fs::exists(path / "experiment.db", unreadable) &&
         !fs::exists(path / "queue.json", unreadable);
}

}  // namespace

std::string name_of(const StateId& state) {
  return fmt::format("states/{}/{:08}", text_of(state.term), state.number);
}

std::string name_of(const ObjectId& object) {
  return fmt::format("objects/{}/{:08}-{}", text_of(object.state.term), object.state.number, object.index);
}

bool names_mirror(const fs::path& path) {
  std::error_code unreadable;
  return path.native().find("://") != std::string::npos || is_mirror_folder(path) ||
         (!fs::exists(path, unreadable) && is_mirror_folder(fs::absolute(path).parent_path()));
}

bool Archive::require_mirror() {
  std::vector<std::string> names = place_->top();
  std::erase(names, "lost+found");
  const auto has = [&](const char* name) { return std::ranges::count(names, name) > 0; };
  if (has("experiment.db") || has("queue.json"))
    throw InputError(
        address_.text +
        " is a head's own folder or a backup, and no mirror; to go on from it, give it as --dir");
  if (names.empty() || has("terms") || (has("states") && has("objects"))) return !names.empty();
  throw InputError(address_.text + " is no mirror, and not empty: it holds " + names.front() +
                   "; choose another place");
}

// A name counts only if it is what its numbers give, so other files are never read or removed.

std::set<Claim> Archive::claims() {
  std::set<Claim> claims;
  for (const auto& [name, size] : place_->list("terms")) {
    Claim claim;
    StateId after;
    const int parts =
        std::sscanf(name.c_str(),
                    "%" SCNd64 "-%" SCNx64 "-%" SCNx64 "-%" SCNx64 "-after-%" SCNd64 "-%" SCNx64 "-%" SCNd64,
                    &claim.term.number, &claim.term.nonce, &claim.identity, &claim.head, &after.term.number,
                    &after.term.nonce, &after.number);
    if (parts > 4) claim.after = after;
    if (name_of(claim) == "terms/" + name) claims.insert(claim);
  }
  return claims;
}

std::set<StateId> Archive::states() {
  std::set<StateId> states;
  for (const auto& [name, size] : place_->list("states")) {
    StateId id;
    std::sscanf(name.c_str(), "%" SCNd64 "-%" SCNx64 "/%" SCNd64, &id.term.number, &id.term.nonce,
                &id.number);
    if (name_of(id) == "states/" + name) states.insert(id);
  }
  return states;
}

std::map<ObjectId, std::uint64_t> Archive::objects() {
  std::map<ObjectId, std::uint64_t> objects;
  for (const auto& [name, size] : place_->list("objects")) {
    ObjectId id;
    std::sscanf(name.c_str(), "%" SCNd64 "-%" SCNx64 "/%" SCNd64 "-%" SCNd64, &id.state.term.number,
                &id.state.term.nonce, &id.state.number, &id.index);
    if (name_of(id) == "objects/" + name) objects[id] = size;
  }
  return objects;
}

std::map<StateId, Record> Archive::read(const std::set<StateId>& states) {
  std::map<StateId, Record> records;
  if (states.empty()) return records;
  const os::Scratch scratch(folder_);
  std::vector<std::string> names;
  add_names(states, names);
  place_->download(names, scratch.path());
  for (const StateId& id : states) {
    if (std::optional<Record> record =
            decode(id, store::read_file(scratch.path() / name_of(id)), address_.text))
      records[id] = std::move(*record);
  }
  return records;
}

void Archive::put(const std::string& name, const std::string& bytes) {
  const os::Scratch scratch(folder_);
  fs::create_directories((scratch.path() / name).parent_path());
  store::write_file(scratch.path() / name, bytes);
  place_->upload(scratch.path(), {name});
}

void Archive::write(const Claim& claim) {
  if (!claim.after) place_->prepare();
  put(name_of(claim), "\n");
}

void Archive::write(const StateId& id, const Record& record) { put(name_of(id), encode(id, record)); }

void Archive::send(const std::vector<ObjectId>& objects) {
  std::vector<std::string> names;
  add_names(objects, names);
  // rclone would pass over a file that is not there, and the state would then name what the mirror lacks.
  for (const std::string& name : names) {
    if (!fs::exists(folder_ / name)) throw std::runtime_error((folder_ / name).string() + " is gone");
  }
  place_->upload(folder_, names);
}

void Archive::remove(const std::set<StateId>& states, const std::set<ObjectId>& objects) {
  std::vector<std::string> names;
  add_names(states, names);
  add_names(objects, names);
  place_->remove(names);
}

}  // namespace ratchet::mirror
