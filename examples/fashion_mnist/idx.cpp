#include "idx.hpp"

#include <zlib.h>

#include <memory>
#include <stdexcept>
#include <string>

namespace {

constexpr std::int64_t kUnsignedBytes = 0x800;
constexpr std::int64_t kMaxBytes = std::int64_t{1} << 30;

}  // namespace

Idx read_idx(std::filesystem::path path, int dimensions) {
  if (!std::filesystem::exists(path)) path += ".gz";
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rb"), gzclose);
  if (!file) {
    throw std::runtime_error("cannot read " + path.string() +
                             "; install dataset-fashion-mnist, or set `data` to a folder of IDX files");
  }
  const auto read = [&](std::int64_t count) {
    std::vector<std::uint8_t> bytes(static_cast<std::size_t>(count));
    if (gzfread(bytes.data(), 1, bytes.size(), file.get()) != bytes.size()) {
      throw std::runtime_error(path.string() + " is cut short or damaged");
    }
    return bytes;
  };
  const auto read_number = [&] {
    std::int64_t number = 0;
    for (const std::uint8_t byte : read(4)) number = number * 256 + byte;
    return number;
  };

  if (read_number() != kUnsignedBytes + dimensions) {
    throw std::runtime_error(path.string() + " is not an IDX file of bytes in " + std::to_string(dimensions) +
                             " dimensions");
  }
  Idx idx;
  std::int64_t count = 1;
  for (int i = 0; i < dimensions; ++i) {
    count *= idx.shape.emplace_back(read_number());
    if (count > kMaxBytes) throw std::runtime_error(path.string() + " is over this example's limit of 1 GiB");
  }
  idx.bytes = read(count);
  return idx;
}
