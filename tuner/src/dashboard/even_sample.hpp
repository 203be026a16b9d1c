#pragma once

#include <cstddef>
#include <vector>

namespace ratchet::dashboard {

/// At most `most` of the items, evenly spread, with the first and the last among them.
template <class T>
std::vector<T> even_sample(std::vector<T> items, std::size_t most) {
  if (items.size() <= most) return items;
  std::vector<T> sample;
  for (std::size_t i = 0; i < most; ++i)
    sample.push_back(items[i == 0 ? 0 : i * (items.size() - 1) / (most - 1)]);
  return sample;
}

}  // namespace ratchet::dashboard
