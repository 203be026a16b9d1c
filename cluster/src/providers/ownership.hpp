#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "providers/cluster.hpp"

// Clusters may share a name, and an engine lists the machines of all of them. So each machine's name also has
// the id of its cluster, and that of the head which started it.
namespace ratchet::providers {

/// HEAD: the folder of the head that `up` starts.
std::filesystem::path head_folder_for(const Cluster& cluster);

/// Six hexadecimal digits that follow from the user and the cluster file's path, so that `down` needs no
/// record. A file that was moved or renamed while its cluster was up keeps the id that HEAD has.
std::string cluster_id(const Cluster& cluster);

/// The same after a restart or a move of a head's provider folder, but different in a copy of it, whose head
/// would otherwise stop the first one's machines.
std::uint64_t head_id(const std::filesystem::path& folder);

/// For a head that has announced its id before it had this folder. `earlier` are those of the heads that it
/// has taken over from, through a mirror.
void set_head_ids(const std::filesystem::path& folder, std::uint64_t id,
                  const std::set<std::uint64_t>& earlier);
/// The beginnings of the names of those heads' machines, which are this head's to release.
std::vector<std::string> earlier_prefixes(const std::string& cluster, const std::filesystem::path& folder);

/// A file in HEAD that says whose it is, from `up` until `down`.
struct Claim {
  std::filesystem::path path;
  std::string text;
};
Claim claim_of(const Cluster& cluster, const std::string& id);
void claim_head_folder(const Cluster& cluster);
void release_head_folder(const Cluster& cluster);
/// The file of another cluster that is up, and has the same HEAD.
std::optional<std::filesystem::path> rival_of(const Cluster& cluster);

/// Tells the workers of one cluster from those of others with the same name.
class Ownership {
 public:
  explicit Ownership(const Cluster& cluster);
  bool owns(const std::string& instance) const;

 private:
  std::string name_;
  std::string id_;
  std::vector<std::string> prefixes_;  ///< of the workers that HEAD's heads have started
};

}  // namespace ratchet::providers
