#include "mirror/writer.hpp"

#include <algorithm>
#include <utility>

namespace ratchet::mirror {
namespace {

/// A segment costs a reader two requests, however small it is.
constexpr std::uint64_t kSegmentBytes = 128 << 10;
constexpr std::uint64_t kItemBytes = 100;
constexpr std::uint64_t kFewestBytesPerSnapshot = 4 << 20;

}  // namespace

void require_lineage(const Survey& survey, const Lineage& lineage) {
  if (!survey.claims.empty() && survey.claims.rbegin()->identity != lineage.identity)
    throw Refused(Refused::Why::foreign);
  if (const std::optional<StateId> newest = survey.newest(); newest && !lineage.contains(*newest))
    throw Refused(Refused::Why::behind);
}

void require_highest(const Term& term, Storage& storage) {
  const std::set<Claim> claims = storage.claims();
  if (claims.empty()) throw ClaimGone();
  if (claims.rbegin()->term != term) throw Refused(Refused::Why::superseded);
}

History Writer::begin(const std::optional<Lineage>& lineage, std::uint64_t nonce, std::uint64_t head) {
  // A folder that is behind must not stop the head that is ahead of it.
  const Survey before(storage_);
  if (lineage) require_lineage(before, *lineage);
  lineage_ = lineage.value_or(Lineage{before.claims.empty() ? nonce : before.claims.rbegin()->identity});
  const std::int64_t highest = std::max({before.claims.empty() ? 0 : before.claims.rbegin()->term.number,
                                         before.states.empty() ? 0 : before.states.rbegin()->term.number,
                                         lineage_.known.empty() ? 0 : lineage_.known.rbegin()->first.number});
  last_ = {{highest + 1, nonce}, 0};
  lineage_.known[term()] = 0;  // If the claim fails but arrives later, the next try is still higher.
  remember_(lineage_);

  // States whose claims have all been lost would be void beside the new one.
  for (Term repaired; const StateId& state : before.claims.empty() ? before.states : std::set<StateId>()) {
    if (std::exchange(repaired, state.term) != state.term) storage_.write({state.term, lineage_.identity});
  }
  Claim claim{term(), lineage_.identity, head};
  storage_.write(claim);
  History history(storage_);
  const Survey& after = history.survey();
  if (!after.claims.empty() && after.claims.rbegin()->term > term()) throw Refused(Refused::Why::superseded);
  if (lineage) require_lineage(after, *lineage);
  const StateId newest = after.newest().value_or(StateId());
  claim.after = newest;
  storage_.write(claim);

  if (!lineage) {  // It is about to contain whichever of these is restored.
    for (const StateId& state : after.states) {
      if (state <= newest) lineage_.known[state.term] = state.number;
    }
  }
  remember_(lineage_);
  return history;
}

void Writer::Generation::add(const StateId& id, const Record& record) {
  states.insert(id);
  std::uint64_t& bytes = record.previous ? segment_bytes : snapshot_bytes;
  bytes += kSegmentBytes + kItemBytes * record.changes.size();
  for (const auto& [path, change] : record.changes) {
    const bool is_checkpoint = change.item.kind == Item::Kind::checkpoint;
    for (const Piece& piece : change.item.pieces) {
      if (!is_checkpoint) objects.insert(piece.object);
      if (piece.object.state == id && (!is_checkpoint || piece.is_small())) bytes += piece.size;
    }
  }
}

void Writer::build_on(History& history, std::optional<History::Choice> base) {
  states_ = history.survey().states;
  for (const auto& [object, size] : history.objects()) objects_.insert(object);
  if (!base) return;
  previous_ = base->id;
  inventory_ = std::move(base->inventory);
  lost_ = std::move(base->lost);
  keep_checkpoints();
  for (const StateId& id : history.chain_to(base->id)) current_.add(id, history.record(id));
  for (auto id = std::reverse_iterator(states_.lower_bound(*current_.states.begin()));
       id != states_.rend() && earlier_.states.empty(); ++id) {
    if (history.survey().is_void(*id)) continue;
    for (const StateId& link : history.chain_to(*id)) earlier_.add(link, history.record(link));
  }
}

bool Writer::is_snapshot_due(bool is_ending) const {
  if (!previous_) return true;
  return current_.segment_bytes >= (is_ending ? current_.snapshot_bytes / 2
                                              : std::max(current_.snapshot_bytes, kFewestBytesPerSnapshot));
}

Record Writer::record_of(const Update& update) const {
  const Inventory none;
  const Inventory& before = update.is_snapshot ? none : inventory_;
  Record record{.time = update.time};
  if (!update.is_snapshot) {
    record.previous = previous_;
    record.removed = lost_;
  }
  for (const auto& [path, item] : before) {
    if (!update.inventory.contains(path)) record.removed.push_back(path);
  }
  for (const auto& [path, item] : update.inventory) {
    const auto old = before.find(path);
    if (old != before.end() && old->second == item) continue;
    const auto first_new = old == before.end() ? item.pieces.begin()
                                               : std::ranges::mismatch(item.pieces, old->second.pieces).in1;
    record.changes[path] = {{item.kind, item.version, {first_new, item.pieces.end()}},
                            static_cast<std::size_t>(first_new - item.pieces.begin())};
  }
  return record;
}

void Writer::keep_checkpoints() {
  std::set<ObjectId>& named = checkpoints_.emplace_back();
  for (const auto& [path, item] : inventory_) {
    if (item.kind != Item::Kind::checkpoint) continue;
    for (const Piece& piece : item.pieces) named.insert(piece.object);
  }
  if (checkpoints_.size() > kWholeStates) checkpoints_.pop_front();
}

void Writer::publish(const Update& update) {
  const Record record = record_of(update);
  if (record.previous && record.is_empty() && is_settled_) return;
  const StateId id = next();
  if (!update.objects.empty()) storage_.send(update.objects);
  lineage_.known[id.term] = id.number;
  remember_(lineage_);
  storage_.write(id, record);

  previous_ = last_ = id;
  inventory_ = update.inventory;
  lost_.clear();
  is_settled_ = record.previous && record.is_empty();
  if (!record.previous) earlier_ = std::exchange(current_, {});
  current_.add(id, record);
  keep_checkpoints();
  states_.insert(id);
  objects_.insert(update.objects.begin(), update.objects.end());
}

bool Writer::is_intact() {
  const std::set<StateId> states = storage_.states();
  const std::map<ObjectId, std::uint64_t> objects = storage_.objects();
  const auto is_there = [&](const Piece& piece) {
    const auto found = objects.find(piece.object);
    return found != objects.end() && found->second >= piece.offset + piece.size;
  };
  return std::ranges::includes(states, current_.states) &&
         std::ranges::all_of(inventory_, [&](const auto& entry) {
           return std::ranges::all_of(entry.second.pieces, is_there);
         });
}

// The doomed are chosen before the claims are looked at. A head that claims after that look lists the states
// after its claim, so it starts from `last_` or a later one, however late the removal takes effect.
void Writer::prune() {
  if (last_.number == 0) return;
  std::set<StateId> states = states_;
  std::erase_if(states, [&](const StateId& id) {
    return current_.states.contains(id) || earlier_.states.contains(id);
  });
  std::set<ObjectId> objects = objects_;
  std::erase_if(objects, [&](const ObjectId& id) {
    return current_.objects.contains(id) || earlier_.objects.contains(id) ||
           std::ranges::any_of(checkpoints_,
                               [&](const std::set<ObjectId>& named) { return named.contains(id); });
  });
  if (states.empty() && objects.empty()) return;
  require_highest(term(), storage_);
  storage_.remove(states, objects);
  for (const StateId& id : states) states_.erase(id);
  for (const ObjectId& id : objects) objects_.erase(id);
}

}  // namespace ratchet::mirror
