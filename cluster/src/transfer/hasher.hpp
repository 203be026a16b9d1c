#pragma once

#include <filesystem>
#include <memory>
#include <string_view>

#include "messages/manifest.hpp"

struct XXH3_state_s;

namespace ratchet::transfer {

class Hasher {
 public:
  Hasher();

  void add(std::string_view bytes);
  /// Returns the number of bytes.
  std::uint64_t add_file(const std::filesystem::path& path);

  /// Also begins anew.
  Hash finish();

 private:
  std::unique_ptr<XXH3_state_s, void (*)(XXH3_state_s*)> state_;
};

Hash hash_of(std::string_view bytes);

/// How much of a file is read or sent at once.
inline constexpr std::size_t kChunkBytes = 512 << 10;

}  // namespace ratchet::transfer
