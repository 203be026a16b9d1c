#pragma once

#include "mirror/storage.hpp"

namespace ratchet::mirror {

/// The checkpoints of so many of the newest states stay in the mirror.
inline constexpr std::size_t kWholeStates = 2;

/// The names in a mirror, which say who may write to it and which state is the newest.
struct Survey {
  explicit Survey(Storage& storage);

  /// Whether an old head wrote it after a takeover, or after the mirror was emptied and claimed anew.
  bool is_void(const StateId& state) const;
  /// Of those that are not void.
  std::optional<StateId> newest() const;

  std::set<StateId> states;
  std::set<Claim>
      claims;  ///< listed after the states, so no void state is seen without the claim that voids it
};

/// Reads a mirror's records, and says which state to go on from.
class History {
 public:
  struct Choice {
    StateId id;
    double time = 0;
    Inventory inventory;            ///< without what is `lost`
    std::vector<std::string> lost;  ///< checkpoints and logs that have a piece missing
  };

  /// What stood in the way of a newer or a more complete choice.
  struct Damage {
    std::set<StateId> states;
    std::set<ObjectId> objects;
  };

  explicit History(Storage& storage);

  const Survey& survey() const { return survey_; }
  const std::map<ObjectId, std::uint64_t>& objects() const { return objects_; }
  const Record& record(const StateId& id) const { return records_.at(id); }

  /// Whether no state was ever completed. A mirror that has lost its records is not blank.
  bool is_blank() const;

  /// The newest state that has all of its databases and its checkpoints. Where a checkpoint is missing from
  /// all states that should be whole, it is the newest that has its databases.
  std::optional<Choice> choose();
  /// This piece has not the bytes that it should have.
  void distrust(const Piece& piece) { distrusted_.insert(piece); }
  const Damage& damage() const { return damage_; }

  /// From its snapshot to the state itself; empty if a record on the way cannot be read.
  std::vector<StateId> chain_to(StateId id);

 private:
  bool is_intact(const Piece& piece);
  /// None if a record or an essential piece is missing; `usable_below` then says where to look next.
  std::optional<Choice> examine(const StateId& id, StateId& usable_below);

  Survey survey_;
  std::map<ObjectId, std::uint64_t> objects_;
  std::map<StateId, Record> records_;
  std::set<Piece> distrusted_;
  Damage damage_;
};

}  // namespace ratchet::mirror
