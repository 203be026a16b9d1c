#include "core/ledger.hpp"

#include <algorithm>
#include <utility>

namespace ratchet::core {
namespace {

// Small checkpoints that nobody waits for take a tenth of the disk's time, but are published at least a few
// times a second.
constexpr double kRestPerPublish = 9;
constexpr Seconds kLongestRest = 0.25;

double score_of(const CheckpointRecord& record) {
  return record.name.part == 0 ? record.progress.last.loss.value_or(kForever) : kForever;
}

}  // namespace

Ledger::Ledger(Commons& head, Journal& journal, Retention retention, std::vector<CheckpointRecord> stored)
    : head_(head), journal_(journal), retention_(retention) {
  for (CheckpointRecord& record : stored) {
    std::vector<Entry>& entries = shelves_[record.name.trial].entries;
    entries.push_back({.record = std::move(record), .stage = Stage::published, .acknowledged = true});
  }
}

const Ledger::Shelf* Ledger::shelf_of(TrialId trial) const {
  const auto found = shelves_.find(trial);
  return found == shelves_.end() ? nullptr : &found->second;
}

Ledger::Entry* Ledger::find(const CheckpointName& name) {
  for (Entry& entry : shelves_[name.trial].entries) {
    if (entry.record.name == name) return &entry;
  }
  return nullptr;
}

Publication Ledger::publication_of(const Entry& entry) {
  const CheckpointRecord& record = entry.record;
  Publication publication{record.name, record.manifest, upload_id(record.attempt, record.number)};
  if (entry.stream) publication.source = entry.stream;
  if (entry.original) publication.source = *entry.original;
  return publication;
}

bool Ledger::offer(TrialId trial, WorkerId worker, const msg::Offer& offer) {
  Shelf& shelf = shelves_[trial];
  const TransferId transfer = upload_id(offer.attempt, offer.number);
  if (shelf.arriving && arriving_.at(*shelf.arriving).record.number >= offer.number) return true;

  CheckpointName name{trial, offer.progress.iteration(), offer.mid_step ? 1 : 0};
  std::optional<Publication> previous;
  if (!shelf.entries.empty()) {
    Entry& last = shelf.entries.back();
    if (last.record.attempt == offer.attempt && last.record.number >= offer.number) {
      last.worker = worker;
      last.acknowledged = false;
      acknowledge(shelf);
      if (last.stage == Stage::published) announce_durable(last);
      return true;
    }
    if (offer.mid_step && name.iteration == last.record.name.iteration) name.part = last.record.name.part + 1;
    if (name <= last.record.name) return false;
    previous = publication_of(last);
  }

  abandon(trial);  // after a notice, a newer checkpoint overtakes the one in flight
  shelf.arriving.reset();
  Entry entry{.record = {name, offer.attempt, offer.number, offer.progress, offer.contents.manifest},
              .stream = offer.contents.stream,
              .worker = worker};
  if (entry.stream) {
    shelve(std::move(entry));
  } else {
    shelf.arriving = transfer;
    arriving_[transfer] = std::move(entry);
    head_.io.receive(journal_.id(), {transfer, worker, offer.contents.manifest, std::move(previous)});
  }
  return true;
}

void Ledger::abandon(TrialId trial) {
  const Shelf* shelf = shelf_of(trial);
  if (shelf != nullptr && shelf->arriving) head_.io.abandon(*shelf->arriving);
}

void Ledger::copy(const CheckpointName& from, TrialId to) {
  Entry* original = find(from);
  ++original->pins;
  CheckpointRecord record = original->record;
  record.name.trial = to;
  shelve({.record = std::move(record), .original = from});
}

std::optional<Ledger::Entry> Ledger::take_arriving(TransferId transfer) {
  auto node = arriving_.extract(transfer);
  if (node.empty()) return std::nullopt;
  Shelf& shelf = shelves_[node.mapped().record.name.trial];
  if (shelf.arriving != transfer) return std::nullopt;
  shelf.arriving.reset();
  return std::move(node.mapped());
}

std::optional<TrialId> Ledger::on_arrived(TransferId transfer) {
  const bool ours = arriving_.contains(transfer);
  std::optional<Entry> entry = take_arriving(transfer);
  if (!entry) {
    if (ours) head_.io.discard(journal_.id(), transfer);
    return std::nullopt;
  }
  const TrialId trial = entry->record.name.trial;
  shelve(std::move(*entry));
  return trial;
}

std::optional<TrialId> Ledger::on_transfer_failed(TransferId transfer) {
  const std::optional<Entry> entry = take_arriving(transfer);
  return entry ? std::optional(entry->record.name.trial) : std::nullopt;
}

void Ledger::shelve(Entry entry) {
  const TrialId trial = entry.record.name.trial;
  hurried_ = hurried_ || !entry.stream;
  Shelf& shelf = shelves_[trial];
  shelf.entries.push_back(std::move(entry));
  unpublished_.insert(trial);
  acknowledge(shelf);
  prune(trial);
}

// Without the wait for earlier large ones, a worker could send faster than the disk takes them.
void Ledger::acknowledge(Shelf& shelf) {
  if (shelf.entries.empty()) return;
  Entry& last = shelf.entries.back();
  const auto holds_up = [](const Entry& entry) { return entry.stage != Stage::published && !entry.stream; };
  if (last.acknowledged || !last.worker ||
      std::any_of(shelf.entries.begin(), shelf.entries.end() - 1, holds_up))
    return;
  last.acknowledged = true;
  head_.links.send_now(*last.worker, msg::Received{last.record.attempt, last.record.number});
}

void Ledger::announce_durable(const Entry& entry) {
  if (entry.worker) head_.links.send(*entry.worker, msg::Durable{entry.record.attempt, entry.record.number});
}

Seconds Ledger::flush() {
  // A name can come again after a damaged checkpoint is dropped, so its old folder must go first.
  if (!publishing_.empty() || unpublished_.empty() || removals_waiting_ > 0) return kForever;
  if (!hurried_ && head_.clock.now < rested_at_) return rested_at_;
  std::vector<Publication> batch;
  for (const TrialId trial : std::exchange(unpublished_, {})) {
    for (Entry& entry : shelves_[trial].entries) {
      if (entry.stage != Stage::arrived) continue;
      entry.stage = Stage::publishing;
      publishing_.push_back(entry.record.name);
      batch.push_back(publication_of(entry));
    }
  }
  hurried_ = false;
  publish_began_at_ = head_.clock.now;
  if (!batch.empty()) head_.io.publish(journal_.id(), std::move(batch));
  return kForever;
}

std::vector<TrialId> Ledger::on_published() {
  const Seconds now = head_.clock.now;
  rested_at_ = now + std::min(kLongestRest, kRestPerPublish * (now - publish_began_at_));
  std::vector<TrialId> trials;
  for (const CheckpointName& name : std::exchange(publishing_, {})) {
    Entry* entry = find(name);
    if (entry == nullptr) {
      unpublish(name);
      continue;
    }
    entry->stage = Stage::published;
    entry->stream.reset();
    journal_.writes().checkpoints[name] = entry->record;
    announce_durable(*entry);
    if (const auto original = std::exchange(entry->original, std::nullopt)) unpin(*original);
    if (trials.empty() || trials.back() != name.trial) trials.push_back(name.trial);
  }
  for (const TrialId trial : trials) {
    acknowledge(shelves_[trial]);
    prune(trial);
  }
  return trials;
}

const CheckpointRecord* Ledger::newest(TrialId trial) const {
  const Shelf* shelf = shelf_of(trial);
  return shelf == nullptr || shelf->entries.empty() ? nullptr : &shelf->entries.back().record;
}

const CheckpointRecord* Ledger::published(TrialId trial, std::int64_t iteration) const {
  const Shelf* shelf = shelf_of(trial);
  const CheckpointRecord* found = nullptr;
  if (shelf == nullptr) return found;
  for (const Entry& entry : shelf->entries) {
    if (entry.stage == Stage::published && entry.record.name.iteration <= iteration) found = &entry.record;
  }
  return found;
}

bool Ledger::arriving(TrialId trial) const {
  const Shelf* shelf = shelf_of(trial);
  return shelf != nullptr && shelf->arriving;
}

bool Ledger::restorable(TrialId trial) const {
  const Shelf* shelf = shelf_of(trial);
  if (shelf == nullptr) return true;
  if (shelf->arriving) return false;
  return shelf->entries.empty() || shelf->entries.back().stream ||
         shelf->entries.back().stage == Stage::published;
}

bool Ledger::settle(TrialId trial) {
  const Shelf* shelf = shelf_of(trial);
  if (shelf == nullptr) return true;
  hurried_ = hurried_ || unpublished_.contains(trial);
  return !shelf->arriving && std::ranges::all_of(shelf->entries, [](const Entry& entry) {
    return entry.stage == Stage::published;
  });
}

Contents Ledger::begin_restore(TrialId trial, AttemptId attempt) {
  Entry& entry = shelves_[trial].entries.back();
  ++entry.pins;
  if (!entry.stream) head_.io.lend(journal_.id(), restore_id(attempt), entry.record);
  return {entry.record.manifest, entry.stream};
}

void Ledger::end_restore(const CheckpointName& name, AttemptId attempt) {
  head_.io.withdraw(restore_id(attempt));
  unpin(name);
}

void Ledger::unpin(const CheckpointName& name) {
  Entry* entry = find(name);
  if (entry == nullptr || entry->pins == 0) return;
  --entry->pins;
  prune(name.trial);
}

std::set<TrialId> Ledger::drop(const CheckpointName& name) {
  std::set<TrialId> clones;
  const Entry* entry = find(name);
  if (entry == nullptr) return clones;
  if (entry->stage == Stage::published) unpublish(name);
  std::erase_if(shelves_[name.trial].entries, [&](const Entry& other) { return other.record.name == name; });
  const auto is_copy = [&](const Entry& other) {
    return other.stage == Stage::arrived && other.original == name;
  };
  for (const TrialId trial : unpublished_) {
    if (std::erase_if(shelves_[trial].entries, is_copy) > 0) clones.insert(trial);
  }
  return clones;
}

std::set<TrialId> Ledger::drop_from(TrialId trial, std::int64_t iteration) {
  Shelf& shelf = shelves_[trial];
  if (shelf.arriving && arriving_.at(*shelf.arriving).record.name.iteration >= iteration) {
    abandon(trial);
    shelf.arriving.reset();
  }
  std::set<TrialId> clones;
  while (!shelf.entries.empty() && shelf.entries.back().record.name.iteration >= iteration)
    clones.merge(drop(CheckpointName(shelf.entries.back().record.name)));
  return clones;
}

void Ledger::retire(TrialId trial, double loss) {
  const auto found = shelves_.find(trial);
  if (found == shelves_.end() || found->second.entries.empty()) return;
  found->second.final_loss = loss;
  prune(trial);
  if (!retention_.keep_trials) return;
  best_ended_.emplace(loss, trial);
  if (std::ssize(best_ended_) <= *retention_.keep_trials) return;
  const TrialId worst = best_ended_.extract(std::prev(best_ended_.end())).value().second;
  shelves_[worst].outranked = true;
  prune(worst);
}

void Ledger::reopen(TrialId trial) {
  Shelf& shelf = shelves_[trial];
  if (const auto loss = std::exchange(shelf.final_loss, std::nullopt)) best_ended_.erase({*loss, trial});
  shelf.outranked = false;
}

// An unpublished checkpoint may be lost with the head, so it displaces no published one.
bool Ledger::retained(const Shelf& shelf, std::size_t index, std::int64_t keep) {
  const Entry& entry = shelf.entries[index];
  const bool published = entry.stage == Stage::published;
  if (entry.pins > 0 || entry.stage == Stage::publishing || (!published && !entry.stream)) return true;
  if (shelf.outranked) return false;
  const double score = score_of(entry.record);
  bool best = score < kForever;
  std::int64_t newer = 0;
  for (std::size_t i = 0; i < shelf.entries.size(); ++i) {
    const Entry& other = shelf.entries[i];
    if (i == index || (published && other.stage != Stage::published)) continue;
    if (i > index) ++newer;
    if (i < index ? score_of(other.record) <= score : score_of(other.record) < score) best = false;
  }
  return best || newer < (published && !shelf.final_loss ? keep : 1);
}

void Ledger::prune(TrialId trial) {
  Shelf& shelf = shelves_[trial];
  for (std::size_t index = 0; index < shelf.entries.size();) {
    const auto entry = shelf.entries.begin() + static_cast<std::ptrdiff_t>(index);
    const bool roomy = std::ssize(shelf.entries) <= retention_.keep && !shelf.final_loss;
    if ((roomy && entry->stage == Stage::published) || retained(shelf, index, retention_.keep)) {
      ++index;
      continue;
    }
    if (entry->stage == Stage::published) unpublish(entry->record.name);
    shelf.entries.erase(entry);
  }
}

void Ledger::unpublish(const CheckpointName& name) {
  journal_.writes().checkpoints[name].reset();
  ++removals_waiting_;
  head_.gate.then([this, name] {
    --removals_waiting_;
    head_.io.remove(journal_.id(), name);
  });
}

}  // namespace ratchet::core
