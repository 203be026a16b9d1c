#include <fcntl.h>

#include <algorithm>

#include <ratchet/config.hpp>

#include "dashboard/activity.hpp"
#include "dashboard/answers.hpp"
#include "json/writer.hpp"
#include "os/file.hpp"
#include "report/marks.hpp"
#include "report/metrics.hpp"
#include "report/names.hpp"

namespace ratchet::dashboard {
namespace {

constexpr std::size_t kMostMetricColumns = 6;

void append_parameter(json::Writer& out, const Parameter& parameter) {
  member(out, "name", parameter.name);
  if (const auto* real = std::get_if<Float>(&parameter.domain)) member(out, "log", real->log);
  if (const auto* whole = std::get_if<Int>(&parameter.domain)) {
    member(out, "log", whole->log);
    member(out, "whole", true);
  }
  if (const auto* choice = std::get_if<Choice>(&parameter.domain))
    member(out, "choices", json::Raw{Value(choice->values).to_json()});
}

void append_standing(json::Writer& out, const Objective& objective, const core::TrialRecord& trial) {
  member(out, "id", number_of(trial.id));
  member(out, "state", report::name_of(trial.state));
  member(out, "value", objective.value_of(trial.progress));
  member(out, "iteration", trial.progress.iteration());
  member(out, "seconds", trial.progress.last.total_seconds);
  member(out, "preemptions", trial.preemptions);
}

std::string remark_on(store::Reader& reader, const report::Marks& marks, const core::TrialRecord& trial) {
  const Progress& progress = trial.progress;
  std::string text = marks.is_on_front(trial.id) ? "on the front" : "";
  if ((reader.objective().by_last ? progress.last_criteria : progress.best_criteria).violation() > 0)
    text = "outside the limits";
  if (trial.repeat_of)
    text +=
        (text.empty() ? "repeats trial " : ", repeats trial ") + std::to_string(number_of(*trial.repeat_of));
  return text;
}

void append_checkpoint(json::Writer& out, store::Reader& reader, const core::CheckpointRecord& checkpoint) {
  member(out, "iteration", checkpoint.name.iteration);
  member(out, "part", checkpoint.name.part);
  member(out, "bytes", stream_size(reader.manifest(checkpoint.name)));
  if (checkpoint.name.part == 0) member(out, "value", reader.objective().value_of(checkpoint.progress.last));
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

std::string trials_json(store::Reader& reader) {
  const Experiment& settings = reader.settings();
  std::vector<Parameter> varied = settings.space.parameters;
  std::erase_if(varied, [](const Parameter& p) { return std::holds_alternative<Constant>(p.domain); });
  std::vector<std::string> metrics = metric_names(reader);
  std::erase_if(metrics,
                [&](const auto& name) { return name == settings.metric || name == "time_this_iter_s"; });
  metrics.resize(std::min(metrics.size(), kMostMetricColumns));

  std::vector<std::optional<std::int64_t>> ranks(static_cast<std::size_t>(reader.trial_count()));
  std::int64_t rank = 0;
  for (const core::TrialRecord& trial : reader.best_trials(reader.trial_count()))
    ranks.at(static_cast<std::size_t>(trial.id)) = rank++;

  const report::Marks marks(reader);
  json::Writer out;
  out.begin_object();
  member(out, "has_remarks", !marks.names().empty());
  objects_member(out, "parameters", varied, [&](const Parameter& p) { append_parameter(out, p); });
  member(out, "metrics", metrics);
  out.key("trials").begin_array();
  reader.for_each_trial([&](const core::TrialRecord& trial) {
    const Config config = Config::from_json(trial.config);
    const Metrics last = metrics.empty() ? Metrics() : report::metrics_of(trial.progress.last);
    out.begin_object();
    append_standing(out, reader.objective(), trial);
    if (!marks.names().empty()) member(out, "remark", remark_on(reader, marks, trial));
    member(out, "rank", ranks.at(static_cast<std::size_t>(trial.id)));
    array_member(out, "config", varied, [&](const Parameter& parameter) {
      const Value* value = config.find(parameter.name);
      out.value(json::Raw{value != nullptr ? value->to_json() : "null"});
    });
    array_member(out, "metrics", metrics, [&](const std::string& name) { out.value(last.find(name)); });
    out.end_object();
  });
  out.end_array();
  out.end_object();
  return out.take();
}

std::string trial_json(store::Reader& reader, TrialId id) {
  const std::optional<core::TrialRecord> trial = reader.trial(id);
  if (!trial) throw InputError("there is no trial " + std::to_string(number_of(id)));
  json::Writer out;
  out.begin_object();
  append_standing(out, reader.objective(), *trial);
  // As text, since JavaScript would round a large integer.
  member(out, "seed", std::to_string(trial->seed));
  array_member(out, "config", Config::from_json(trial->config), [&](const Config::Entry& entry) {
    const auto* text = entry.second.as<std::string>();
    row(out, entry.first, text != nullptr ? *text : entry.second.to_json());
  });
  array_member(out, "metrics", report::metrics_of(trial->progress.last),
               [&](const Metrics::Entry& entry) { row(out, entry.name, entry.value); });
  member(out, "failures", trial->failures);
  member(out, "error", trial->error);
  if (trial->parent) member(out, "parent", number_of(*trial->parent));
  objects_member(out, "attempts", stints_of(reader, *trial), [&](const Stint& s) { append_members(out, s); });
  objects_member(out, "checkpoints", reader.checkpoints(id), [&](const core::CheckpointRecord& checkpoint) {
    append_checkpoint(out, reader, checkpoint);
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
