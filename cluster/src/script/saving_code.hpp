#pragma once

#include <optional>

#include "script/code_lines.hpp"

namespace ratchet::script {

/// Whether a loop saves and then gives a result, with nothing between the two that could train the model.
/// None if no loop is seen to do both.
std::optional<bool> reports_what_it_saved(const Lines& lines);

/// Whether it evaluates, or shows a score, on the way to a loop of training.
bool may_evaluate_first(const Lines& lines);

/// Whether it hands a save to another thread or process, and goes on meanwhile.
bool saves_in_background(const Lines& lines);

}  // namespace ratchet::script
