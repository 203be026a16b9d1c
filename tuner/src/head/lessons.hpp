#pragma once

#include <vector>

#include <ratchet/experiment.hpp>

#include "core/records.hpp"

namespace ratchet::head {

/// Reads each folder of `learn_from` from which `known` has no lesson. Of a large experiment it takes the
/// best trials and a sample of the others. It changes nothing. Throws InputError for a folder that can teach
/// nothing.
std::vector<core::Lesson> read_new_lessons(const Experiment& settings,
                                           const std::vector<core::Lesson>& known);

}  // namespace ratchet::head
