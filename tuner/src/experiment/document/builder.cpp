#include "experiment/document/builder.hpp"

#include <algorithm>
#include <utility>

#include "experiment/document/commas.hpp"
#include "experiment/document/scalars.hpp"
#include "experiment/document/wording.hpp"

namespace ratchet::document {
namespace {

constexpr std::string_view kCoreTag = "tag:yaml.org,2002:";
constexpr std::string_view kMergeKey = "<<";

std::string with_thousands(std::size_t number) {
  std::string digits = std::to_string(number);
  for (std::size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, 1, ',');
  return digits;
}

/// What a word processor or a web page left in unquoted text, which would then pass for other text; or
/// nothing.
std::string_view typographic_slip(std::string_view text) {
  constexpr std::string_view kNoBreakSpace = "\u00a0";
  if (text.starts_with(kNoBreakSpace) || text.ends_with(kNoBreakSpace) ||
      text.find(":\u00a0") != std::string_view::npos || text.starts_with("-\u00a0")) {
    return "this has a no-break space; type a plain space in its place";
  }
  if (text.starts_with("\u201c") || text.starts_with("\u2018"))
    return "this has curly quotes; type straight ones";
  for (const std::string_view dash : {"\u2212", "\u2013"}) {
    if (const std::size_t at = text.find(dash);
        at != std::string_view::npos && parse_number(std::string(text).replace(at, dash.size(), "-"))) {
      return "this number has a typographic minus sign; type `-` in its place";
    }
  }
  return {};
}

}  // namespace

Builder::Builder(Place start, Errors& errors, const Limits& limits)
    : start_(std::move(start)), last_(start_), errors_(errors), limits_(limits) {}

Place Builder::place(const YAML::Mark& mark) const {
  if (start_.in_flag() || mark.is_null()) return start_;
  return {start_.origin, mark.line + 1, mark.column + 1};
}

void Builder::OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) {
  // The mark of a value that was left out is that of whatever follows it, often on a later line.
  last_ = !open_.empty() && open_.back().key ? open_.back().key->place : place(mark);
  const Size size{1};
  count(size);
  attach({std::make_shared<Node>(Node{Node::Kind::empty, last_}), size}, anchor);
}

void Builder::OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) {
  last_ = place(mark);
  const auto found = anchors_.find(anchor);
  if (found == anchors_.end()) errors_.abandon(last_, "this alias is inside the value that it stands for");
  count(found->second.size);
  attach(found->second, YAML::NullAnchor);
}

void Builder::OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       const std::string& text) {
  last_ = place(mark);
  check_tag(tag);
  if (!is_utf8(text)) errors_.abandon(last_, "this text is not UTF-8; save the file as UTF-8");
  const bool is_key = !open_.empty() && open_.back().node.kind == Node::Kind::map && !open_.back().key;
  count({is_key ? 0U : 1U, text.size()});
  const bool quoted = tag == "!" || tag.ends_with(":str");
  if (const auto slip = typographic_slip(text); !quoted && !slip.empty())
    errors_.add(last_, std::string(slip));
  attach({std::make_shared<Node>(Node{Node::Kind::scalar, last_, text, quoted}), {1, text.size()}}, anchor);
}

void Builder::OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                              YAML::EmitterStyle::value /*style*/) {
  open(Node::Kind::list, mark, tag, anchor);
}

void Builder::OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                         YAML::EmitterStyle::value /*style*/) {
  open(Node::Kind::map, mark, tag, anchor);
}

void Builder::check_tag(const std::string& tag) {
  if (tag.size() <= 1) return;
  const std::string name = tag.starts_with(kCoreTag) ? "!!" + tag.substr(kCoreTag.size()) : tag;
  for (const char* known : {"!!str", "!!int", "!!float", "!!bool", "!!null", "!!seq", "!!map", "!!merge"}) {
    if (name == known) return;
  }
  errors_.add(last_, "the tag " + ticked(name) + " has no meaning here; remove it, or put text in quotes");
}

void Builder::count(const Size& size) {
  total_.values += size.values;
  total_.text += size.text;
  if (open_.size() + size.depth > limits_.depth) {
    errors_.abandon(last_,
                    "this is nested past the limit of " + std::to_string(limits_.depth) + " levels deep");
  }
  if (total_.values > limits_.values) {
    errors_.abandon(last_, "this is past the limit of " + with_thousands(limits_.values) +
                               " values, counted after aliases");
  }
  if (total_.text > limits_.text) {
    errors_.abandon(last_, "this is past the limit of " + std::to_string(limits_.text / kMiB) +
                               " MiB of text, counted after aliases");
  }
}

void Builder::open(Node::Kind kind, const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor) {
  last_ = place(mark);
  check_tag(tag);
  const Size size{1, 0, 1};
  count(size);
  open_.push_back({Node{kind, last_}, anchor, size});
}

void Builder::close() {
  Open done = std::move(open_.back());
  open_.pop_back();
  merge(done);
  attach({std::make_shared<Node>(std::move(done.node)), done.size}, done.anchor);
}

void Builder::attach(const Built& built, YAML::anchor_t anchor) {
  if (anchor != YAML::NullAnchor) anchors_[anchor] = built;
  if (open_.empty()) {
    root_ = built.node;
    return;
  }
  Open& parent = open_.back();
  const bool is_key = parent.node.kind == Node::Kind::map && !parent.key;
  if (!is_key) parent.size.values += built.size.values;
  parent.size.text += built.size.text;
  parent.size.depth = std::max(parent.size.depth, built.size.depth + 1);
  if (is_key) {
    parent.key = built.node;
  } else if (parent.key) {
    add_entry(parent, *std::exchange(parent.key, nullptr), built.node);
  } else {
    parent.node.items.push_back(built.node);
  }
}

void Builder::add_entry(Open& map, const Node& key, NodePtr value) {
  auto& entries = map.node.entries;
  if (key.kind != Node::Kind::scalar) {
    errors_.add(key.place, "a key must be text; put it in quotes, or remove a stray comma or bracket");
  } else if (value->kind == Node::Kind::empty && !entries.empty() &&
             is_cut_at_comma(*entries.back().value, key)) {
    // In {low: 0,5} the parser sees a key 5. Joined again, the value gets the message that it deserves.
    Node whole = *entries.back().value;
    whole.text += ',' + key.text;
    entries.back().value = std::make_shared<Node>(std::move(whole));
  } else if (const auto [first, is_new] = map.key_lines.emplace(key.text, key.place.line); is_new) {
    entries.push_back({key.text, key.place, std::move(value)});
  } else {
    const std::string where =
        key.place.in_flag() ? "" : ", first given on line " + std::to_string(first->second);
    errors_.add(key.place, "duplicate key " + ticked(key.text) + where + "; keep one");
  }
}

void Builder::merge(Open& map) {
  if (!map.key_lines.contains(std::string(kMergeKey))) return;
  for (Entry& entry : std::exchange(map.node.entries, {})) {
    if (entry.key != kMergeKey) {
      map.node.entries.push_back(std::move(entry));
      continue;
    }
    // The map's own keys win, and then those of the earlier source.
    for (const NodePtr& source :
         entry.value->kind == Node::Kind::list ? entry.value->items : std::vector{entry.value}) {
      if (source->kind != Node::Kind::map) {
        errors_.add(entry.place,
                    "the merge key `<<` takes a mapping or a list of them, as in `<<: *defaults`");
      }
      for (const Entry& merged : source->entries) {
        if (map.key_lines.emplace(merged.key, merged.place.line).second) map.node.entries.push_back(merged);
      }
    }
  }
}

}  // namespace ratchet::document
