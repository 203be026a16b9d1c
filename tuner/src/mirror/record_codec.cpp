#include "mirror/record_codec.hpp"

#include <algorithm>
#include <filesystem>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <ratchet/experiment.hpp>

#include "transfer/hasher.hpp"

namespace ratchet::mirror {
namespace {

using Tree = nlohmann::json;

constexpr int kMirrorFormat = 1;
constexpr std::size_t kDigits = 32;

std::string digits_of(std::string_view bytes) {
  const Hash hash = transfer::hash_of(bytes);
  return fmt::format("{:016x}{:016x}", hash.high, hash.low);
}

Tree tree_of(const StateId& id) { return {id.term.number, id.term.nonce, id.number}; }
StateId state_in(const Tree& tree) { return {{tree.at(0), tree.at(1)}, tree.at(2)}; }

bool stays_inside(const std::filesystem::path& path) {
  return !path.empty() && path.is_relative() && std::count(path.begin(), path.end(), "..") == 0;
}

std::optional<Record> record_in(const Tree& tree) {
  Record record{.time = tree.at("time"), .removed = tree.at("removed")};
  if (tree.contains("previous")) record.previous = state_in(tree["previous"]);
  for (const auto& [path, row] : tree.at("changes").items()) {
    if (!stays_inside(path)) return std::nullopt;
    Record::Change& change = record.changes[path] = {{row.at(0), row.at(1)}, row.at(2)};
    for (const Tree& piece : row.at(3))
      change.item.pieces.push_back(
          {{state_in(piece), piece.at(3)}, piece.at(4), piece.at(5), {piece.at(6), piece.at(7)}});
  }
  return record;
}

}  // namespace

std::string encode(const StateId& id, const Record& record) {
  Tree tree{{"format", kMirrorFormat},
            {"id", tree_of(id)},
            {"time", record.time},
            {"removed", record.removed},
            {"changes", Tree::object()}};
  if (record.previous) tree["previous"] = tree_of(*record.previous);
  for (const auto& [path, change] : record.changes) {
    Tree pieces = Tree::array();
    for (const Piece& piece : change.item.pieces) {
      const StateId& state = piece.object.state;
      pieces.push_back({state.term.number, state.term.nonce, state.number, piece.object.index, piece.offset,
                        piece.size, piece.hash.high, piece.hash.low});
    }
    tree["changes"][path] = {change.item.kind, change.item.version, change.kept, std::move(pieces)};
  }
  std::string bytes;
  Tree::to_msgpack(tree, bytes);
  return bytes + digits_of(bytes);
}

std::optional<Record> decode(const StateId& id, std::string_view bytes, const std::string& where) {
  const std::string_view body = bytes.substr(0, bytes.size() - std::min(bytes.size(), kDigits));
  if (bytes.substr(body.size()) != digits_of(body)) return std::nullopt;
  try {
    const Tree tree = Tree::from_msgpack(body);
    if (tree.at("format") > kMirrorFormat)
      throw InputError(where + " has a newer format; use a newer Ratchet");
    return state_in(tree.at("id")) == id ? record_in(tree) : std::nullopt;
  } catch (const Tree::exception&) {
    return std::nullopt;
  }
}

}  // namespace ratchet::mirror
