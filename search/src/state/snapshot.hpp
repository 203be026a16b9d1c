#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <ranges>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace ratchet::search {

// A snapshot is a list of fields, as they lie in memory. One function names a type's fields for both
// directions: `static void fields(auto& self, auto& archive) { archive(self.a, self.b); }`.

template <class T>
concept Scalar = std::is_arithmetic_v<T> || std::is_enum_v<T>;

template <class T>
concept Pair = requires(T pair) {
  pair.first;
  pair.second;
};

template <class T>
concept Optional = std::is_same_v<T, std::optional<typename T::value_type>>;

class SnapshotWriter {
 public:
  template <class... T>
  void operator()(const T&... fields) {
    (put(fields), ...);
  }

  std::string take() { return std::move(bytes_); }

 private:
  template <class T>
  void put(const T& field) {
    if constexpr (Scalar<T>) {
      bytes_.append(reinterpret_cast<const char*>(&field), sizeof field);
    } else if constexpr (Pair<T>) {
      (*this)(field.first, field.second);
    } else if constexpr (Optional<T>) {
      put(field.has_value());
      if (field) put(*field);
    } else if constexpr (std::ranges::range<T>) {
      put(static_cast<std::uint32_t>(field.size()));
      for (const auto& item : field) put(item);
    } else {
      T::fields(field, *this);
    }
  }

  std::string bytes_;
};

class SnapshotReader {
 public:
  explicit SnapshotReader(std::string_view bytes) : rest_(bytes) {}

  template <class... T>
  void operator()(T&... fields) {
    (get(fields), ...);
  }

  bool done() const { return rest_.empty(); }

 private:
  template <class T>
  void get(T& field) {
    if constexpr (Scalar<T>) {
      if (rest_.size() < sizeof field) throw std::invalid_argument("the snapshot is cut short");
      std::memcpy(&field, rest_.data(), sizeof field);
      rest_.remove_prefix(sizeof field);
    } else if constexpr (Pair<T>) {
      (*this)(field.first, field.second);
    } else if constexpr (Optional<T>) {
      field = next<bool>() ? T(next<typename T::value_type>()) : std::nullopt;
    } else if constexpr (std::ranges::range<T>) {
      field.clear();
      for (auto count = next<std::uint32_t>(); count > 0; --count) {
        if constexpr (requires { typename T::mapped_type; }) {
          field.insert(field.end(), next<std::pair<typename T::key_type, typename T::mapped_type>>());
        } else {
          field.insert(field.end(), next<typename T::value_type>());
        }
      }
    } else {
      T::fields(field, *this);
    }
  }

  template <class T>
  T next() {
    T item{};
    get(item);
    return item;
  }

  std::string_view rest_;
};

/// What a snapshot starts with: its kind and version, and the settings without which it means nothing. A
/// machine of the other byte order makes a different label, and so refuses the snapshot.
template <class... T>
std::string snapshot_label(std::string_view kind, std::uint32_t version, const T&... settings) {
  SnapshotWriter writer;
  writer(kind, version, settings...);
  return writer.take();
}

template <class... T>
std::string save_snapshot(const std::string& label, const T&... fields) {
  SnapshotWriter writer;
  writer(fields...);
  return label + writer.take();
}

/// Throws std::invalid_argument.
template <class... T>
void load_snapshot(std::string_view snapshot, std::string_view label, T&... fields) {
  if (!snapshot.starts_with(label)) {
    throw std::invalid_argument("the snapshot was made by another version, or with other settings");
  }
  SnapshotReader reader(snapshot.substr(label.size()));
  reader(fields...);
  if (!reader.done()) throw std::invalid_argument("the snapshot is longer than its contents");
}

}  // namespace ratchet::search
