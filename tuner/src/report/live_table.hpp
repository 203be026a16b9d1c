#pragma once

#include <string>
#include <vector>

#include "core/records.hpp"
#include "report/live_state.hpp"

// The text of the progress view.
namespace ratchet::report {

struct Screen {
  std::size_t width = 80;
  std::size_t height = 24;
  bool has_colour = false;
};

/// Fewer lines than the screen has, each narrower than it, without line breaks.
std::vector<std::string> live_table(const LiveState& state, const Screen& screen);

/// One line, with its line break.
std::string progress_line(const LiveState& state, double now);

/// One or more lines, each with its line break.
std::string note_lines(const core::Note& note, bool has_colour);

}  // namespace ratchet::report
