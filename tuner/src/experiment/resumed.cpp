#include <algorithm>
#include <map>

#include "experiment/document/wording.hpp"
#include "experiment/keys/key.hpp"
#include "experiment/settings.hpp"
#include "experiment/write.hpp"

namespace ratchet::experiment {
namespace {

/// A setting as YAML, or empty if it is left out.
struct Versions {
  std::string stored;
  std::string next;
};

/// Gathers the settings that must not change, by dotted key.
void gather_fixed(const Section& section, const std::string& prefix, const Experiment& stored,
                  const Experiment& next, std::map<std::string, Versions>& fixed) {
  const bool same_type = section.type_in(stored) == section.type_in(next);
  for (const Key& key : section.keys) {
    const std::string path = prefix + std::string(key.name);
    if (key.section() != nullptr) {
      gather_fixed(*key.section(), path + '.', stored, next, fixed);
      continue;
    }
    // When the type has changed, it alone is named, and not the options that came or went with it.
    const bool is_compared = key.types.empty() || (same_type && section.takes(key, next));
    if (key.on_resume != OnResume::fixed || !is_compared) continue;
    const Form& form = *key.form();
    if (form.parts) {
      for (const auto& [name, value] : form.parts(stored)) fixed[path + '.' + name].stored = value;
      for (const auto& [name, value] : form.parts(next)) fixed[path + '.' + name].next = value;
    } else {
      fixed[path] = {form.write(stored), form.write(next)};
    }
  }
}

std::string shown(std::string value) {
  constexpr std::size_t kLongest = 200;
  std::ranges::replace(value, '\n', ' ');
  value.erase(0, value.find_first_not_of(' '));
  return value.empty() ? "left out" : '`' + document::shortened(value, kLongest) + '`';
}

/// A line for each setting that must not change, and has.
std::string refused_changes(Experiment stored, const Experiment& next) {
  if (!stored.seed) stored.seed = next.seed;
  std::map<std::string, Versions> fixed;
  gather_fixed(top_level(), "", stored, next, fixed);
  std::string lines;
  for (const auto& [key, value] : fixed) {
    if (value.next == value.stored) continue;
    lines += document::one_line(key + " is " + shown(value.next) + ", but was " + shown(value.stored) +
                                " when the experiment started") +
             '\n';
  }
  return lines;
}

}  // namespace

void check_own_parts(std::string_view stored_yaml, const Experiment& next) {
  const std::string_view line =
      stored_yaml.substr(0, stored_yaml.starts_with('#') ? stored_yaml.find('\n') + 1 : 0);
  if (line == own_parts_line(next)) return;
  throw InputError(
      "own_searcher or own_scheduler is set in only one of this run and the run that started the experiment\n"
      "resume it with the program that started it, or start again with --fresh");
}

Experiment resumed(const Experiment& stored, Experiment next) {
  if (!next.seed) next.seed = stored.seed;
  // Equal configs are written differently if their keys are in another order.
  if (next.search.first == stored.search.first) next.search.first = stored.search.first;
  const std::string changes = refused_changes(stored, next);
  if (!changes.empty()) {
    throw InputError(
        changes + "that would change what the old results mean; change it back, or start again with --fresh");
  }
  for (Experiment::Data& import : next.imports) {
    for (const Experiment::Data& old : stored.imports) {
      if (import.commit.empty() && old.url == import.url && old.revision == import.revision)
        import.commit = old.commit;
    }
  }
  // The spaces differ in order at most. With the stored one, old and new trials list their parameters alike,
  // and a program's own searcher finds each parameter where it was.
  next.space = stored.space;
  return next;
}

}  // namespace ratchet::experiment
