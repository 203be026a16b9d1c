#include "head/stored_credentials.hpp"

#include <algorithm>
#include <fstream>
#include <sstream>

#include "experiment/settings.hpp"
#include "job/redactor.hpp"
#include "store/file.hpp"

namespace ratchet::head {
namespace {

namespace fs = std::filesystem;

void redact_file(const fs::path& path, const job::Redactor& redactor) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  const std::string clean = redactor.clean(text.view());
  if (clean == text.view()) return;
  const fs::path draft = fs::path(path).concat(".partial");
  store::write_file(draft, clean);
  os::sync(draft);
  fs::rename(draft, path);
}

}  // namespace

void store_settings(core::Opening& opening, store::Store& store) {
  const std::string yaml = experiment::to_yaml(opening.settings);
  const std::optional<core::Writes> adaptation = std::exchange(opening.adaptation, std::nullopt);
  adaptation ? store.commit(*adaptation, yaml) : store.set_settings(yaml);
}

void replace_settings(core::Opening& opening, store::Store& store, const store::Folder& folder) {
  const std::optional<Experiment>& previous = opening.previous;
  const auto has_value = [](const auto& secret) { return !secret.second.empty(); };
  if (!previous || std::ranges::none_of(previous->secrets, has_value)) return store_settings(opening, store);

  // The logs come first, because only the old settings say what to look for after a kill.
  const job::Redactor redactor(previous->secrets, {});
  for (std::int64_t id = 0, trials = std::ssize(store.load().trials); id < trials; ++id) {
    redact_file(folder.log(TrialId{id}), redactor);
    redact_file(folder.older_log(TrialId{id}), redactor);
  }
  store_settings(opening, store);
  store.erase_unused_pages();
}

}  // namespace ratchet::head
