#pragma once

#include <filesystem>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include "report/pick.hpp"

namespace ratchet::report {

/// The flags of `ratchet best` that choose what it names.
struct Selection {
  std::optional<std::int64_t> top;
  std::optional<TrialId> trial;
  std::string where;
};

/// The best result whose model is saved, or under `score: last` the best trial's last such result. If no
/// model is saved at all, it is the best result.
struct Best : Pick {
  std::optional<Pick> unsaved;  ///< the result that would be best if it had a model
  std::string lacking;          ///< a metric for want of which the trial's better last result does not count
  std::vector<Pick> front;
  std::vector<Pick> top;  ///< only for `Selection::top`

  /// Where `copy_best` put the config, or with `top` the folder for each; empty if nothing was copied.
  std::filesystem::path copied_to;
  std::int64_t newest_revision = 0;
  bool is_chosen = false;  ///< by `Selection::trial`
};

/// Throws std::runtime_error, saying why, if there is none yet, and InputError if the selection is wrong.
Best find_best(store::Reader& reader, const Selection& selection = {});

/// "config.json", with "ratchet-" before it for as long as the checkpoint has that name taken.
std::string config_file_beside(const Manifest& checkpoint);

/// Copies the files of the best checkpoint, if there is one, into `to`, and adds config.json (or
/// ratchet-config.json, if the checkpoint has that name taken). With `top`, each gets a folder trial-N there.
/// Each file is checked against its hash. If a live head prunes a checkpoint meanwhile, it takes what is best
/// then. Throws InputError unless `to` is missing or an empty folder, and leaves nothing there if it fails.
Best copy_best(const store::Folder& folder, const store::Reopen& reopen, const std::filesystem::path& to,
               const Selection& selection = {});

void write_best_json(const store::Folder& folder, const Best& best, std::ostream& out);
void write_best_text(const store::Folder& folder, const Experiment& settings, const Best& best,
                     std::ostream& out);
/// A table of picks, under a title. It shows `most` at most, spread evenly from the first to the last.
void write_picks(std::string_view title, const std::vector<Pick>& picks, std::size_t most, std::ostream& out);

inline void best_json(const store::Folder& folder, store::Reader& reader, std::ostream& out) {
  write_best_json(folder, find_best(reader), out);
}
inline void best_text(const store::Folder& folder, store::Reader& reader, std::ostream& out) {
  write_best_text(folder, reader.settings(), find_best(reader), out);
}

}  // namespace ratchet::report
