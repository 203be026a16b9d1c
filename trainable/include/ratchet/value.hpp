#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace ratchet {

/// One parameter's value: a boolean, an integer, a float, text, a list of values, or null.
class Value {
 public:
  using List = std::vector<Value>;
  using Data = std::variant<bool, std::int64_t, double, std::string, List, std::nullptr_t>;

  Value() = default;
  Value(std::nullptr_t none) : data_(none) {}
  Value(bool value) : data_(value) {}
  template <std::integral T>
  Value(T value) : data_(static_cast<std::int64_t>(value)) {}
  template <std::floating_point T>
  Value(T value) : data_(static_cast<double>(value)) {}
  Value(std::string value) : data_(std::move(value)) {}
  Value(const char* value) : data_(std::string(value)) {}
  Value(List values) : data_(std::move(values)) {}

  const Data& data() const { return data_; }

  /// The value, if it is held as exactly `T` (one of `Data`'s alternatives); otherwise null.
  template <class T>
  const T* as() const {
    return std::get_if<T>(&data_);
  }

  bool is_null() const { return as<std::nullptr_t>() != nullptr; }

  /// Floats round-trip, and stay floats when read again.
  std::string to_json() const;

  bool operator==(const Value& other) const { return data_ == other.data_; }

 private:
  Data data_;
};

}  // namespace ratchet
