#pragma once

#include <filesystem>
#include <string>

#include "core/records.hpp"

namespace ratchet::store {

/// Names the files of an experiment's folder. It touches none of them.
class Folder {
 public:
  explicit Folder(const std::filesystem::path& path) {
    // `..` stays, since it means something else after a link.
    for (const auto& part : std::filesystem::absolute(path)) {
      if (!part.empty() && part != ".") root_ /= part;
    }
  }

  const std::filesystem::path& root() const { return root_; }
  std::filesystem::path database() const { return root_ / "experiment.db"; }
  std::filesystem::path settings() const { return root_ / "experiment.yaml"; }
  std::filesystem::path join_file() const { return root_ / "join.json"; }
  std::filesystem::path lock_file() const { return root_ / "head.lock"; }
  /// For the head's unpublished files.
  std::filesystem::path staging() const { return root_ / "staging"; }
  /// For what a head knows of its mirror, and what is on its way there or back.
  std::filesystem::path mirror() const { return root_ / ".mirror"; }

  std::filesystem::path trials() const { return root_ / "trials"; }
  std::filesystem::path trial(TrialId id) const {
    return trials() / std::to_string(static_cast<std::int64_t>(id));
  }
  std::filesystem::path log(TrialId id) const { return trial(id) / "log.txt"; }
  /// The head rotates a log by renaming it to this.
  std::filesystem::path older_log(TrialId id) const { return trial(id) / "log.1.txt"; }

  std::filesystem::path checkpoints(TrialId id) const { return trial(id) / "checkpoints"; }
  std::filesystem::path checkpoint(const core::CheckpointName& name) const {
    std::string leaf = std::to_string(name.iteration);
    if (name.part != 0) leaf.append(".").append(std::to_string(name.part));
    return checkpoints(name.trial) / leaf;
  }

 private:
  std::filesystem::path root_;
};

}  // namespace ratchet::store
