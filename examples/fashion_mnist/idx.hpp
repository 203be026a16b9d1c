#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

/// An array of bytes from a file in the IDX format, which MNIST and its look-alikes use.
struct Idx {
  std::vector<std::int64_t> shape;
  std::vector<std::uint8_t> bytes;
};

/// Reads `path`, or else `path`.gz. Throws unless it holds a whole array with that many dimensions.
Idx read_idx(std::filesystem::path path, int dimensions);
