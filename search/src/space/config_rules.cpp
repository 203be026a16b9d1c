#include <ratchet/space.hpp>

#include "space/expression.hpp"

namespace ratchet {

struct ConfigRules::Compiled {
  Space space;
  std::vector<search::Expression> rules;
};

ConfigRules::ConfigRules(const Space& space) {
  Compiled compiled{space};
  for (const std::string& rule : space.where)
    compiled.rules.emplace_back(rule, search::names_of(space.parameters));
  compiled_ = std::make_shared<const Compiled>(std::move(compiled));
}

std::optional<std::string> ConfigRules::broken_by(const Config& config) const {
  const auto& [space, rules] = *compiled_;
  for (std::size_t number = 0; number < rules.size(); ++number) {
    std::vector<std::optional<Value>> values;
    for (const std::size_t index : rules[number].mentioned()) {
      const Value* value = config.find(space.parameters[index].name);
      values.push_back(value != nullptr ? std::optional(*value) : std::nullopt);
    }
    if (!rules[number].holds(values).value_or(true)) return space.where[number];
  }
  return std::nullopt;
}

}  // namespace ratchet
