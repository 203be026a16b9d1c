#pragma once

#include <ratchet/experiment.hpp>

#include "core/opening.hpp"

namespace ratchet::head {

/// Works out what an experiment's trials would run now.
core::CodeSighting look_at_code(const Experiment& settings);

/// For a folder of format 1, which stored its settings but nothing of its code. The code is taken to be as it
/// is `now`.
core::Revision unrecorded_revision(Experiment stored, const Experiment& settings, core::Revision now);

/// Notices when an experiment's code changes.
class RevisionWatch {
 public:
  explicit RevisionWatch(core::CodeSighting code) : code_(std::move(code)) {}

  const core::CodeSighting& code() const { return code_; }
  /// Checks the files, and returns whether it has. That takes a hundredth of the time at most, but it is
  /// never put off when the last running trial has just ended.
  bool refresh(const Experiment& settings, bool has_running_trials);

 private:
  core::CodeSighting code_;
  double checked_at_ = 0;  ///< a Unix time
  Seconds check_at_ = 0;
  Seconds search_at_ = 0;
  bool had_running_trials_ = false;
};

}  // namespace ratchet::head
