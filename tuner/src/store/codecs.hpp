#pragma once

#include <endian.h>

#include <bit>
#include <cstring>
#include <map>
#include <memory>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <ratchet/criteria.hpp>

#include "messages/ids.hpp"
#include "messages/manifest.hpp"
#include "messages/resources.hpp"
#include "store/table.hpp"

// The values that fill one column with a list. Decoding throws std::runtime_error if the bytes are damaged.
namespace ratchet::store {

/// Each entry has its kind, size, high hash and low hash as 64-bit little-endian words, then its path, and
/// then a NUL. A path outside the checkpoint's folder counts as damage.
template <>
struct Codec<std::shared_ptr<const Manifest>> {
  static constexpr const char* kType = "BLOB";
  static std::string encode(const std::shared_ptr<const Manifest>& manifest);
  static std::shared_ptr<const Manifest> decode(std::string_view blob);
};

/// A JSON array that has the name, the size and the device of each amount.
template <>
struct Codec<Resources> {
  static constexpr const char* kType = "TEXT";
  static std::string encode(const Resources& resources);
  static Resources decode(std::string_view text);
};

/// Each item as a little-endian 64-bit word.
template <class Item>
requires(std::is_scalar_v<Item> && sizeof(Item) == 8) struct Codec<std::vector<Item>> {
  static constexpr const char* kType = "BLOB";

  static std::string encode(const std::vector<Item>& items) {
    std::string blob;
    for (const Item item : items) {
      const std::uint64_t word = htole64(std::bit_cast<std::uint64_t>(item));
      blob.append(reinterpret_cast<const char*>(&word), sizeof word);
    }
    return blob;
  }

  static std::vector<Item> decode(std::string_view blob) {
    if (blob.size() % sizeof(Item) != 0)
      throw std::runtime_error("the experiment's database has a damaged list");
    std::vector<Item> items;
    for (std::uint64_t word = 0; !blob.empty(); blob.remove_prefix(sizeof word)) {
      std::memcpy(&word, blob.data(), sizeof word);
      items.push_back(std::bit_cast<Item>(le64toh(word)));
    }
    return items;
  }
};

/// As a list.
template <>
struct Codec<std::set<TrialId>> {
  static constexpr const char* kType = "BLOB";
  static std::string encode(const std::set<TrialId>& trials);
  static std::set<TrialId> decode(std::string_view blob);
};

/// As a list, with trials and their numbers in turn.
template <>
struct Codec<std::map<TrialId, std::int64_t>> {
  static constexpr const char* kType = "BLOB";
  static std::string encode(const std::map<TrialId, std::int64_t>& numbers);
  static std::map<TrialId, std::int64_t> decode(std::string_view blob);
};

/// Each text is ended by a NUL.
template <>
struct Codec<std::vector<std::string>> {
  static constexpr const char* kType = "BLOB";
  static std::string encode(const std::vector<std::string>& texts);
  static std::vector<std::string> decode(std::string_view blob);
};

/// Nothing if they are empty. Otherwise a list of floats: the number of further losses, those losses, and
/// then the excesses.
template <>
struct Codec<Criteria> {
  static constexpr const char* kType = "BLOB";
  static std::string encode(const Criteria& criteria);
  static Criteria decode(std::string_view blob);
};

/// Names and values in turn, each ended by a NUL.
template <>
struct Codec<std::map<std::string, std::string>> {
  static constexpr const char* kType = "BLOB";
  static std::string encode(const std::map<std::string, std::string>& entries);
  static std::map<std::string, std::string> decode(std::string_view blob);
};

}  // namespace ratchet::store
