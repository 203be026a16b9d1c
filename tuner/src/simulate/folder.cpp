#include "simulate/folder.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "messages/overloaded.hpp"

namespace ratchet::simulate {
namespace {

using Stream = std::array<char, sizeof(Hash)>;

template <class Key, class Record>
void merge(std::map<Key, Record>& table, const std::map<Key, std::optional<Record>>& changes) {
  for (const auto& [key, record] : changes) {
    if (record) {
      table[key] = *record;
    } else {
      table.erase(key);
    }
  }
}

}  // namespace

void Database::commit(const core::Writes& writes) {
  experiment = writes.experiment;
  for (const auto& [id, record] : writes.trials) {
    const auto index = static_cast<std::size_t>(id);
    trials.resize(std::max(trials.size(), index + 1));
    trials[index] = record;
  }
  histories.resize(trials.size());
  const auto rows_of = [this](TrialId id) -> auto& { return histories.at(static_cast<std::size_t>(id)); };
  const Overloaded edit{
      [&](const core::Append& append) {
        std::int64_t order = append.order;
        for (const Result& result : append.results) rows_of(append.trial).push_back({order++, result});
      },
      [&](const core::Truncate& truncate) {
        std::erase_if(rows_of(truncate.trial),
                      [&](const Row& row) { return row.result.iteration > truncate.iteration; });
      },
      [&](const core::Inherit& inherit) {
        for (const Row& row : rows_of(inherit.parent)) {
          if (row.result.iteration <= inherit.iteration)
            rows_of(inherit.trial).push_back({inherit.order + row.result.iteration - 1, row.result});
        }
      }};
  for (const auto& change : writes.history) std::visit(edit, change);
  merge(attempts, writes.attempts);
  merge(checkpoints, writes.checkpoints);
  merge(workers, writes.workers);
  merge(track_records, writes.track_records);
  if (writes.replaces_events) events.clear();
  events.insert(events.end(), writes.events.begin(), writes.events.end());
  notes.insert(notes.end(), writes.notes.begin(), writes.notes.end());
  for (const core::RequestRecord& request : writes.requests) {
    const auto index = static_cast<std::size_t>(request.id);
    requests.resize(std::max(requests.size(), index + 1));
    requests[index] = request;
  }
  if (!writes.revisions.empty()) revision = writes.revisions.back();
  for (const core::MachineRecord& machine : writes.machines) machines[machine.name] = machine;
  if (writes.searcher) searcher = *writes.searcher;
  if (writes.scheduler) scheduler = *writes.scheduler;
  if (writes.amendments) amendments = *writes.amendments;
  if (writes.lessons) lessons = *writes.lessons;
  if (!writes.reassessment) return;
  for (std::vector<Row>& rows : histories) {
    for (Row& row : rows) writes.reassessment->reassess(row.result);
  }
}

core::Stored Database::load() const {
  core::Stored stored{.experiment = experiment,
                      .trials = {trials.begin(), trials.end()},
                      .events = {events.begin(), events.end()},
                      .searcher = searcher,
                      .scheduler = scheduler,
                      .requests = requests,
                      .revision = revision,
                      .amendments = amendments,
                      .lessons = lessons};
  for (const auto& [name, machine] : machines) {
    if (machine.health != core::Health::active) stored.machines.push_back(machine);
  }
  for (const auto& [key, attempt] : attempts) {
    if (!attempt.end || attempt.unconfirmed) stored.attempts.push_back(attempt);
  }
  for (const auto& [name, checkpoint] : checkpoints) stored.checkpoints.push_back(checkpoint);
  for (const auto& [worker, record] : track_records) stored.track_records.push_back(record);
  for (const auto& [name, worker] : workers) stored.workers.push_back(name);
  std::ranges::sort(stored.events, {}, &core::Event::order);
  return stored;
}

core::Writes Database::everything() const {
  core::Writes writes{.experiment = experiment,
                      .attempts = {attempts.begin(), attempts.end()},
                      .checkpoints = {checkpoints.begin(), checkpoints.end()},
                      .workers = {workers.begin(), workers.end()},
                      .events = events,
                      .searcher = searcher,
                      .scheduler = scheduler,
                      .notes = notes,
                      .requests = requests,
                      .lessons = lessons};
  for (const auto& [name, machine] : machines) writes.machines.push_back(machine);
  for (const core::TrialRecord& record : trials) {
    writes.trials[record.id] = record;
    for (const Row& row : history(record.id))
      writes.history.emplace_back(core::Append{record.id, row.order, {row.result}});
  }
  return writes;
}

void Folder::lose_power() {
  settings = synced_settings;
  for (auto& [name, checkpoint] : checkpoints) {
    if (!checkpoint.synced) checkpoint.damage();
  }
}

void Folder::sweep() {
  std::erase_if(checkpoints,
                [this](const auto& entry) { return !database.checkpoints.contains(entry.first); });
}

Contents pack(const Hash& bytes, bool large) {
  const std::uint64_t size = large ? 2 * kSmallFolderBytes : sizeof(Hash);
  Contents contents{
      std::make_shared<Manifest>(1, ManifestEntry{"state", ManifestEntry::Kind::file, size, bytes})};
  const auto stream = std::bit_cast<Stream>(bytes);
  if (!large) contents.stream = std::make_shared<std::string>(stream.begin(), stream.end());
  return contents;
}

Hash unpack(const std::string& stream) {
  Stream bytes{};
  stream.copy(bytes.data(), bytes.size());
  return std::bit_cast<Hash>(bytes);
}

}  // namespace ratchet::simulate
