#pragma once

#include <map>
#include <optional>
#include <vector>

#include <ratchet/metrics.hpp>

#include "chaos/fault.hpp"
#include "store/reader.hpp"

namespace ratchet::chaos {

/// A trial's results, by iteration.
using History = std::map<std::int64_t, Metrics>;

/// How an attempt began.
struct Beginning {
  std::int64_t iteration = 0;
  bool restored = false;                 ///< it loaded a checkpoint that its own trial had saved
  std::optional<core::EndReason> after;  ///< how the attempt before it ended
  std::optional<Fault> fault;            ///< that ended the attempt before it
};

/// What happened to a trial under faults, without its results.
struct RecordedTrial {
  core::TrialRecord record;
  std::vector<core::AttemptRecord> attempts;
  std::vector<Beginning> beginnings;  ///< one for each attempt
  std::int64_t saves = 0;

  std::int64_t id() const { return static_cast<std::int64_t>(record.id); }
  std::int64_t iteration() const { return record.progress.iteration(); }
  /// The iteration of the parent's checkpoint that it started from; 0 if it started from none.
  std::int64_t cloned_at() const;
  /// Of the attempt whose result for this iteration stands.
  Beginning beginning_before(std::int64_t result) const;
  /// How often it was restored after a fault, and then gave results.
  std::int64_t restores() const;
};

/// By id, which is also the index.
std::vector<RecordedTrial> read_trials(store::Reader& reader);
History read_history(store::Reader& reader, TrialId trial);

/// One for each strike that cut an attempt short, of a trial that has results to compare.
std::vector<Fault> landed_faults(const std::vector<Strike>& strikes,
                                 const std::vector<RecordedTrial>& trials);

}  // namespace ratchet::chaos
