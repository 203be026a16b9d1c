#pragma once

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <limits>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <ratchet/value.hpp>

namespace ratchet {

/// A parameter is missing, or is not what was asked for. The message names it.
class ConfigError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

namespace detail {
// Each throws ConfigError unless the conversion loses nothing.
bool to_bool(std::string_view name, const Value& value);
std::int64_t to_integer(std::string_view name, const Value& value, std::int64_t low, std::uint64_t high);
double to_real(std::string_view name, const Value& value, double largest);
const std::string& to_text(std::string_view name, const Value& value);
const Value::List& to_list(std::string_view name, const Value& value);

template <class T>
T convert(std::string_view name, const Value& value) {
  if constexpr (std::is_same_v<T, bool>) {
    return to_bool(name, value);
  } else if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(
        to_integer(name, value, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
  } else if constexpr (std::is_floating_point_v<T>) {
    using Narrowest = std::conditional_t<std::is_same_v<T, float>, float, double>;
    return static_cast<T>(to_real(name, value, std::numeric_limits<Narrowest>::max()));
  } else if constexpr (std::is_constructible_v<T, const char*>) {
    return T(to_text(name, value));
  } else {
    T items;
    for (const Value& item : to_list(name, value))
      items.push_back(convert<typename T::value_type>(name, item));
    return items;
  }
}
}  // namespace detail

/// One trial's parameters, in the order in which they were set.
class Config {
 public:
  using Entry = std::pair<std::string, Value>;

  Config() = default;
  Config(std::initializer_list<Entry> entries);

  /// Reads a JSON object from a file, such as the `config.json` of `ratchet best --out`. A parameter
  /// that is null is left out, as it is for a trainable.
  static Config load(const std::filesystem::path& path);
  static Config from_json(std::string_view json);
  std::string to_json() const;

  bool contains(std::string_view name) const { return find(name) != nullptr; }
  const Value* find(std::string_view name) const;
  const Value& at(std::string_view name) const;
  void set(std::string name, Value value);
  /// A searcher's config holds the null that it chose. A trainable's leaves that parameter out.
  Config without_nulls() const;

  /// `T` is bool, an arithmetic type, std::string, or a std::vector of these. Throws ConfigError if the name
  /// is missing or the conversion would lose something (2.5 as int, -1 as unsigned, "3" as a number).
  template <class T>
  T get(std::string_view name) const {
    return detail::convert<T>(name, at(name));
  }

  /// `fallback` stands in for a missing name only: a lossy conversion still throws.
  template <class T>
  T get(std::string_view name, T fallback) const {
    return contains(name) ? get<T>(name) : std::move(fallback);
  }
  std::string get(std::string_view name, const char* fallback) const {
    return get<std::string>(name, fallback);
  }

  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }
  std::size_t size() const { return entries_.size(); }
  bool empty() const { return entries_.empty(); }

  /// Order does not matter.
  bool operator==(const Config& other) const;

 private:
  std::vector<Entry> entries_;
};

}  // namespace ratchet
