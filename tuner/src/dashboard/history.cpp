// The answers about what an experiment has been through: its workers, its revisions and its changes.

#include <deque>
#include <map>
#include <sstream>

#include "dashboard/answers.hpp"
#include "report/workers.hpp"

namespace ratchet::dashboard {
namespace {

constexpr std::size_t kMostNotes = 500;

struct RevisionTrials {
  std::int64_t count = 0;
  std::int64_t outdated = 0;
  Ranked<TrialId> best;
};

}  // namespace

std::string workers_json(store::Reader& reader) {
  std::ostringstream text;
  report::workers_json(reader, text);
  return text.str();
}

std::string history_json(store::Reader& reader) {
  std::map<std::int64_t, RevisionTrials> revisions;
  reader.for_each_trial([&](const core::TrialRecord& trial) {
    RevisionTrials& trials = revisions[trial.revision];
    ++trials.count;
    trials.outdated += trial.outdated ? 1 : 0;
    if (trials.best.score.improve_to(core::standing_of(trial, reader.objective()))) trials.best.id = trial.id;
  });
  std::deque<core::Note> notes;
  reader.for_each_note([&](const core::Note& note) {
    if (note.trial || !note.worker.empty()) return;
    notes.push_front(note);
    if (notes.size() > kMostNotes) notes.pop_back();
  });

  json::Writer out;
  out.begin_object();
  objects_member(out, "revisions", revisions, [&](const auto& entry) {
    const RevisionTrials& trials = entry.second;
    members(out, "number", entry.first, "trials", trials.count, "outdated", trials.outdated);
    members(out, "best_trial", number_of(trials.best.id), "best",
            reader.objective().value_of(trials.best.score));
  });
  objects_member(out, "notes", notes,
                 [&](const core::Note& note) { members(out, "at", note.at, "text", note.text); });
  out.end_object();
  return out.take();
}

}  // namespace ratchet::dashboard
