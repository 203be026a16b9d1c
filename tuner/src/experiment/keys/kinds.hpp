#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "experiment/keys/key.hpp"
#include "experiment/read/readers.hpp"

// A plain key holds one value of a common kind in one field of `Experiment`.
namespace ratchet::experiment {

/// A kind of value, such as a count or a time. Its members are those of `Form`, for a value that stands
/// alone. The readers are called only for a field that has a value. If they give none, the default stays.
template <class T>
struct Kind {
  using Reader = std::function<std::optional<T>(const Field&)>;

  Reader read;
  Reader restore;
  std::function<std::string(const T&)> write;
  std::string schema;

  /// The same kind with a reader of its own, which applies further rules or knows further spellings.
  Kind read_by(Reader reader) const { return {std::move(reader), restore, write, schema}; }
  /// The same kind with further members in its schema. They state rules that are checked elsewhere.
  Kind with_schema(const std::string& members) const {
    return {read, restore, write, schema + ", " + members};
  }
};

namespace kinds {

Kind<bool> boolean();
Kind<std::int64_t> integer(std::optional<std::int64_t> least = {}, std::optional<std::int64_t> most = {});
Kind<std::uint64_t> unsigned_integer();
Kind<double> number();
/// A time above 0.
Kind<Experiment::Duration> duration();
/// The same, or the word `none`.
Kind<Experiment::Duration> duration_or_none();
/// A number of bytes with a unit, such as 8G.
Kind<std::uint64_t> size();
/// Empty text is not written.
Kind<std::string> text();
/// One text, or a list of them. An empty list is not written.
Kind<std::vector<std::string>> texts();

/// One of `words`, which must outlive the kind, as must `hints`.
template <class T, std::size_t N>
Kind<T> word(const std::array<document::Word<T>, N>& words, std::span<const Hint> hints = {}) {
  std::string names;
  for (const auto& [name, value] : words) {
    if (name == name_of(value, words)) names.append("\"").append(name).append("\", ");
  }
  const auto read = [&words, hints](const Field& field) { return field.word(words, hints); };
  return {read, read, [&words](T value) { return name_of(value, words); }, R"("enum": [)" + names + "null]"};
}

/// One of `words`, or a list of them. An empty list is refused, and not written.
template <class T, std::size_t N>
Kind<std::vector<T>> words(const std::array<document::Word<T>, N>& words, std::span<const Hint> hints = {}) {
  const Kind<T> one = word(words, hints);
  const auto read = [one](const Field& field) {
    std::vector<T> values;
    for (const Field& item : field.items()) values.push_back(one.read(item).value_or(T()));
    if (values.empty()) field.fail("is empty; name one at least, or remove the key");
    return std::optional(values);
  };
  const auto write = [one](const std::vector<T>& values) {
    std::vector<std::string> names;
    for (const T value : values) names.push_back(one.write(value));
    return yaml_unless_empty(names);
  };
  return {read, read, write,
          R"("anyOf": [{)" + one.schema + R"(}, {"type": "array", "minItems": 1, "items": {)" + one.schema +
              "}}]"};
}

}  // namespace kinds

/// The form of a plain key. `path` leads to its field, which is a `T` or an optional one, as in
/// `plain(duration(), &Experiment::budget, &Experiment::Budget::time)`.
template <class T, class... Path>
Form plain(const Kind<T>& kind, Path... path) {
  const auto fill = [path...](const typename Kind<T>::Reader& reader, const Field& field,
                              Experiment& experiment) {
    if (std::optional<T> value = field ? reader(field) : std::nullopt)
      (experiment.*....*path) = std::move(*value);
  };
  return {
      [fill, reader = kind.read](const Field& field, Draft& draft) { fill(reader, field, draft.experiment); },
      [fill, reader = kind.restore](const Field& field, Experiment& experiment) {
        fill(reader, field, experiment);
      },
      [path..., write = kind.write](const Experiment& experiment) {
        const std::optional<T> value = (experiment.*....*path);
        return value ? write(*value) : std::string();
      },
      kind.schema};
}

/// The same form, but `to_yaml` leaves the key out while it has its default.
Form unless_default(Form form);

}  // namespace ratchet::experiment
