#pragma once

#include "experiment/read/readers.hpp"

// The steps of reading a whole experiment file.
namespace ratchet::experiment {

/// For text that `to_yaml` has written.
document::NodePtr parse_written(std::string_view text, const std::string& origin, document::Errors& errors);

/// Each override is `a.b=value`, as for `--set`.
document::NodePtr with_overrides(document::NodePtr root, const std::vector<std::string>& overrides,
                                 document::Errors& errors);

/// `defaults` has the default name and the folder. Throws InputError.
Experiment read_experiment(const document::Node& document, document::Errors& errors, Experiment defaults,
                           bool needs_trainable);

}  // namespace ratchet::experiment
