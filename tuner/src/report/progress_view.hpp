#pragma once

#include <memory>
#include <thread>

#include "core/records.hpp"
#include "report/live_state.hpp"

namespace ratchet::report {

/// What `ratchet run` shows. On a terminal, notes scroll above a table that is redrawn in place; elsewhere
/// they are plain lines, with a line of progress every ten seconds.
///
/// A thread of its own does the writing, so `note` and `update` never wait, even for a stopped terminal or a
/// full pipe. Until `finish`, nothing else should write to the same terminal: send a note instead.
class ProgressView {
 public:
  /// The descriptor stays the caller's.
  explicit ProgressView(int descriptor);
  ProgressView(const ProgressView&) = delete;
  ProgressView& operator=(const ProgressView&) = delete;
  ~ProgressView();

  /// Shows the note's time and text. A flood of notes of kind `trial` is thinned out. Others are dropped only
  /// when megabytes of them are waiting. A line says how many were left out.
  void note(const core::Note& note);
  void update(const LiveState& state);

  /// Writes what is waiting and the last state, and leaves the cursor below. It gives up once nothing could
  /// be written for a few seconds. Later calls of any method do nothing.
  void finish();

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
  std::thread writer_;
};

}  // namespace ratchet::report
