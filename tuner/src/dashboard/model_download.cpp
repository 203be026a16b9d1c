#include "dashboard/model_download.hpp"

#include <fmt/format.h>

#include "control/client.hpp"
#include "dashboard/archive.hpp"
#include "json/writer.hpp"
#include "report/best.hpp"

namespace ratchet::dashboard {
namespace {

report::Pick checkpoint_at(store::Reader& reader, const core::CheckpointName& name) {
  for (core::CheckpointRecord& checkpoint : reader.checkpoints(name.trial)) {
    if (checkpoint.name != name) continue;
    const core::TrialRecord origin =
        report::origin_of(reader, reader.trial(name.trial).value_or(core::TrialRecord()), name.iteration);
    return {.trial = name.trial,
            .config = reader.settings().space.with_earlier_values(Config::from_json(origin.config)).to_json(),
            .iteration = name.iteration,
            .checkpoint = std::move(checkpoint)};
  }
  throw InputError("the trial has no such checkpoint; a newer one may have replaced it");
}

/// Returns the archive's name too.
std::pair<std::string, std::shared_ptr<Archive>> archive_of(const store::Folder& folder,
                                                            const ModelChoice& choice) {
  store::Reader reader = control::open_reader(folder);
  const report::Pick pick = choice.trial && choice.iteration
                                ? checkpoint_at(reader, {*choice.trial, *choice.iteration, choice.part})
                                : report::Pick(report::find_best(reader, {.trial = choice.trial}));
  const core::CheckpointName name =
      pick.checkpoint ? pick.checkpoint->name : core::CheckpointName{pick.trial, pick.iteration};
  const std::filesystem::path files = folder.checkpoint(name);
  const std::string title =
      fmt::format("trial-{}-iteration-{}", static_cast<std::int64_t>(name.trial), files.filename().string());
  return {title, std::make_shared<Archive>(files, pick.checkpoint ? reader.manifest(name) : Manifest(), title,
                                           pick.config + '\n')};
}

}  // namespace

Response download_model(const store::Folder& folder, const ModelChoice& choice) {
  const auto named = archive_of(folder, choice);
  return {.type = "application/x-tar",
          .body = named.second->next(),  // so that a small one is either whole or refused
          .headers = {{"Content-Disposition", "attachment; filename=\"" + named.first + ".tar\""}},
          .stream = [archive = named.second] { return archive->next(); }};
}

std::string model_problem_json(const store::Folder& folder, const ModelChoice& choice) {
  try {
    const std::shared_ptr<Archive> archive = archive_of(folder, choice).second;
    while (!archive->next().empty()) continue;
    return "null";
  } catch (const std::runtime_error& error) {
    return json::text_of(std::string_view(error.what()));
  }
}

}  // namespace ratchet::dashboard
