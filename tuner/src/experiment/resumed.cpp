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

using Changes = std::map<std::string, Versions>;

/// Gathers the settings that have this rule, by dotted key.
void gather(const Section& section, const std::string& prefix, const Experiment& stored,
            const Experiment& next, OnResume rule, Changes& found) {
  const bool same_type = section.type_in(stored) == section.type_in(next);
  for (const Key& key : section.keys) {
    const std::string path = prefix + std::string(key.name);
    if (key.section() != nullptr) {
      gather(*key.section(), path + '.', stored, next, rule, found);
      continue;
    }
    // When the type has changed, it alone is named, and not the options that came or went with it.
    const bool is_compared = key.types.empty() || (same_type && section.takes(key, next));
    if (key.on_resume != rule || !is_compared) continue;
    const Form& form = *key.form();
    if (form.parts) {
      for (const auto& [name, value] : form.parts(stored)) found[path + '.' + name].stored = value;
      for (const auto& [name, value] : form.parts(next)) found[path + '.' + name].next = value;
    } else {
      found[path] = {form.write(stored), form.write(next)};
    }
  }
}

Changes changes_under(OnResume rule, const Experiment& stored, const Experiment& next) {
  Changes found;
  gather(top_level(), "", stored, next, rule, found);
  std::erase_if(found, [](const auto& change) { return change.second.stored == change.second.next; });
  return found;
}

std::string shown(std::string value) {
  constexpr std::size_t kLongest = 200;
  std::ranges::replace(value, '\n', ' ');
  value.erase(0, value.find_first_not_of(' '));
  return value.empty() ? "left out" : '`' + document::shortened(value, kLongest) + '`';
}

std::string told(const Changes::value_type& change) {
  const auto& [key, value] = change;
  return document::one_line(key + " is " + shown(value.next) + ", but was " + shown(value.stored));
}

void refuse_fixed(Experiment stored, const Experiment& next) {
  if (!stored.seed) stored.seed = next.seed;
  std::string lines;
  for (const auto& change : changes_under(OnResume::fixed, stored, next))
    lines += told(change) + " when the experiment started\n";
  if (lines.empty()) return;
  throw InputError(
      lines +
      "that would change what the old results mean; change it back, or start again with --fresh, "
      "or under another `name` with this folder in `learn_from`");
}

/// With the stored order, old and new trials list their parameters alike, and a program's own searcher finds
/// each parameter where it was.
Space space_after(const Space& stored, Space next) {
  std::vector<Parameter> parameters;
  for (const Parameter& old : stored.parameters) {
    const auto found = std::ranges::find(next.parameters, old.name, &Parameter::name);
    if (found == next.parameters.end()) {
      throw InputError(document::one_line("space." + old.name) +
                       " is gone, so nothing says how the old trials compare with new ones; put it back, or "
                       "make it a constant with the value that trials get now, or start again with --fresh");
    }
    Parameter& parameter = parameters.emplace_back(std::move(*found));
    next.parameters.erase(found);
    if (!parameter.was) parameter.was = old.was;
    if (std::ranges::is_permutation(parameter.when, old.when)) parameter.when = old.when;
  }
  next.parameters.insert(next.parameters.begin(), parameters.begin(), parameters.end());
  return next;
}

std::string meaning_of(std::string_view key, const Versions& value) {
  if (key.starts_with("space.") && value.stored.empty())
    return "; old trials keep their configs and results, and count as having had its `was`";
  if (key.starts_with("space."))
    return "; old trials keep their configs and results, and guide the search even from outside the space";
  if (key == "where") return "; it binds new configs, and old trials keep their results";
  if (key == "require") return "; every old result is judged again by these limits";
  if (key == "search.type") return "; the new searcher starts from all the old results";
  if (key == "scheduler.type" || key == "scheduler.variant")
    return "; the new scheduler hears of the old results and takes over the paused trials";
  return {};
}

std::string_view first_comment(std::string_view yaml) {
  return yaml.substr(0, yaml.starts_with('#') ? yaml.find('\n') + 1 : 0);
}

}  // namespace

void stand_in_for_own_parts(std::string_view stored_yaml, Experiment& settings) {
  const std::string_view line = first_comment(stored_yaml);
  if (line.find("`search`") != std::string_view::npos)
    settings.own_searcher = std::bind_front(make_searcher, SearchOptions{SearchType::random});
  if (line.find("`scheduler`") != std::string_view::npos)
    settings.own_scheduler = std::bind_front(make_scheduler, SchedulerOptions());
}

void check_own_parts(std::string_view stored_yaml, const Experiment& next) {
  if (first_comment(stored_yaml) == own_parts_line(next)) return;
  throw InputError(
      "own_searcher or own_scheduler is set in only one of this run and the run that started the experiment\n"
      "resume it with the program that started it, or start again with --fresh");
}

Experiment resumed(const Experiment& stored, Experiment next) {
  if (!next.seed) next.seed = stored.seed;
  // Equal configs are written differently if their keys are in another order.
  if (next.search.first == stored.search.first) next.search.first = stored.search.first;
  refuse_fixed(stored, next);
  for (Experiment::Data& import : next.imports) {
    for (const Experiment::Data& old : stored.imports) {
      if (import.commit.empty() && old.url == import.url && old.revision == import.revision)
        import.commit = old.commit;
    }
  }
  next.space = space_after(stored.space, std::move(next.space));
  return next;
}

std::vector<std::string> describe_changes(const Experiment& stored, const Experiment& next) {
  std::vector<std::string> lines;
  for (const auto& change : changes_under(OnResume::may_change, stored, next))
    lines.push_back(told(change) + meaning_of(change.first, change.second));
  return lines;
}

}  // namespace ratchet::experiment
