#include "head/stored_credentials.hpp"

#include <algorithm>

#include "experiment/settings.hpp"
#include "job/redactor.hpp"
#include "store/file.hpp"
#include "store/reader.hpp"

namespace ratchet::head {
namespace {

namespace fs = std::filesystem;

void redact_file(const fs::path& path, const job::Redactor& redactor) {
  const std::string text = store::read_file(path);
  if (const std::string clean = redactor.clean(text); clean != text) store::replace_file(path, clean, true);
}

bool holds_credentials(const Experiment& stored) {
  return std::ranges::any_of(stored.secrets, [](const auto& secret) { return !secret.second.empty(); });
}

}  // namespace

void store_settings(core::Opening& opening, store::Store& store) {
  const std::string yaml = experiment::to_yaml(opening.settings);
  const std::optional<core::Writes> adaptation = std::exchange(opening.adaptation, std::nullopt);
  adaptation ? store.commit(*adaptation, yaml) : store.set_settings(yaml);
}

void replace_settings(core::Opening& opening, store::Store& store, const store::Folder& folder) {
  const std::optional<Experiment>& previous = opening.previous;
  if (!previous || !holds_credentials(*previous)) return store_settings(opening, store);

  // The logs come first, because only the old settings say what to look for after a kill.
  const job::Redactor redactor(previous->secrets, {});
  for (std::int64_t id = 0, trials = std::ssize(store.load().trials); id < trials; ++id) {
    redact_file(folder.log(TrialId{id}), redactor);
    redact_file(folder.older_log(TrialId{id}), redactor);
  }
  store_settings(opening, store);
  store.erase_unused_pages();
}

void remove_stored_credentials(const store::Folder& folder) {
  const Experiment settings = store::Reader(folder).settings();
  if (!holds_credentials(settings)) return;
  core::Opening opening{.settings = settings, .previous = settings};
  store::Store store(folder);
  replace_settings(opening, store, folder);
}

}  // namespace ratchet::head
