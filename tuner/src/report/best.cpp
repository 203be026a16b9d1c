#include "report/best.hpp"

#include <ostream>
#include <stdexcept>

#include <fmt/format.h>

#include "json/writer.hpp"
#include "report/names.hpp"

namespace ratchet::report {
namespace {

/// The trial's best checkpoint, or under `score: last` its newest, of those whose result has a finite
/// objective.
std::optional<core::CheckpointRecord> best_checkpoint(store::Reader& reader, TrialId trial) {
  std::optional<core::CheckpointRecord> chosen;
  for (core::CheckpointRecord& checkpoint : reader.checkpoints(trial)) {
    const Score score = Score::of(checkpoint.progress.last);
    if (checkpoint.name.part == 0 && score.eligible() &&
        (!chosen || reader.objective().supersedes(score, Score::of(chosen->progress.last))))
      chosen = std::move(checkpoint);
  }
  return chosen;
}

Best saved_result(store::Reader& reader, const core::TrialRecord& trial, core::CheckpointRecord checkpoint) {
  const Result& result = checkpoint.progress.last;
  return {trial.id,
          trial.state,
          trial.revision,
          trial.config,
          result.iteration,
          reader.objective().value_of(result).value_or(0),
          std::move(checkpoint)};
}

std::optional<Best> best_saved_result(store::Reader& reader, std::int64_t trials) {
  std::optional<Best> best;
  Score to_beat;
  for (const core::TrialRecord& trial : reader.best_trials(trials)) {
    if (best && (reader.objective().by_last || !core::standing_of(trial, reader.objective()).beats(to_beat)))
      break;
    std::optional<core::CheckpointRecord> checkpoint = best_checkpoint(reader, trial.id);
    if (checkpoint && to_beat.improve_to(Score::of(checkpoint->progress.last)))
      best = saved_result(reader, trial, std::move(*checkpoint));
  }
  return best;
}

Best choose(store::Reader& reader) {
  const Objective& objective = reader.objective();
  if (objective.metric.empty())
    throw std::runtime_error("the experiment has no `metric`, so no trial is best");
  if (const std::string clash = reader.experiment().clash; !clash.empty())
    throw std::runtime_error("no trial is best, since several have shared the file " + printable(clash));
  const std::vector<core::TrialRecord> leaders = reader.best_trials(1);
  const auto value = leaders.empty() ? std::nullopt : objective.value_of(leaders.front().progress);
  if (!value) {
    throw std::runtime_error(
        fmt::format("there is no best result yet: no trial has a finite `{}`", printable(objective.metric)));
  }

  const core::TrialRecord& trial = leaders.front();
  Best leader{trial.id,
              trial.state,
              trial.revision,
              trial.config,
              objective.by_last ? reader.last_scored_iteration(trial.id) : trial.progress.best_iteration,
              *value};
  const auto is_as_good = [&](const std::optional<Best>& saved) {
    return saved && saved->value == leader.value;
  };
  std::optional<Best> saved = best_saved_result(reader, 1);
  if (!is_as_good(saved) && reader.has_checkpoints()) saved = best_saved_result(reader, reader.trial_count());
  if (!saved) {
    // A script may save only between its results. Its newest state is then the nearest thing to a model.
    std::vector<core::CheckpointRecord> own = reader.checkpoints(trial.id);
    if (!reader.settings().command.empty() && !own.empty() && own.back().name.part > 0)
      leader.checkpoint = std::move(own.back());
    return leader;
  }
  if (!is_as_good(saved)) saved->unsaved = {leader.trial, leader.iteration, leader.value};
  return std::move(*saved);
}

}  // namespace

Best find_best(store::Reader& reader) {
  Best best = choose(reader);
  best.newest_revision = reader.newest_revision();
  return best;
}

void best_json(const store::Folder& folder, const Best& best, std::ostream& out) {
  const auto& checkpoint = best.checkpoint;
  json::Writer text;
  text.begin_object();
  member(text, "trial", static_cast<std::int64_t>(best.trial));
  member(text, "state", name_of(best.state));
  member(text, "revision", best.revision);
  member(text, "config", json::Raw{best.config});
  member(text, "iteration", best.iteration);
  member(text, "value", best.value);
  member(text, "checkpoint",
         json::unless_empty(checkpoint ? folder.checkpoint(checkpoint->name).string() : ""));
  member(text, "checkpoint_iteration", checkpoint ? std::optional(checkpoint->name.iteration) : std::nullopt);
  member(text, "checkpoint_value",
         checkpoint && checkpoint->name.part == 0 ? std::optional(best.value) : std::nullopt);
  const auto& unsaved = best.unsaved;
  member(text, "unsaved",
         json::Raw{unsaved ? json::object("trial", static_cast<std::int64_t>(unsaved->trial), "iteration",
                                          unsaved->iteration, "value", unsaved->value)
                           : "null"});
  text.end_object();
  out << text.take() << '\n';
}

void best_text(const store::Folder& folder, const Experiment& settings, const Best& best, std::ostream& out) {
  const std::string metric = printable(settings.metric);
  out << fmt::format("Trial {} is best: {} {:.6g} at iteration {}\n", static_cast<std::int64_t>(best.trial),
                     metric, best.value, best.iteration);
  out << "Config: " << printable(json::text_of(json::Raw{best.config})) << '\n';

  out << "Checkpoint: "
      << (best.checkpoint ? printable(folder.checkpoint(best.checkpoint->name).native()) : "none");
  if (best.checkpoint && best.checkpoint->name.part > 0)
    out << " (the trial's last save, which no result describes)";
  out << '\n';
  if (const auto& unsaved = best.unsaved) {
    out << fmt::format("Trial {} reached {} {:.6g} at iteration {}, but that model is not saved\n",
                       static_cast<std::int64_t>(unsaved->trial), metric, unsaved->value, unsaved->iteration);
  }
  if (best.newest_revision > 0)
    out << fmt::format("It ran revision {} of the code, and the newest is {}\n", best.revision,
                       best.newest_revision);
  if (best.state == core::TrialState::failed) out << "The trial failed later; `ratchet status` says why\n";
  if (!best.copied_config.empty()) {
    out << fmt::format("Copied {}{} to {}\n", best.checkpoint ? "the checkpoint and " : "",
                       best.copied_config.filename().native(),
                       printable(best.copied_config.parent_path().native()));
  }
}

}  // namespace ratchet::report
