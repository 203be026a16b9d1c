#pragma once

#include <functional>

#include <ratchet/experiment.hpp>

#include "core/writes.hpp"

namespace ratchet::core {

/// Calls its second argument with each stored result of the trial, by iteration.
using HistoryReader = std::function<void(TrialId, const std::function<void(const Result&)>&)>;

/// Tells an experiment's past in the terms of its present settings, from the results. Each trial gets a
/// report wherever the present scheduler would have judged it. With `has_new_limits`, every summary of
/// results is worked out again. No stored decision changes. `stored` is brought up to date, and `writes` does
/// the same for the store.
void retell(const Experiment& settings, bool has_new_limits, const HistoryReader& read_history,
            Stored& stored, Writes& writes);

}  // namespace ratchet::core
