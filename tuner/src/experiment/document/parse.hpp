#pragma once

#include <cstddef>
#include <filesystem>
#include <string_view>

#include "experiment/document/errors.hpp"
#include "experiment/document/node.hpp"

namespace ratchet::document {

inline constexpr std::size_t kMiB = std::size_t{1} << 20;

struct Limits {
  std::size_t bytes = kMiB;
  std::size_t depth = 32;
  std::size_t values = 100'000;  ///< after aliases
  std::size_t text = 8 * kMiB;   ///< bytes of keys and scalars, after aliases
};

/// Parses one YAML or JSON document that begins at `start`. Adds to `errors` what leaves the rest readable,
/// such as a duplicate key, and throws InputError on bad syntax or past a limit.
NodePtr parse(std::string_view text, const Place& start, Errors& errors, const Limits& limits = {});

/// The same for a file, of which it reads no more than the limit.
NodePtr parse_file(const std::filesystem::path& path, Errors& errors);

}  // namespace ratchet::document
