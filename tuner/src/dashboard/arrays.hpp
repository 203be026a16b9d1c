#pragma once

#include <string>

#include "report/json.hpp"

namespace ratchet::dashboard {

/// Adds an element to the JSON array that `out` leaves open.
void element(std::string& out, const auto& value) {
  report::separate(out);
  report::append_json(out, value);
}

/// Adds an element that is an array of these values.
void row(std::string& out, const auto&... values) {
  element(out, report::Json{"["});
  (element(out, values), ...);
  out += ']';
}

/// Adds a member that is an array, for which `append` is called with each item.
void array_member(std::string& out, std::string_view key, const auto& items, const auto& append) {
  report::member(out, key, report::Json{"["});
  for (const auto& item : items) append(item);
  out += ']';
}

/// The same for an array of objects; `append` adds the members of each.
void objects_member(std::string& out, std::string_view key, const auto& items, const auto& append) {
  array_member(out, key, items, [&](const auto& item) {
    element(out, report::Json{"{"});
    append(item);
    out += '}';
  });
}

}  // namespace ratchet::dashboard
