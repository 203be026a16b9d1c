#include "mirror/history.hpp"

#include <algorithm>

namespace ratchet::mirror {
namespace {

void apply_record(const Record& record, Inventory& inventory) {
  for (const std::string& path : record.removed) inventory.erase(path);
  for (const auto& [path, change] : record.changes) {
    Item& item = inventory[path];
    item.kind = change.item.kind;
    item.version = change.item.version;
    item.pieces.resize(change.kept);
    item.pieces.insert(item.pieces.end(), change.item.pieces.begin(), change.item.pieces.end());
  }
}

}  // namespace

Survey::Survey(Storage& storage) : states(storage.states()), claims(storage.claims()) {}

bool Survey::is_void(const StateId& state) const {
  const auto own = claims.lower_bound({state.term});
  if (!claims.empty() && (own == claims.end() || own->term != state.term)) return true;
  return std::ranges::any_of(claims, [&](const Claim& claim) {
    return claim.term > state.term && claim.after && state > *claim.after;
  });
}

std::optional<StateId> Survey::newest() const {
  const auto found =
      std::find_if(states.rbegin(), states.rend(), [&](const StateId& state) { return !is_void(state); });
  return found == states.rend() ? std::nullopt : std::optional(*found);
}

// The objects are listed after the states, since they are sent before them.
History::History(Storage& storage)
    : survey_(storage), objects_(storage.objects()), records_(storage.read(survey_.states)) {}

// The objects of a term's second state are sent once its first record is there.
bool History::is_blank() const {
  return !survey_.newest() &&
         std::ranges::none_of(survey_.claims, [](const Claim& claim) { return claim.after > StateId(); }) &&
         std::ranges::none_of(objects_, [&](const auto& object) {
           return object.first.state.number > 1 && !survey_.is_void(object.first.state);
         });
}

std::vector<StateId> History::chain_to(StateId id) {
  std::vector<StateId> chain;
  for (std::optional<StateId> link = id; link;) {
    const auto found = records_.find(*link);
    if (found == records_.end() || found->second.previous >= link) {
      damage_.states.insert(*link);
      return {};
    }
    chain.push_back(*link);
    link = found->second.previous;
  }
  std::ranges::reverse(chain);
  return chain;
}

bool History::is_intact(const Piece& piece) {
  const auto found = objects_.find(piece.object);
  if (found != objects_.end() && found->second >= piece.offset + piece.size && !distrusted_.contains(piece))
    return true;
  damage_.objects.insert(piece.object);
  return false;
}

std::optional<History::Choice> History::examine(const StateId& id, StateId& usable_below) {
  const std::vector<StateId> chain = chain_to(id);
  if (chain.empty()) return std::nullopt;
  Choice choice{id, records_.at(id).time};
  for (const StateId& link : chain) apply_record(records_.at(link), choice.inventory);
  for (const auto& [path, item] : choice.inventory) {
    const auto bad =
        std::ranges::find_if_not(item.pieces, [&](const Piece& piece) { return is_intact(piece); });
    if (bad == item.pieces.end()) continue;
    if (item.is_essential()) {
      usable_below = std::max(bad->object.state, chain.front());  // Every state since then has this piece.
      return std::nullopt;
    }
    choice.lost.push_back(path);
  }
  return choice;
}

std::optional<History::Choice> History::choose() {
  std::optional<Choice> best;
  std::size_t usable = 0;
  std::optional<StateId> limit;
  for (auto id = survey_.states.rbegin(); id != survey_.states.rend() && usable < kWholeStates; ++id) {
    if ((limit && *id >= *limit) || survey_.is_void(*id)) continue;
    std::optional<Choice> choice = examine(*id, limit.emplace(*id));
    if (!choice) continue;
    const bool is_whole = std::ranges::none_of(choice->lost, [&](const std::string& path) {
      return choice->inventory.at(path).kind == Item::Kind::checkpoint;
    });
    if (++usable == 1 || is_whole) best = std::move(choice);
    if (is_whole) break;
  }
  if (!best) return best;
  for (const std::string& path : best->lost) best->inventory.erase(path);
  return best;
}

}  // namespace ratchet::mirror
