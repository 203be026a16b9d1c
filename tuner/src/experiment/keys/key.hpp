#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <ratchet/experiment.hpp>

#include "experiment/document/field.hpp"
#include "experiment/yaml.hpp"

// The keys of an experiment file, as data. table.cpp lists them. Reading, `from_stored`, `to_yaml`, `resumed`
// and the JSON Schema each walk that list.
namespace ratchet::experiment {

struct Draft;
struct Section;

/// How one key's value gets into an `Experiment`, and out of it.
struct Form {
  /// Reads what a user typed, and reports what today's rules refuse. The keys above it have been read.
  std::function<void(const document::Field&, Draft&)> read;
  /// Reads what `write` gave, in this release or an earlier one. It applies no rule but the value's type.
  std::function<void(const document::Field&, Experiment&)> restore;
  /// The value as YAML; empty if the key is to be left out.
  std::function<std::string(const Experiment&)> write;
  /// The members of the value's JSON Schema, without the braces, its description and its default.
  std::string schema;
  /// If set, a resumed experiment compares these in place of the whole value, and names the one that changed.
  std::function<Settings(const Experiment&)> parts;
};

enum class OnResume {
  may_change,
  between_runs,  ///< it says what runs or where, so `ratchet set` cannot change it
  fixed,         ///< the old results depend on it
};

struct Key {
  std::string_view name;
  std::string_view description;  ///< editors show it, from the schema
  std::variant<Form, const Section*> value;
  OnResume on_resume = OnResume::may_change;
  /// The values of its section's `type` that take this key; empty if all do.
  std::vector<std::string> types;
  /// If set, `to_yaml` leaves the key out unless this holds.
  bool (*written_if)(const Experiment&) = nullptr;

  /// Exactly one of these two is null.
  const Form* form() const { return std::get_if<Form>(&value); }
  const Section* section() const;
};

/// A mapping with fixed keys.
struct Section {
  std::vector<Key> keys;
  std::span<const document::Hint> hints;

  /// A section is typed if its first key is `type`. A bare word then stands for `{type: word}`.
  bool is_typed() const { return keys.front().name == "type"; }
  /// The type that the section has in `experiment`; empty if it is not typed.
  std::string type_in(const Experiment& experiment) const;
  /// Whether the type that the section has in `experiment` takes `key`.
  bool takes(const Key& key, const Experiment& experiment) const;
  /// Where `key` is, given where the section is.
  document::Field field_of(const Key& key, const document::Field& field) const;
  /// Reports a key that the section does not have, or that `field` is no mapping.
  void refuse_other_keys(const document::Field& field) const;
};

/// The top level of an experiment file.
const Section& top_level();

}  // namespace ratchet::experiment
