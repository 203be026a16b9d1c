#include <fcntl.h>

#include <algorithm>

#include <ratchet/config.hpp>

#include "dashboard/answers.hpp"
#include "json/writer.hpp"
#include "os/file.hpp"
#include "report/metrics.hpp"
#include "report/names.hpp"

namespace ratchet::dashboard {
namespace {

void append_checkpoint(json::Writer& out, store::Reader& reader, const core::CheckpointRecord& checkpoint) {
  member(out, "iteration", checkpoint.name.iteration);
  member(out, "part", checkpoint.name.part);
  member(out, "bytes", stream_size(reader.manifest(checkpoint.name)));
  if (checkpoint.name.part == 0)
    member(out, "value", reader.objective().value_of(Score::of(checkpoint.progress.last.loss)));
}

/// Puts the end of the file before `text`, as far as there is room. Says whether all of it fitted.
bool prepend_tail(const std::filesystem::path& path, std::size_t most_bytes, std::string& text) {
  try {
    const os::File file(path, O_RDONLY);
    const std::uint64_t size = file.size();
    std::string tail(std::min<std::uint64_t>(size, most_bytes - text.size()), '\0');
    const std::uint64_t offset = size - tail.size();
    tail.resize(file.read_at(offset, tail.data(), tail.size()));
    text.insert(0, tail);
    return offset == 0;
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::no_such_file_or_directory) throw;
    return true;
  }
}

}  // namespace

std::string_view shown_state(const core::TrialRecord& trial) {
  const bool needs_attention =
      trial.state == core::TrialState::running || trial.state == core::TrialState::failed;
  return has_diverged(trial.progress) && !needs_attention ? "diverged" : report::name_of(trial.state);
}

bool is_outside_limits(const core::TrialRecord& trial, const Objective& objective) {
  return (objective.by_last ? trial.progress.last_criteria : trial.progress.best_criteria).violation() > 0;
}

std::string TrialDetails::json_of(TrialId id) {
  const std::optional<core::TrialRecord> trial = reader_.trial(id);
  if (!trial) throw InputError("there is no trial " + std::to_string(number_of(id)));
  json::Writer out;
  out.begin_object();
  members(out, "id", number_of(id), "state", shown_state(*trial), "reason", reasons_.of(*trial));
  members(out, "diverged_at", reader_.diverged_at(*trial), "value",
          reader_.objective().value_of(trial->progress));
  members(out, "iteration", trial->progress.iteration(), "seconds", trial->progress.last.total_seconds);
  members(out, "preemptions", trial->preemptions, "revision", trial->revision);
  member(out, "outside_limits", is_outside_limits(*trial, reader_.objective()));
  if (trial->repeat_of) member(out, "repeat_of", number_of(*trial->repeat_of));
  if (const auto model = picker_.of_trial(*trial, report::Picker::Among::saved); model && !trial->infeasible)
    member(out, "model_iteration", model->iteration);
  // As text, since JavaScript would round a large integer.
  member(out, "seed", std::to_string(trial->seed));
  const Config config = reader_.settings().space.with_earlier_values(Config::from_json(trial->config));
  array_member(out, "config", config, [&](const Config::Entry& entry) {
    const auto* text = entry.second.as<std::string>();
    row(out, entry.first, text != nullptr ? *text : entry.second.to_json());
  });
  array_member(out, "metrics", report::metrics_of(trial->progress.last),
               [&](const Metrics::Entry& entry) { row(out, entry.name, entry.value); });
  member(out, "failures", trial->failures);
  member(out, "error", trial->error);
  if (trial->parent) member(out, "parent", number_of(*trial->parent));
  objects_member(out, "attempts", stints_.of(*trial),
                 [&](const report::Stint& one) { append_members(out, one); });
  objects_member(out, "checkpoints", reader_.checkpoints(id), [&](const core::CheckpointRecord& checkpoint) {
    append_checkpoint(out, reader_, checkpoint);
  });
  out.end_object();
  return out.take();
}

std::string log_json(const store::Folder& folder, TrialId id, std::size_t most_bytes,
                     const job::Redactor& redactor) {
  std::string text;
  const bool whole =
      prepend_tail(folder.log(id), most_bytes, text) && prepend_tail(folder.older_log(id), most_bytes, text);
  if (const std::size_t line_end = text.find('\n'); !whole && line_end < text.size() / 2)
    text.erase(0, line_end + 1);
  return json::object("whole", whole, "text", redactor.clean(text));
}

}  // namespace ratchet::dashboard
