#pragma once

#include <optional>
#include <set>

#include "script/script_io.hpp"

namespace ratchet::script {

/// Follows what a script writes into its exports. A script may run on past the result at which its trial
/// ends or is saved, and the exports of that result must not hold a later model. They have evidence of their
/// own, since writing there is no sign that the script can resume.
class ExportTrail {
 public:
  /// `io` must outlive it.
  ExportTrail(ExportIo& io, Side declared, Mark start);

  /// It is told the script's results, and its touches of the exports.
  Evidence& evidence() { return evidence_; }
  const Evidence& evidence() const { return evidence_; }

  /// What a look at the exports has found.
  void on_look(const std::vector<FileChange>& changes, Moment at);
  /// Whether `copy` would be of use.
  bool wants_copy() const { return evidence_.wants_snapshot(); }
  /// Copies what the last look found. The copy counts once another look has shown that it is whole.
  void copy();
  /// Judges the evidence. No result that is still to come has an order below `horizon`.
  void review(std::int64_t horizon, Seconds now);

  /// Whether the evidence cannot tell this result's exports from those of the next.
  bool is_in_doubt_about(std::int64_t result) const;
  /// Sets the exports of this result aside.
  void hold(ExportIo::Purpose purpose, std::int64_t result);

 private:
  ExportIo& io_;
  Evidence evidence_;
  SnapshotId newest_ = ExportIo::kFirstSnapshot;
  std::set<SnapshotId> copies_{newest_};
  std::int64_t looked_at_ = 0;
  std::optional<std::int64_t> copied_at_;  ///< until the look that follows the newest copy
};

}  // namespace ratchet::script
