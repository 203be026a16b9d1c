#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include <ratchet/criteria.hpp>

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

/// Nothing if they are empty. Otherwise the number of further losses, those losses and then the excesses,
/// each as a little-endian 64-bit float.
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
