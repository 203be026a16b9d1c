#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <ratchet/metrics.hpp>

namespace ratchet::json {

/// Text that is valid JSON already, such as a stored config.
struct Raw {
  std::string_view text;
};

/// Writes JSON piece by piece, in the order of the calls, and puts in the commas. It builds no tree, so a
/// caller that takes the text as it goes can write a document of any size in bounded memory.
///
///     Writer out;
///     out.begin_object();
///     member(out, "trial", 7);
///     out.end_object();
///     std::cout << out.take();  // {"trial":7}
class Writer {
 public:
  Writer() = default;
  /// The JSON is appended to `text`, which lets a caller reuse a buffer.
  explicit Writer(std::string text) : text_(std::move(text)) {}

  void begin_object() { open('{'); }
  void end_object() { close('}'); }
  void begin_array() { open('['); }
  void end_array() { close(']'); }
  /// Begins a member of the open object. The next value, object or array belongs to it.
  Writer& key(std::string_view name);

  /// Bytes that are not UTF-8 become U+FFFD. Every control character is escaped, so the text is safe to print
  /// on a terminal.
  void value(std::string_view text);
  /// The number reads back exactly. NaN and the infinities are written as null.
  void value(double number);
  void value(Raw raw);
  void value(std::nullopt_t /*none*/) { put("null"); }
  void value(const Metrics& metrics);

  template <std::integral T>
  void value(T number) {
    if constexpr (std::same_as<T, bool>) {
      put(number ? "true" : "false");
    } else {
      put(std::to_string(number));
    }
  }

  template <class T>
  void value(const std::optional<T>& maybe) {
    maybe ? value(*maybe) : value(std::nullopt);
  }

  template <class T>
  void value(const std::vector<T>& items) {
    begin_array();
    for (const T& item : items) value(item);
    end_array();
  }

  /// Starts a new line for the element that the caller writes next, unless that is the first of its array.
  void wrap();

  /// Returns the text written since the last call. Open objects and arrays stay open.
  std::string take() { return std::exchange(text_, {}); }

 private:
  void separate();
  void open(char bracket);
  void close(char bracket);
  void put(std::string_view token);

  std::string text_;
  bool needs_comma_ = false;
};

/// Adds a member to the open object.
void member(Writer& out, std::string_view key, const auto& value) { out.key(key).value(value); }

/// Adds a member that is an array. `append` is called with each item, and writes its elements.
void array_member(Writer& out, std::string_view key, const auto& items, const auto& append) {
  out.key(key).begin_array();
  for (const auto& item : items) append(item);
  out.end_array();
}

/// Adds a member that is an array with an object for each item. `append` writes that object's members.
void objects_member(Writer& out, std::string_view key, const auto& items, const auto& append) {
  array_member(out, key, items, [&](const auto& item) {
    out.begin_object();
    append(item);
    out.end_object();
  });
}

/// Adds an element that is an array of these values.
void row(Writer& out, const auto&... values) {
  out.begin_array();
  (out.value(values), ...);
  out.end_array();
}

/// Adds members to the open object, from keys and values that alternate.
void members(Writer& out, std::string_view key, const auto& value, const auto&... more) {
  member(out, key, value);
  if constexpr (sizeof...(more) > 0) members(out, more...);
}

/// Returns a whole object, from keys and values that alternate: `object("trial", 7)` is `{"trial":7}`.
std::string object(const auto&... keys_and_values) {
  Writer out;
  out.begin_object();
  members(out, keys_and_values...);
  out.end_object();
  return out.take();
}

/// Returns the JSON of one value.
std::string text_of(const auto& value) {
  Writer out;
  out.value(value);
  return out.take();
}

/// Makes empty text a null.
inline std::optional<std::string_view> unless_empty(std::string_view text) {
  return text.empty() ? std::nullopt : std::optional(text);
}

}  // namespace ratchet::json
