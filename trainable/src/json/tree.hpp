#pragma once

#include <string>

#include <nlohmann/json.hpp>

namespace ratchet::json {

/// Returns the text of an nlohmann tree, on one line unless `indent` is given. Bytes that are not UTF-8
/// become U+FFFD.
///
/// This is for a document that is a tree already, because it is also parsed or merged. Anything else is
/// written with the `Writer` of writer.hpp, which builds no tree.
template <class Tree>
std::string dump(const Tree& tree, int indent = -1, bool ascii_only = false) {
  return tree.dump(indent, ' ', ascii_only, Tree::error_handler_t::replace);
}

}  // namespace ratchet::json
