#include "core/checkpoint_table.hpp"

#include <algorithm>
#include <utility>

namespace ratchet::core {
namespace {

// Small checkpoints that nobody waits for take a tenth of the disk's time, but are published at least a few
// times a second.
constexpr double kRestPerPublish = 9;
constexpr Seconds kLongestRest = 0.25;

Score score_of(const CheckpointRecord& record) {
  return record.name.part == 0 ? Score::of(record.progress.last) : Score{};
}

}  // namespace

CheckpointTable::CheckpointTable(Retention retention, std::vector<CheckpointRecord> stored,
                                 const Clock& clock, Gate& gate, WorkerSessions& sessions, Journal& journal,
                                 CheckpointIo& io)
    : retention_(retention), clock_(clock), gate_(gate), sessions_(sessions), journal_(journal), io_(io) {
  for (CheckpointRecord& record : stored) {
    std::vector<Entry>& entries = by_trial_[record.name.trial].entries;
    entries.push_back(
        {.record = std::move(record), .durability = Durability::published, .acknowledged = true});
  }
}

const CheckpointTable::TrialCheckpoints* CheckpointTable::checkpoints_of(TrialId trial) const {
  const auto found = by_trial_.find(trial);
  return found == by_trial_.end() ? nullptr : &found->second;
}

CheckpointTable::Entry* CheckpointTable::find(const CheckpointName& name) {
  for (Entry& entry : by_trial_[name.trial].entries) {
    if (entry.record.name == name) return &entry;
  }
  return nullptr;
}

Publication CheckpointTable::publication_of(const Entry& entry) {
  const CheckpointRecord& record = entry.record;
  Publication publication{record.name, record.manifest, upload_id(record.attempt, record.number)};
  if (entry.stream) publication.source = entry.stream;
  if (entry.original) publication.source = *entry.original;
  return publication;
}

bool CheckpointTable::offer(TrialId trial, WorkerId worker, const msg::Offer& offer) {
  TrialCheckpoints& owned = by_trial_[trial];
  const TransferId transfer = upload_id(offer.attempt, offer.number);
  if (owned.arriving && arriving_.at(*owned.arriving).record.number >= offer.number) return true;

  CheckpointName name{trial, offer.progress.iteration(), offer.mid_step ? 1 : 0};
  std::optional<Publication> previous;
  if (!owned.entries.empty()) {
    Entry& last = owned.entries.back();
    if (last.record.attempt == offer.attempt && last.record.number >= offer.number) {
      last.worker = worker;
      last.acknowledged = false;
      acknowledge(owned);
      if (last.durability == Durability::published) announce_durable(last);
      return true;
    }
    if (offer.mid_step && name.iteration == last.record.name.iteration) name.part = last.record.name.part + 1;
    if (name <= last.record.name) return false;
    previous = publication_of(last);
  }

  abandon(trial);  // after a notice, a newer checkpoint overtakes the one in flight
  owned.arriving.reset();
  Entry entry{
      .record = {name, offer.attempt, offer.number, offer.progress, offer.contents.manifest, offer.memo},
      .stream = offer.contents.stream,
      .worker = worker};
  if (entry.stream) {
    add(std::move(entry));
  } else {
    owned.arriving = transfer;
    arriving_[transfer] = std::move(entry);
    io_.receive(journal_.id(), {transfer, worker, offer.contents.manifest, std::move(previous)});
  }
  return true;
}

void CheckpointTable::abandon(TrialId trial) {
  const TrialCheckpoints* owned = checkpoints_of(trial);
  if (owned != nullptr && owned->arriving) io_.abandon(*owned->arriving);
}

void CheckpointTable::copy(const CheckpointName& from, TrialId to) {
  Entry* original = find(from);
  ++original->pins;
  CheckpointRecord record = original->record;
  record.name.trial = to;
  add({.record = std::move(record), .original = from});
}

std::optional<CheckpointTable::Entry> CheckpointTable::take_arriving(TransferId transfer) {
  auto node = arriving_.extract(transfer);
  if (node.empty()) return std::nullopt;
  TrialCheckpoints& owned = by_trial_[node.mapped().record.name.trial];
  if (owned.arriving != transfer) return std::nullopt;
  owned.arriving.reset();
  return std::move(node.mapped());
}

std::optional<TrialId> CheckpointTable::on_arrived(TransferId transfer) {
  const bool ours = arriving_.contains(transfer);
  std::optional<Entry> entry = take_arriving(transfer);
  if (!entry) {
    if (ours) io_.discard(journal_.id(), transfer);
    return std::nullopt;
  }
  const TrialId trial = entry->record.name.trial;
  add(std::move(*entry));
  return trial;
}

std::optional<TrialId> CheckpointTable::on_transfer_failed(TransferId transfer) {
  const std::optional<Entry> entry = take_arriving(transfer);
  return entry ? std::optional(entry->record.name.trial) : std::nullopt;
}

void CheckpointTable::add(Entry entry) {
  const TrialId trial = entry.record.name.trial;
  hurried_ = hurried_ || !entry.stream;
  TrialCheckpoints& owned = by_trial_[trial];
  owned.entries.push_back(std::move(entry));
  unpublished_.insert(trial);
  acknowledge(owned);
  prune(trial);
}

// Without the wait for earlier large ones, a worker could send faster than the disk takes them.
void CheckpointTable::acknowledge(TrialCheckpoints& owned) {
  if (owned.entries.empty()) return;
  Entry& last = owned.entries.back();
  const auto holds_up = [](const Entry& entry) {
    return entry.durability != Durability::published && !entry.stream;
  };
  if (last.acknowledged || !last.worker ||
      std::any_of(owned.entries.begin(), owned.entries.end() - 1, holds_up))
    return;
  last.acknowledged = true;
  sessions_.send_now(*last.worker, msg::Received{last.record.attempt, last.record.number});
}

void CheckpointTable::announce_durable(const Entry& entry) {
  if (entry.worker) sessions_.send(*entry.worker, msg::Durable{entry.record.attempt, entry.record.number});
}

Seconds CheckpointTable::flush() {
  // A name can come again after a damaged checkpoint is dropped, so its old folder must go first.
  if (!publishing_.empty() || unpublished_.empty() || removals_waiting_ > 0) return kForever;
  if (!hurried_ && clock_.now < rested_at_) return rested_at_;
  std::vector<Publication> batch;
  for (const TrialId trial : std::exchange(unpublished_, {})) {
    for (Entry& entry : by_trial_[trial].entries) {
      if (entry.durability != Durability::arrived) continue;
      entry.durability = Durability::publishing;
      publishing_.push_back(entry.record.name);
      batch.push_back(publication_of(entry));
    }
  }
  hurried_ = false;
  publish_began_at_ = clock_.now;
  if (!batch.empty()) io_.publish(journal_.id(), std::move(batch));
  return kForever;
}

std::vector<TrialId> CheckpointTable::on_published() {
  const Seconds now = clock_.now;
  rested_at_ = now + std::min(kLongestRest, kRestPerPublish * (now - publish_began_at_));
  std::vector<TrialId> trials;
  for (const CheckpointName& name : std::exchange(publishing_, {})) {
    Entry* entry = find(name);
    // It may have been dropped meanwhile, and another may have taken its name.
    if (entry == nullptr || entry->durability != Durability::publishing) {
      unpublish(name);
      continue;
    }
    entry->durability = Durability::published;
    entry->stream.reset();
    journal_.writes().checkpoints[name] = entry->record;
    announce_durable(*entry);
    if (const auto original = std::exchange(entry->original, std::nullopt)) unpin(*original);
    if (trials.empty() || trials.back() != name.trial) trials.push_back(name.trial);
  }
  for (const TrialId trial : trials) {
    acknowledge(by_trial_[trial]);
    join_front(trial);
  }
  return trials;
}

const CheckpointRecord* CheckpointTable::newest(TrialId trial) const {
  const TrialCheckpoints* owned = checkpoints_of(trial);
  return owned == nullptr || owned->entries.empty() ? nullptr : &owned->entries.back().record;
}

const CheckpointRecord* CheckpointTable::published(TrialId trial, std::int64_t iteration) const {
  const TrialCheckpoints* owned = checkpoints_of(trial);
  const CheckpointRecord* found = nullptr;
  if (owned == nullptr) return found;
  for (const Entry& entry : owned->entries) {
    if (entry.durability == Durability::published && entry.record.name.iteration <= iteration)
      found = &entry.record;
  }
  return found;
}

bool CheckpointTable::arriving(TrialId trial) const {
  const TrialCheckpoints* owned = checkpoints_of(trial);
  return owned != nullptr && owned->arriving;
}

bool CheckpointTable::restorable(TrialId trial) const {
  const TrialCheckpoints* owned = checkpoints_of(trial);
  if (owned == nullptr) return true;
  if (owned->arriving) return false;
  return owned->entries.empty() || owned->entries.back().stream ||
         owned->entries.back().durability == Durability::published;
}

bool CheckpointTable::settle(TrialId trial) {
  const TrialCheckpoints* owned = checkpoints_of(trial);
  if (owned == nullptr) return true;
  hurried_ = hurried_ || unpublished_.contains(trial);
  return !owned->arriving && std::ranges::all_of(owned->entries, [](const Entry& entry) {
    return entry.durability == Durability::published;
  });
}

Contents CheckpointTable::begin_restore(TrialId trial, AttemptId attempt) {
  Entry& entry = by_trial_[trial].entries.back();
  ++entry.pins;
  if (!entry.stream) io_.lend(journal_.id(), restore_id(attempt), entry.record);
  return {entry.record.manifest, entry.stream};
}

void CheckpointTable::end_restore(const CheckpointName& name, AttemptId attempt) {
  io_.withdraw(restore_id(attempt));
  unpin(name);
}

void CheckpointTable::unpin(const CheckpointName& name) {
  Entry* entry = find(name);
  if (entry == nullptr || entry->pins == 0) return;
  --entry->pins;
  prune(name.trial);
}

std::set<TrialId> CheckpointTable::drop(const CheckpointName& name) {
  std::set<TrialId> clones;
  const Entry* entry = find(name);
  if (entry == nullptr) return clones;
  front_.remove_if([&](const CheckpointName& member) { return member == name; });
  if (entry->durability == Durability::published) unpublish(name);
  std::erase_if(by_trial_[name.trial].entries, [&](const Entry& other) { return other.record.name == name; });
  const auto is_copy = [&](const Entry& other) {
    return other.durability == Durability::arrived && other.original == name;
  };
  for (const TrialId trial : unpublished_) {
    if (std::erase_if(by_trial_[trial].entries, is_copy) > 0) clones.insert(trial);
  }
  return clones;
}

std::set<TrialId> CheckpointTable::drop_from(TrialId trial, std::int64_t iteration) {
  TrialCheckpoints& owned = by_trial_[trial];
  if (owned.arriving && arriving_.at(*owned.arriving).record.name.iteration >= iteration) {
    abandon(trial);
    owned.arriving.reset();
  }
  std::set<TrialId> clones;
  while (!owned.entries.empty() && owned.entries.back().record.name.iteration >= iteration)
    clones.merge(drop(CheckpointName(owned.entries.back().record.name)));
  return clones;
}

std::set<TrialId> CheckpointTable::withdraw(TrialId trial, const msg::Withdrawal& withdrawal) {
  const TrialCheckpoints& owned = by_trial_[trial];
  const CheckpointRecord* last = owned.arriving ? &arriving_.at(*owned.arriving).record : newest(trial);
  // A later offer shows that this has been done before.
  if (last == nullptr || last->attempt != withdrawal.attempt || last->number > withdrawal.up_to_number)
    return {};
  return drop_from(trial, withdrawal.from_iteration);
}

void CheckpointTable::retire(TrialId trial, Score score) {
  const auto found = by_trial_.find(trial);
  if (found == by_trial_.end() || found->second.entries.empty()) return;
  found->second.final_score = score;
  join_front(trial);
  if (!retention_.keep_trials) return;
  best_ended_.insert({std::move(score), trial});
  if (std::ssize(best_ended_) <= *retention_.keep_trials) return;
  outrank(best_ended_.extract(std::prev(best_ended_.end())).value().id);
}

void CheckpointTable::outrank(TrialId trial) {
  by_trial_[trial].outranked = true;
  prune(trial);
}

// Under `score: last`, being cut short is one more loss, so such a result displaces no complete one.
std::optional<Losses> CheckpointTable::front_losses(const TrialCheckpoints& owned, std::size_t index) const {
  if (!retention_.keeps_front) return std::nullopt;
  const Score score = score_of(owned.entries[index].record);
  if (!score.eligible() || (owned.final_score && !owned.final_score->eligible())) return std::nullopt;
  Losses losses = score.losses();
  if (!retention_.by_last) return losses;
  if (!owned.final_score || owned.final_score->losses() != losses) return std::nullopt;
  losses.push_back(owned.final_score->is_cut_short ? 1 : 0);
  return losses;
}

void CheckpointTable::join_front(TrialId trial) {
  const TrialCheckpoints& owned = by_trial_[trial];
  std::vector<CheckpointName> displaced;
  for (std::size_t index = 0; owned.final_score && index < owned.entries.size(); ++index) {
    const Entry& entry = owned.entries[index];
    std::optional<Losses> losses = front_losses(owned, index);
    if (losses && entry.durability == Durability::published)
      front_.offer(std::move(*losses), entry.record.name, &displaced);
  }
  prune(trial);
  for (const CheckpointName& name : displaced) prune(name.trial);
}

// Another trial that has not ended may yet prove infeasible, so it displaces nothing.
bool CheckpointTable::is_on_front(const TrialCheckpoints& owned, std::size_t index) const {
  const std::optional<Losses> losses = front_losses(owned, index);
  if (!losses) return false;
  const Entry& entry = owned.entries[index];
  if (front_.covers(*losses))
    return std::ranges::count(front_.entries(), entry.record.name, &Front<CheckpointName>::Entry::member) > 0;
  for (std::size_t i = 0; i < owned.entries.size(); ++i) {
    if (i == index ||
        (entry.durability == Durability::published && owned.entries[i].durability != Durability::published))
      continue;
    const std::optional<Losses> other = front_losses(owned, i);
    if (other && covers(*other, *losses) && (i < index || *other != *losses)) return false;
  }
  return true;
}

std::vector<Losses> CheckpointTable::safe_front() const {
  constexpr std::size_t kMostSent = 64;
  std::vector<Losses> some;
  const auto& entries = front_.entries();
  for (std::size_t index = 0; index < entries.size(); index += 1 + entries.size() / kMostSent)
    some.push_back(entries[index].losses);
  return some;
}

void CheckpointTable::amend(TrialId trial, const Progress& progress) {
  TrialCheckpoints& owned = by_trial_[trial];
  const auto follow = [&](Entry& entry) {
    if (entry.record.name.iteration != progress.iteration()) return;
    entry.record.progress = progress;
    if (entry.durability == Durability::published)
      journal_.writes().checkpoints[entry.record.name] = entry.record;
  };
  std::ranges::for_each(owned.entries, follow);
  if (owned.arriving) follow(arriving_.at(*owned.arriving));
}

void CheckpointTable::reopen(TrialId trial) {
  TrialCheckpoints& owned = by_trial_[trial];
  if (const auto score = std::exchange(owned.final_score, std::nullopt)) best_ended_.erase({*score, trial});
  owned.outranked = false;
  front_.remove_if([&](const CheckpointName& name) { return name.trial == trial; });
}

// An unpublished checkpoint may be lost with the head, so it displaces no published one.
bool CheckpointTable::retained(const TrialCheckpoints& owned, std::size_t index) const {
  const Entry& entry = owned.entries[index];
  const bool published = entry.durability == Durability::published;
  if (entry.pins > 0 || entry.durability == Durability::publishing || (!published && !entry.stream))
    return true;
  if (msg::holds_outputs(entry.record.memo)) return true;
  if (is_on_front(owned, index)) return true;
  if (owned.outranked) return false;
  const Score score = score_of(entry.record);
  bool best = score.eligible();
  std::int64_t newer = 0;
  for (std::size_t i = 0; i < owned.entries.size(); ++i) {
    const Entry& other = owned.entries[i];
    if (i == index || (published && other.durability != Durability::published)) continue;
    if (i > index && !msg::holds_outputs(other.record.memo)) ++newer;
    if (i < index ? !score.beats(score_of(other.record)) : score_of(other.record).beats(score)) best = false;
  }
  return best || newer < (published && !owned.final_score ? retention_.keep : 1);
}

void CheckpointTable::prune(TrialId trial) {
  TrialCheckpoints& owned = by_trial_[trial];
  for (std::size_t index = 0; index < owned.entries.size();) {
    const auto entry = owned.entries.begin() + static_cast<std::ptrdiff_t>(index);
    const bool roomy = std::ssize(owned.entries) <= retention_.keep && !owned.final_score;
    if ((roomy && entry->durability == Durability::published) || retained(owned, index)) {
      ++index;
      continue;
    }
    if (entry->durability == Durability::published) unpublish(entry->record.name);
    owned.entries.erase(entry);
  }
}

void CheckpointTable::unpublish(const CheckpointName& name) {
  journal_.writes().checkpoints[name].reset();
  ++removals_waiting_;
  gate_.then([this, name] {
    --removals_waiting_;
    io_.remove(journal_.id(), name);
  });
}

}  // namespace ratchet::core
