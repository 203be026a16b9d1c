#include "experiment/document/overrides.hpp"

#include <algorithm>

#include <ratchet/experiment.hpp>

#include "experiment/document/parse.hpp"
#include "experiment/document/scalars.hpp"
#include "experiment/document/wording.hpp"

namespace ratchet::document {
namespace {

/// The first key of a dotted path. A key may have dots of its own, so the longest that `map` has wins.
std::string_view first_key(const Node& map, std::string_view path) {
  for (std::size_t end = path.size(); end != std::string_view::npos && end > 0;
       end = path.rfind('.', end - 1)) {
    if (map.find(path.substr(0, end)) != nullptr) return path.substr(0, end);
  }
  return path.substr(0, path.find('.'));
}

struct Override {
  std::string_view path;
  NodePtr value;
  std::span<const std::string_view> typed_keys;
  Errors& errors;

  /// A copy of `node`, to which the path before `start` leads. Aliases of the original keep what they had.
  NodePtr apply(const NodePtr& node, std::size_t start) const {
    if (start > path.size()) return value;
    const std::string_view parent = path.substr(0, start == 0 ? 0 : start - 1);
    const std::string_view key = first_key(*node, path.substr(start));
    const std::size_t next = start + key.size() + 1;
    Node copy = *node;

    if (copy.kind == Node::Kind::list) {
      const auto index = parse_number(key).value_or(Number()).whole();
      if (!index || *index < 0 || *index >= std::ssize(copy.items)) {
        errors.add(value->place,
                   ticked(parent) + " is a list with no item " + ticked(key) + "; they count from 0");
        return node;
      }
      NodePtr& item = copy.items[static_cast<std::size_t>(*index)];
      item = apply(item, next);
      return std::make_shared<Node>(std::move(copy));
    }
    if (copy.kind == Node::Kind::scalar) {
      if (std::find(typed_keys.begin(), typed_keys.end(), parent) == typed_keys.end()) {
        errors.add(value->place,
                   ticked(parent) + " is " + ticked(copy.text) + ", which has no keys; set it as a whole");
        return node;
      }
      copy.entries.push_back({"type", copy.place, node});
    }
    copy.kind = Node::Kind::map;
    set_entry(copy.entries, key, next);
    return std::make_shared<Node>(std::move(copy));
  }

  void set_entry(std::vector<Entry>& entries, std::string_view key, std::size_t next) const {
    const auto entry = std::find_if(entries.begin(), entries.end(), [&](auto& e) { return e.key == key; });
    if (entry == entries.end()) {
      const auto nothing = std::make_shared<Node>(Node{Node::Kind::empty, value->place});
      entries.push_back({std::string(key), value->place, apply(nothing, next)});
    } else if (next > path.size() && value->kind == Node::Kind::empty) {
      entries.erase(entry);
    } else {
      entry->value = apply(entry->value, next);
    }
  }
};

}  // namespace

const Node* target_of(const Node& root, std::string_view assignment) {
  const Node* node = &root;
  for (std::string_view path = assignment.substr(0, assignment.find('='));
       !path.empty() && node->kind != Node::Kind::list;) {
    const Entry* entry = node->find(first_key(*node, path));
    if (entry == nullptr) return nullptr;
    node = entry->value.get();
    path.remove_prefix(std::min(entry->key.size() + 1, path.size()));
  }
  return node;
}

bool says_the_same(const Node* one, const Node* other) {
  if (one == nullptr || other == nullptr) return one == other;
  const auto is_in_other = [&](const Entry& entry) {
    const Entry* twin = other->find(entry.key);
    return twin != nullptr && says_the_same(entry.value.get(), twin->value.get());
  };
  return one->text == other->text && one->entries.size() == other->entries.size() &&
         std::ranges::all_of(one->entries, is_in_other) &&
         std::ranges::equal(one->items, other->items, says_the_same, &NodePtr::get, &NodePtr::get);
}

NodePtr with_override(const NodePtr& root, const std::string& assignment,
                      std::span<const std::string_view> typed_keys, Errors& errors) {
  const Place flag{std::make_shared<std::string>("--set " + shortened(assignment))};
  const std::size_t equals = assignment.find('=');
  const std::string path = assignment.substr(0, equals);
  if (equals == std::string::npos || ('.' + path + '.').find("..") != std::string::npos || !is_utf8(path)) {
    errors.add(flag, "write a key, `=` and a value, as in --set stop.training_iteration=100");
    return root;
  }
  constexpr Limits limits;
  const auto levels = static_cast<std::size_t>(std::count(path.begin(), path.end(), '.')) + 1;
  if (levels > limits.depth) {
    errors.add(flag, "this is nested past the limit of " + std::to_string(limits.depth) + " levels deep");
    return root;
  }
  try {
    return Override{path, parse(assignment.substr(equals + 1), flag, errors), typed_keys, errors}.apply(root,
                                                                                                        0);
  } catch (const InputError&) {
    return root;  // `errors` has the reason, and the file may have more to tell
  }
}

}  // namespace ratchet::document
