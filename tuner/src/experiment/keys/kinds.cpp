#include "experiment/keys/kinds.hpp"

#include "experiment/document/scalars.hpp"
#include "experiment/duration.hpp"
#include "experiment/size.hpp"

namespace ratchet::experiment {
namespace {

/// `format_duration` writes a time that `parse_duration` would refuse as a number of seconds.
std::optional<Experiment::Duration> restore_duration(const Field& field) {
  const std::optional<std::string> text = field.text();
  if (!text) return std::nullopt;
  if (const auto time = parse_duration(*text)) return time;
  const auto seconds =
      text->ends_with('s') ? document::parse_number(text->substr(0, text->size() - 1)) : std::nullopt;
  if (!seconds) return field.refuse("it must be a time");
  return Experiment::Duration(seconds->real);
}

/// A kind whose only rule is its type.
template <class T>
Kind<T> typed(const typename Kind<T>::Reader& reader, const std::string& types) {
  return {reader, reader, [](const T& value) { return yaml_unless_empty(value); },
          R"("type": [)" + types + R"(, "null"])"};
}

}  // namespace

Kind<bool> kinds::boolean() { return typed<bool>(&Field::boolean, R"("boolean")"); }

Kind<std::int64_t> kinds::integer(std::optional<std::int64_t> least, std::optional<std::int64_t> most) {
  auto kind = typed<std::int64_t>([](const Field& field) { return field.integer(); }, R"("integer")");
  if (least) kind = kind.with_schema(R"("minimum": )" + yaml(*least));
  if (most) kind = kind.with_schema(R"("maximum": )" + yaml(*most));
  return kind.read_by([least, most](const Field& field) {
    const auto number = least ? field.integer(*least) : field.integer();
    if (most && number > most) field.refuse("it must be at most " + yaml(*most));
    return number;
  });
}

Kind<std::uint64_t> kinds::unsigned_integer() {
  return typed<std::uint64_t>(&Field::unsigned_integer, R"("integer")").with_schema(R"("minimum": 0)");
}

Kind<double> kinds::number() { return typed<double>(&Field::number, R"("number")"); }

Kind<Experiment::Duration> kinds::duration() {
  return {read_duration, restore_duration, format_duration, R"("allOf": [{"$ref": "#/definitions/time"}])"};
}

Kind<Experiment::Duration> kinds::duration_or_none() {
  return {[](const Field& field) { return field.is("none") ? std::nullopt : read_duration(field); },
          restore_duration, format_duration,
          R"("anyOf": [{"$ref": "#/definitions/time"}, {"const": "none"}])"};
}

Kind<std::uint64_t> kinds::size() {
  const auto read = [](const Field& field) -> std::optional<std::uint64_t> {
    const std::optional<std::string> text = field.text();
    if (!text) return std::nullopt;
    if (const auto bytes = parse_size(*text)) return bytes;
    return field.refuse("it must be a size with a unit, such as 8G");
  };
  return {read, read, size_text, R"("type": ["string", "null"])"};
}

Kind<std::string> kinds::text() { return typed<std::string>(&Field::text, R"("string")"); }

Kind<std::vector<std::string>> kinds::texts() {
  return typed<std::vector<std::string>>(read_texts, R"("string", "array")")
      .with_schema(R"("items": {"type": ["string", "number", "boolean"]})");
}

Form unless_default(Form form) {
  form.write = [write = form.write, usual = form.write(Experiment())](const Experiment& experiment) {
    const std::string text = write(experiment);
    return text == usual ? "" : text;
  };
  return form;
}

}  // namespace ratchet::experiment
