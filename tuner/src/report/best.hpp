#pragma once

#include <filesystem>
#include <iosfwd>
#include <optional>
#include <string>

#include "store/reader.hpp"

namespace ratchet::report {

/// The best result whose model is saved, or under `score: last` the best trial's last such result. If no
/// model is saved at all, it is the best result.
struct Best {
  struct Unsaved {
    TrialId trial{};
    std::int64_t iteration = 0;
    double value = 0;
  };

  TrialId trial{};
  core::TrialState state = core::TrialState::completed;
  std::int64_t revision = 0;
  std::string config;  ///< JSON
  std::int64_t iteration = 0;
  double value = 0;
  std::optional<core::CheckpointRecord> checkpoint;  ///< of that result, without its manifest
  std::optional<Unsaved> unsaved;                    ///< the result that would be best if it had a model

  /// Where `copy_best` put the config; empty if nothing was copied.
  std::filesystem::path copied_config;
  std::int64_t newest_revision = 0;
};

/// Throws std::runtime_error, saying why, if there is none yet.
Best find_best(store::Reader& reader);

/// Copies the files of the best checkpoint, if there is one, into `to`, and adds config.json (or
/// ratchet-config.json, if the checkpoint has that name taken). Each file is checked against its hash. If a
/// live head prunes the checkpoint meanwhile, it takes the one that is best then. Throws InputError unless
/// `to` is missing or an empty folder, and leaves nothing there if it fails.
Best copy_best(const store::Folder& folder, const store::Reopen& reopen, const std::filesystem::path& to);

void best_json(const store::Folder& folder, const Best& best, std::ostream& out);
void best_text(const store::Folder& folder, const Experiment& settings, const Best& best, std::ostream& out);

inline void best_json(const store::Folder& folder, store::Reader& reader, std::ostream& out) {
  best_json(folder, find_best(reader), out);
}
inline void best_text(const store::Folder& folder, store::Reader& reader, std::ostream& out) {
  best_text(folder, reader.settings(), find_best(reader), out);
}

}  // namespace ratchet::report
