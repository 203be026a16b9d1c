#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "messages/manifest.hpp"

// What a mirror holds. Nothing in it is written twice, and every name begins with the term that wrote it.
namespace ratchet::mirror {

/// The time of one head as the mirror's writer. A store has no conditional write, so two heads may take the
/// same number; their random nonces then decide which is the higher.
struct Term {
  std::int64_t number = 0;
  std::uint64_t nonce = 0;

  friend auto operator<=>(const Term&, const Term&) = default;
};

struct StateId {
  Term term;
  std::int64_t number = 0;  ///< from 1

  friend auto operator<=>(const StateId&, const StateId&) = default;
};

/// Bytes that were sent for a state: one large piece, or a pack of small ones.
struct ObjectId {
  StateId state;
  std::int64_t index = 0;

  friend auto operator<=>(const ObjectId&, const ObjectId&) = default;
};

/// A head writes two. The first tells the earlier heads to stop, and the second has `after`.
struct Claim {
  Term term;
  std::uint64_t identity = 0;  ///< of the experiment or the queue
  std::uint64_t head = 0;      ///< the id in the names of this head's machines; 0 if it has no provider
  /// The newest state that the earlier terms had by then. Any later state of theirs is void.
  std::optional<StateId> after;

  friend auto operator<=>(const Claim&, const Claim&) = default;
};

/// A piece below this size shares its object with others.
inline constexpr std::uint64_t kSmallPiece = 64 << 10;

struct Piece {
  ObjectId object;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  Hash hash;

  bool is_small() const { return size < kSmallPiece; }

  friend auto operator<=>(const Piece&, const Piece&) = default;
};

/// A file or a checkpoint of the head's folder.
struct Item {
  enum class Kind {
    database,    ///< a copy, and then the changes since
    checkpoint,  ///< a piece for each of its files that is not empty, in the order of its manifest
    log,         ///< its pieces, joined
    file,        ///< the same, for a file without which the folder is of no use
  };

  Kind kind = Kind::file;
  std::string version;  ///< differs whenever the contents do
  std::vector<Piece> pieces;

  bool is_essential() const { return kind == Kind::database || kind == Kind::file; }

  bool operator==(const Item&) const = default;
};

/// By path, from the head's folder.
using Inventory = std::map<std::string, Item>;

/// A state, given as its changes from an earlier one. That is a segment; a snapshot has no `previous`.
struct Record {
  struct Change {
    Item item;
    std::size_t kept = 0;  ///< so many pieces of the item in `previous` come before these
  };

  std::optional<StateId> previous;
  double time = 0;  ///< as of which it holds
  std::vector<std::string> removed;
  std::map<std::string, Change> changes;

  bool is_empty() const { return removed.empty() && changes.empty(); }
};

/// What a head's folder remembers of its mirror.
struct Lineage {
  std::uint64_t identity = 0;
  /// For each term, the last of its states that the folder is known to contain.
  std::map<Term, std::int64_t> known;

  bool contains(const StateId& state) const {
    const auto found = known.find(state.term);
    return found != known.end() && state.number <= found->second;
  }
};

}  // namespace ratchet::mirror
