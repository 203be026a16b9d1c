#pragma once

#include "head/run.hpp"

namespace ratchet::view {

/// `head::run`, with its plan, notes and progress on standard error.
head::RunOutcome run_in_view(Experiment settings, const head::RunOptions& options);

}  // namespace ratchet::view
