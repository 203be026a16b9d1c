#include "providers/release_notes.hpp"

#include <fstream>

#include <fmt/format.h>

#include "os/loop.hpp"
#include "providers/ownership.hpp"
#include "providers/provision.hpp"

namespace ratchet::providers {
namespace {

std::filesystem::path notes_of(const Cluster& cluster) {
  return home_folder() / cluster_folder(cluster) / ("released-" + cluster_id(cluster));
}

}  // namespace

// A note that cannot be written is no reason for `down` to fail.
void note_release(const Cluster& cluster) {
  std::error_code ignored;
  create_directories(notes_of(cluster).parent_path(), ignored);
  std::ofstream(notes_of(cluster), std::ios::app) << fmt::format("{}\n", os::unix_time());
}

std::optional<double> release_time(const Cluster& cluster, double since) {
  std::ifstream notes(notes_of(cluster));
  for (double time = 0; notes >> time;) {
    if (time > since) return time;
  }
  return std::nullopt;
}

}  // namespace ratchet::providers
