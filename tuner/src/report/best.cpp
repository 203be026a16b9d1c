#include "report/best.hpp"

#include <ostream>
#include <stdexcept>

#include <fmt/format.h>

#include "json/writer.hpp"
#include "report/names.hpp"

namespace ratchet::report {
namespace {

/// A checkpoint whose result left the objective out is taken only for want of one that has it.
std::optional<core::CheckpointRecord> choose(std::vector<core::CheckpointRecord> oldest_first,
                                             const Objective& objective) {
  std::optional<core::CheckpointRecord> chosen;
  for (core::CheckpointRecord& checkpoint : oldest_first) {
    const Result& result = checkpoint.progress.last;
    const Score score = Score::of(result);
    if (checkpoint.name.part != 0 || (result.loss && !score.eligible())) continue;
    if (!chosen || !chosen->progress.last.loss ||
        (result.loss && objective.supersedes(score, Score::of(chosen->progress.last))))
      chosen = std::move(checkpoint);
  }
  return chosen;
}

}  // namespace

Best find_best(store::Reader& reader) {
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
  Best best{
      .trial = trial.id,
      .config = trial.config,
      .iteration = objective.by_last ? reader.last_scored_iteration(trial.id) : trial.progress.best_iteration,
      .value = *value,
      .checkpoint = choose(reader.checkpoints(trial.id), objective)};
  if (best.checkpoint) best.checkpoint_value = objective.value_of(best.checkpoint->progress.last);
  return best;
}

void best_json(const store::Folder& folder, const Best& best, std::ostream& out) {
  const auto& checkpoint = best.checkpoint;
  json::Writer text;
  text.begin_object();
  member(text, "trial", static_cast<std::int64_t>(best.trial));
  member(text, "config", json::Raw{best.config});
  member(text, "iteration", best.iteration);
  member(text, "value", best.value);
  member(text, "checkpoint",
         json::unless_empty(checkpoint ? folder.checkpoint(checkpoint->name).string() : ""));
  member(text, "checkpoint_iteration", checkpoint ? std::optional(checkpoint->name.iteration) : std::nullopt);
  member(text, "checkpoint_value", best.checkpoint_value);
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
  if (best.checkpoint && best.checkpoint->name.iteration != best.iteration) {
    out << fmt::format(
        " (iteration {}{})", best.checkpoint->name.iteration,
        best.checkpoint_value ? fmt::format(", {} {:.6g}", metric, *best.checkpoint_value) : "");
  }
  out << '\n';
  if (!best.copied_config.empty()) {
    out << fmt::format("Copied {}{} to {}\n", best.checkpoint ? "the checkpoint and " : "",
                       best.copied_config.filename().native(),
                       printable(best.copied_config.parent_path().native()));
  }
}

}  // namespace ratchet::report
