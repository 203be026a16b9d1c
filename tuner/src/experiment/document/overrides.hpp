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

/// What `a.b=value` would replace, or the list that holds it; null if the document has no such key.
const Node* target_of(const Node& root, std::string_view assignment);

/// Whether two nodes have the same content, whatever the order of their keys. Either may be null.
bool says_the_same(const Node* one, const Node* other);

}  // namespace ratchet::document
