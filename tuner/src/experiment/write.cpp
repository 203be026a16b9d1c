#include "experiment/write.hpp"

#include <algorithm>
#include <array>

#include "experiment/document/wording.hpp"
#include "experiment/keys/key.hpp"
#include "experiment/settings.hpp"

namespace ratchet::experiment {
namespace {

/// A file begins with what the experiment is and what it runs. The other keys follow in the table's order.
constexpr auto kLeadingKeys = std::to_array<std::string_view>(
    {"name", "description", "tags", "trainable", "command", "run", "metrics"});

Settings written(const Section& section, const Experiment& experiment) {
  Settings settings;
  for (const Key& key : section.keys) {
    if (!section.takes(key, experiment) || (key.written_if != nullptr && !key.written_if(experiment)))
      continue;
    const Form* form = key.form();
    settings.push_back({std::string(key.name), form != nullptr
                                                   ? form->write(experiment)
                                                   : inline_map(written(*key.section(), experiment))});
  }
  return settings;
}

}  // namespace

std::string to_yaml(const Experiment& experiment) {
  Settings settings = written(top_level(), experiment);
  std::ranges::stable_sort(
      settings, {}, [](const Setting& setting) { return std::ranges::find(kLeadingKeys, setting.key); });
  return own_parts_line(experiment) + block_map(settings, "").substr(1) + '\n';
}

std::string own_parts_line(const Experiment& experiment) {
  std::vector<std::string> keys;
  if (experiment.own_searcher) keys.emplace_back("`search`");
  if (experiment.own_scheduler) keys.emplace_back("`scheduler`");
  return keys.empty() ? ""
                      : "# The program's own code stands in for " + document::joined(keys, "and") + ".\n";
}

}  // namespace ratchet::experiment
