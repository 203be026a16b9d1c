#include "transfer/hasher.hpp"

#include <fcntl.h>
#include <xxhash.h>

#include <new>
#include <string>

#include "os/file.hpp"

namespace ratchet::transfer {

Hasher::Hasher() : state_(XXH3_createState(), [](XXH3_state_s* state) { XXH3_freeState(state); }) {
  if (!state_) throw std::bad_alloc();
  XXH3_128bits_reset(state_.get());
}

void Hasher::add(std::string_view bytes) { XXH3_128bits_update(state_.get(), bytes.data(), bytes.size()); }

std::uint64_t Hasher::add_file(const std::filesystem::path& path) {
  const os::File file(path, O_RDONLY);
  constexpr std::uint64_t kReadBytes = 64 << 10;
  std::string buffer(std::min(file.size() + 1, kReadBytes), '\0');
  std::uint64_t size = 0;
  while (const std::size_t count = file.read_at(size, buffer.data(), buffer.size())) {
    add({buffer.data(), count});
    size += count;
  }
  return size;
}

Hash Hasher::finish() {
  const XXH128_hash_t hash = XXH3_128bits_digest(state_.get());
  XXH3_128bits_reset(state_.get());
  return {hash.high64, hash.low64};
}

Hash hash_of(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.high64, hash.low64};
}

}  // namespace ratchet::transfer
