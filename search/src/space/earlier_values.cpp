#include <algorithm>

#include <ratchet/space.hpp>

namespace ratchet {

std::vector<const Parameter*> Space::missing_from(const Config& config) const {
  const auto holds = [&](const Condition& condition) {
    const Value* value = config.find(condition.parameter);
    return value != nullptr && std::ranges::count(condition.values, *value) > 0;
  };
  std::vector<const Parameter*> missing;
  for (const Parameter& parameter : parameters) {
    if (!config.contains(parameter.name) && std::ranges::all_of(parameter.when, holds))
      missing.push_back(&parameter);
  }
  return missing;
}

// A value that is filled in may be what the condition of another parameter asks for.
Config Space::with_earlier_values(Config config) const {
  for (bool has_grown = true; has_grown;) {
    const std::size_t size = config.size();
    for (const Parameter* parameter : missing_from(config)) {
      if (parameter->was) config.set(parameter->name, *parameter->was);
    }
    has_grown = config.size() > size;
  }
  return config;
}

}  // namespace ratchet
