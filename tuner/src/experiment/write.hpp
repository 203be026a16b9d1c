#pragma once

#include <string>

#include <ratchet/experiment.hpp>

namespace ratchet::experiment {

/// The comment with which `to_yaml` records the parts that no file can hold; empty if there are none.
std::string own_parts_line(const Experiment& experiment);

}  // namespace ratchet::experiment
