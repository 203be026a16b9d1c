#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "experiment/document/field.hpp"
#include "experiment/yaml.hpp"

// The parts of the conversion of a Weights & Biases sweep. Each reports mistakes to its field.
namespace ratchet::experiment::wandb {

using document::Field;
using Remarks = std::vector<std::string>;

struct ConvertedSpace {
  Settings parameters;
  bool has_lists_or_nulls = false;
};

/// Remarks on each key of the mapping that is not among `carried`. `prefix` is its path with a dot.
void name_other_keys(const Field& mapping, const std::string& prefix,
                     std::initializer_list<std::string_view> carried, Remarks& remarks);

/// A nested parameter gets a name with dots.
ConvertedSpace space_of(const Field& parameters, Remarks& remarks);

/// The shell command for the sweep's `command` and `program`.
std::string command_of(const Field& sweep, const ConvertedSpace& space, Remarks& remarks);

}  // namespace ratchet::experiment::wandb
