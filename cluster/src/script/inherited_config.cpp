#include "script/inherited_config.hpp"

#include <fmt/format.h>

#include "script/report.hpp"

namespace ratchet::script {

void check_inherited_config(const Script& script, const std::string& saved, const Config& own) {
  if (saved.empty() || script.keeps_config) return;
  for (const auto& [name, value] : Config::from_json(saved)) {
    if (!own.contains(name) || own.at(name) == value) continue;
    throw Ambiguity(fmt::format(
        "it goes on from a checkpoint with another `{}`, and loading that may bring the old value back. Make "
        "sure that the script keeps its own value, write `checkpoint: {{keeps_config: true}}`, and run again",
        name));
  }
}

}  // namespace ratchet::script
