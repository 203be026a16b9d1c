#include "providers/ownership.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <sstream>

#include <fmt/format.h>

#include "os/file.hpp"
#include "os/machine.hpp"
#include "os/scratch.hpp"
#include "providers/host.hpp"
#include "providers/provider.hpp"

namespace ratchet::providers {
namespace {

namespace fs = std::filesystem;

fs::path head_folder_beside(const fs::path& file, const std::string& name) {
  return file.parent_path() / "ratchet-heads" / name;
}

fs::path provider_folder(const Cluster& cluster) { return head_folder_for(cluster) / ".cluster"; }
fs::path claim_file(const Cluster& cluster) { return provider_folder(cluster) / "claim"; }

/// The random number in this file, which the first caller draws.
std::uint64_t lasting_number(const fs::path& path) {
  std::uint64_t number = 0;
  if (std::ifstream(path) >> number) return number;
  fs::create_directories(path.parent_path());
  const os::File file(path, O_RDWR | O_CREAT);
  ::flock(file.descriptor(), LOCK_EX);
  if (std::ifstream(path) >> number) return number;
  number = os::random_bits();
  os::File(path, O_WRONLY | O_TRUNC).write(std::to_string(number) + '\n');
  os::sync(path);
  os::sync(path.parent_path());
  return number;
}

std::uint64_t inode_of(const fs::path& path) {
  struct stat facts {};
  if (::stat(path.c_str(), &facts) != 0) os::throw_errno(path.string());
  return facts.st_ino;
}

/// It is kept in the home folder because a laptop changes its host name, and login nodes share a user.
std::string user_id() {
  try {
    return std::to_string(lasting_number(home_folder() / ".ratchet/.user-id"));
  } catch (const std::runtime_error&) {  // a container may have no home folder that it can write
    return fmt::format("{}@{}", ::getuid(), os::host_name());
  }
}

/// FNV-1a. Unlike std::hash it is the same in every build.
std::uint64_t stable_hash(std::string_view text) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char byte : text) hash = (hash ^ byte) * 0x100000001b3;
  return hash ^ hash >> 32;
}

struct Claimant {
  std::string id;
  fs::path file;
};

std::optional<Claimant> claimant_of(const Cluster& cluster) {
  Claimant claimant;
  if (std::ifstream(claim_file(cluster)) >> claimant.id >> claimant.file) return claimant;
  return std::nullopt;
}

/// A file that cannot be examined may still be there.
bool is_gone(const fs::path& file) {
  std::error_code error;
  return fs::status(file, error).type() == fs::file_type::not_found;
}

}  // namespace

fs::path head_folder_for(const Cluster& cluster) { return head_folder_beside(cluster.file, cluster.name); }

std::string cluster_id(const Cluster& cluster) {
  // If the claimant is another file that still exists, this HEAD is a copy or is shared.
  const std::optional<Claimant> claimant = claimant_of(cluster);
  if (claimant && (claimant->file == cluster.file || is_gone(claimant->file))) return claimant->id;
  return name_digits(stable_hash(user_id() + ' ' + cluster.file.string()));
}

std::uint64_t head_id(const fs::path& folder) {
  const std::uint64_t number = lasting_number(folder / "head-id");
  return number ^ inode_of(folder / "head-id");
}

void set_head_ids(const fs::path& folder, std::uint64_t id, const std::set<std::uint64_t>& earlier) {
  fs::create_directories(folder);
  os::File others(folder / "earlier-heads", O_WRONLY | O_CREAT | (earlier.empty() ? 0 : O_TRUNC));
  for (const std::uint64_t other : earlier) others.write(std::to_string(other) + '\n');
  others.sync();
  if (fs::exists(folder / "head-id")) return;
  os::File own(folder / "head-id", O_WRONLY | O_CREAT);
  own.write(std::to_string(id ^ inode_of(folder / "head-id")) + '\n');
  own.sync();
  os::sync(folder);
}

std::vector<std::string> earlier_prefixes(const std::string& cluster, const fs::path& folder) {
  std::vector<std::string> prefixes;
  std::ifstream file(folder / "earlier-heads");
  for (std::uint64_t id = 0; file >> id;) prefixes.push_back(instance_prefix(cluster, id));
  return prefixes;
}

Claim claim_of(const Cluster& cluster, const std::string& id) {
  std::ostringstream text;
  text << id << ' ' << cluster.file << '\n';
  return {claim_file(cluster), text.str()};
}

void claim_head_folder(const Cluster& cluster) {
  const Claim claim = claim_of(cluster, cluster_id(cluster));
  const fs::path draft = fs::path(claim.path).concat(".new");
  os::File(draft, O_WRONLY | O_CREAT | O_TRUNC).write(claim.text);
  fs::rename(draft, claim.path);
}

void release_head_folder(const Cluster& cluster) { os::remove_quietly(claim_file(cluster)); }

std::optional<fs::path> rival_of(const Cluster& cluster) {
  const std::optional<Claimant> claimant = claimant_of(cluster);
  std::error_code error;
  if (!claimant || claimant->file == cluster.file || is_gone(claimant->file) ||
      !fs::equivalent(head_folder_beside(claimant->file, cluster.name), head_folder_for(cluster), error))
    return std::nullopt;
  return claimant->file;
}

Ownership::Ownership(const Cluster& cluster) : name_(cluster.name), id_(cluster_id(cluster)) {
  if (rival_of(cluster) || !fs::exists(provider_folder(cluster) / "head-id")) return;
  prefixes_ = earlier_prefixes(name_, provider_folder(cluster));
  prefixes_.push_back(instance_prefix(name_, head_id(provider_folder(cluster))));
}

bool Ownership::owns(const std::string& instance) const {
  return cluster_id_in(name_, instance) == id_ ||
         std::ranges::any_of(prefixes_,
                             [&](const std::string& prefix) { return instance.starts_with(prefix); });
}

}  // namespace ratchet::providers
