#pragma once

#include <span>
#include <string>
#include <string_view>

#include "experiment/document/errors.hpp"
#include "experiment/document/node.hpp"

namespace ratchet::document {

/// The document after `--set a.b=value`. The value is YAML, and an empty one removes the key. Under the
/// `typed_keys` of the top level, a bare name is taken as {type: name} when a key is set inside it.
NodePtr with_override(const NodePtr& root, const std::string& assignment,
                      std::span<const std::string_view> typed_keys, Errors& errors);

}  // namespace ratchet::document
