#include "report/queue.hpp"

#include <algorithm>
#include <cstdlib>
#include <ostream>

#include "json/writer.hpp"
#include "report/entry_state.hpp"
#include "report/names.hpp"
#include "report/table.hpp"
#include "store/lock.hpp"

namespace ratchet::report {
namespace {

namespace fs = std::filesystem;
using json::unless_empty;

struct Standing {
  std::string state = "failed";
  Experiment settings;
  TrialCounts counts{};
  std::string waiting;
  std::string error;
  std::optional<int> exit_status;
};

int exit_status_in(std::string_view error) {
  constexpr std::string_view kLead = "exited with status ";
  const std::string line(error.substr(0, error.find('\n')));
  const std::size_t at = line.find(kLead);
  return at == std::string::npos ? 1 : std::clamp(std::atoi(line.c_str() + at + kLead.size()), 1, 255);
}

void read_into(Standing& standing, store::Reader& reader, const store::QueueEntry& entry, bool head_is_live) {
  const core::ExperimentRecord record = reader.experiment();
  standing.settings = reader.settings();
  standing.waiting = record.waiting;
  standing.error = record.error;
  const bool failed = record.state == core::ExperimentState::failed;
  bool job_failed = false;
  reader.for_each_trial([&](const core::TrialRecord& trial) {
    ++standing.counts.at(static_cast<std::size_t>(trial.state));
    if (failed && trial.state == core::TrialState::failed && !std::exchange(job_failed, true))
      standing.error = trial.error;
  });
  if (entry.cancelled && (entry.ended || !head_is_live)) {
    standing.state = "cancelled";
  } else if (entry.ended || !head_is_live) {
    standing.state = name_of(record.state);
  } else {
    const bool stalled =
        standing.counts.at(static_cast<std::size_t>(core::TrialState::running)) == 0 &&
        (!record.waiting.empty() || reader.trial_count() == 0 || reader.attempts(TrialId{0}).empty());
    standing.state = stalled ? "waiting" : "running";
    if (stalled && standing.waiting.empty()) standing.waiting = "trials wait for a worker";
  }
  if (!entry.ended && !head_is_live) standing.waiting = "no head is running";
  if (entry.ended && standing.state == "finished") standing.exit_status = 0;
  if (entry.ended && job_failed && standing.settings.is_job())
    standing.exit_status = exit_status_in(standing.error);
}

Standing standing_of(const fs::path& head, const store::QueueEntry& entry, const Open& open,
                     bool head_is_live) {
  Standing standing{.error = entry.error, .exit_status = entry.ended ? std::optional(1) : std::nullopt};
  try {
    if (!entry.error.empty()) return standing;
    store::Reader reader = open(store::Folder(head / entry.name));
    read_into(standing, reader, entry, head_is_live);
  } catch (const std::exception& error) {
    standing.error = error.what();
  }
  return standing;
}

std::string_view priority_of(const Standing& standing) {
  return standing.settings.priority == Experiment::Priority::low ? "low" : "normal";
}

}  // namespace

std::string state_of(const store::Folder& folder, store::Reader& reader) {
  const store::Folder head = store::head_of(folder);
  Standing standing{.state = std::string(name_of(reader.experiment().state))};
  if (!store::is_head_folder(head.root())) return standing.state;
  for (const store::QueueEntry& entry : store::read_queue(head.root())) {
    if (entry.name != weakly_canonical(folder.root()).filename()) continue;
    if (!entry.error.empty()) return Standing().state;
    read_into(standing, reader, entry, store::owner_of(head).has_value());
  }
  return standing.state;
}

int exit_status_of(const fs::path& head, const store::QueueEntry& entry, const Open& open) {
  return standing_of(head, entry, open, false).exit_status.value_or(1);
}

void queue_json(const fs::path& head, const Open& open, std::ostream& out) {
  const bool live = store::owner_of(store::Folder(head)).has_value();
  json::Writer text;
  text.begin_object();
  member(text, "head", store::Folder(head).root().native());
  member(text, "running", live);
  text.key("entries").begin_array();
  for (const store::QueueEntry& entry : store::read_queue(head)) {
    const Standing standing = standing_of(head, entry, open, live);
    text.begin_object();
    member(text, "name", entry.name);
    member(text, "state", standing.state);
    member(text, "priority", priority_of(standing));
    member(text, "description", unless_empty(standing.settings.description));
    member(text, "tags", standing.settings.tags);
    member(text, "submitted_at", entry.submitted_at);
    member(text, "waiting", unless_empty(standing.waiting));
    member(text, "error", unless_empty(standing.error));
    member(text, "exit_status", standing.exit_status);
    text.key("trials").begin_object();
    for (std::size_t state = 0; state < standing.counts.size(); ++state)
      member(text, name_of(static_cast<core::TrialState>(state)), standing.counts[state]);
    text.end_object();
    member(text, "protected", live ? entry.kept : std::vector<std::int64_t>());
    text.end_object();
  }
  text.end_array();
  text.end_object();
  out << text.take() << '\n';
}

void queue_text(const fs::path& head, const Open& open, std::ostream& out) {
  constexpr std::size_t kRemarkWidth = 300;
  const bool live = store::owner_of(store::Folder(head)).has_value();
  std::vector<Row> rows = {{"name", "state", "priority", "trials", ""}};
  for (const store::QueueEntry& entry : store::read_queue(head)) {
    const Standing standing = standing_of(head, entry, open, live);
    std::string remark = standing.error.substr(0, standing.error.find('\n'));
    if (remark.empty()) remark = standing.waiting.empty() ? standing.settings.description : standing.waiting;
    if (live && !entry.kept.empty()) remark.insert(0, remark.empty() ? "(protected)" : "(protected) ");
    rows.push_back({printable(entry.name), standing.state, std::string(priority_of(standing)),
                    describe(standing.counts), fit(printable(remark), kRemarkWidth)});
  }
  out << printable(store::Folder(head).root().native())
      << (live ? ": the head is running" : ": no head is running")
      << (rows.size() == 1 ? ", and the queue is empty\n" : "\n");
  if (rows.size() == 1) return;
  for (const std::string& line : tabulate(rows, "<<<<<")) out << line << '\n';
}

}  // namespace ratchet::report
