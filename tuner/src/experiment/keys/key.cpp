#include "experiment/keys/key.hpp"

#include <algorithm>

namespace ratchet::experiment {

const Section* Key::section() const { return form() != nullptr ? nullptr : std::get<const Section*>(value); }

std::string Section::type_in(const Experiment& experiment) const {
  return is_typed() ? keys.front().form()->write(experiment) : "";
}

bool Section::takes(const Key& key, const Experiment& experiment) const {
  return key.types.empty() || std::ranges::count(key.types, type_in(experiment)) > 0;
}

document::Field Section::field_of(const Key& key, const document::Field& field) const {
  return is_typed() && key.name == "type" && !field.is_map() ? field : field[key.name];
}

void Section::refuse_other_keys(const document::Field& field) const {
  if (is_typed() && !field.is_map()) return;
  std::vector<std::string_view> names;
  for (const Key& key : keys) names.push_back(key.name);
  field.allow_keys(names, hints);
}

}  // namespace ratchet::experiment
