#include "experiment/document/field.hpp"

#include <algorithm>
#include <cmath>

#include "experiment/document/commas.hpp"
#include "experiment/document/scalars.hpp"
#include "experiment/document/wording.hpp"
#include "job/url.hpp"

namespace ratchet::document {
namespace {

std::string shown(const Node* node) {
  if (node == nullptr || node->kind == Node::Kind::empty) return "empty";
  if (node->kind == Node::Kind::list) return node->items.empty() ? "an empty list" : "a list";
  if (node->kind == Node::Kind::map) return "a mapping";
  const std::string text = job::without_passwords(node->text);
  if (node->quoted) return "the text \"" + shortened(text) + '"';
  return parse_number(text) ? shortened(text) : ticked(text);
}

std::string listed(std::span<const std::string_view> names, std::string_view last) {
  std::vector<std::string> parts;
  for (const std::string_view name : names) parts.push_back(ticked(name));
  return joined(parts, last);
}

const Hint* find_hint(std::span<const Hint> hints, std::string_view typed) {
  const std::string lower = lower_case(typed);
  const auto found =
      std::find_if(hints.begin(), hints.end(), [&](auto& hint) { return hint.theirs == lower; });
  return found == hints.end() ? nullptr : &*found;
}

const std::string& comma_rule() {
  static const std::string rule = "a number has no comma: write 0.5 for a half and 1000 for a thousand";
  return rule;
}

std::optional<Number> read_number(const Field& field, const Node* node, const std::string& wanted) {
  if (!field) return std::nullopt;
  const auto number = parse_number(node->text);
  if (is_number_with_comma(node->text)) return field.refuse(comma_rule());
  if (!number) return field.refuse("it must be " + wanted);
  if (node->quoted) return field.refuse("it must be " + wanted + "; remove the quotes");
  if (!std::isfinite(number->real))
    return field.refuse("it must be a finite number that a 64-bit float can hold");
  return number;
}

}  // namespace

Field Field::child(std::string_view key, const Node* node, const Place& place) const {
  Field field = *this;
  field.node_ = node;
  field.place_ = place;
  field.key_ = key;
  field.path_ += (path_.empty() ? "" : ".") + shortened(key);
  return field;
}

Field Field::operator[](std::string_view key) const {
  const Entry* entry = is_map() ? node_->find(key) : nullptr;
  return entry != nullptr ? child(key, entry->value.get(), entry->value->place) : child(key, nullptr, place_);
}

Field Field::at(std::span<const std::string> path) const {
  if (path.empty()) return *this;
  const auto index = parse_number(path[0]).value_or(Number()).magnitude;
  if (is_list() && index && *index < node_->items.size()) {
    const Node& item = *node_->items[*index];
    return child(path[0], &item, item.place).at(path.subspan(1));
  }
  return (*this)[path[0]].at(path.subspan(1));
}

std::vector<Field> Field::entries(std::string_view example) const {
  std::vector<Field> fields;
  if (is_map()) {
    for (const Entry& entry : node_->entries) {
      if (entry.value->kind == Node::Kind::empty && entry.key.find(':') != std::string::npos) {
        errors_->add(entry.place, ticked(entry.key) + " needs a space after its colon");
      } else {
        fields.push_back(child(entry.key, entry.value.get(), entry.value->place));
      }
    }
  } else if (*this) {
    refuse("it must be a mapping, such as " + std::string(example));
  }
  return fields;
}

std::vector<Field> Field::items() const {
  if (!is_list()) return *this ? std::vector{*this} : std::vector<Field>();
  std::vector<Field> fields;
  fields.reserve(node_->items.size());
  for (const NodePtr& item : node_->items)
    fields.push_back(child(std::to_string(fields.size()), item.get(), item->place));
  return fields;
}

void Field::allow_keys(const std::vector<std::string_view>& keys, std::span<const Hint> hints) const {
  if (!is_map()) {
    if (*this) refuse("it must be a mapping; its keys are " + listed(keys, "and"));
    return;
  }
  for (const Entry& entry : node_->entries) {
    if (path_.empty() && (entry.key.starts_with("x-") || entry.key == "$schema")) continue;
    if (std::find(keys.begin(), keys.end(), entry.key) == keys.end()) report_unknown(entry, keys, hints);
  }
}

void Field::report_unknown(const Entry& entry, std::span<const std::string_view> keys,
                           std::span<const Hint> hints) const {
  std::string advice =
      keys.empty() ? "there is none to give here" : "the keys here are " + listed(keys, "and");
  std::string_view meant;
  if (const Hint* hint = find_hint(hints, entry.key)) {
    advice = hint->advice;
    const std::string_view quoted = hint->advice.substr(hint->advice.find('`') + 1);
    meant = quoted.substr(0, quoted.find_first_of("`:"));
  } else if (const std::size_t colon = entry.key.find_first_of(":="); colon != std::string::npos) {
    advice = "a key needs a colon and a space after it";
    meant = std::string_view(entry.key).substr(0, colon);
  } else if (const auto near = nearest(entry.key, keys)) {
    advice = "did you mean " + ticked(*near) + "?";
    meant = *near;
  }
  if (!meant.empty()) errors_->excuse((*this)[meant].path_);
  errors_->excuse(path_.substr(0, path_.find('.')));
  errors_->add(entry.place,
               "unknown key " + ticked(entry.key) + (path_.empty() ? "" : " in " + path_) + "; " + advice);
}

std::optional<std::size_t> Field::find_word(std::span<const std::string_view> spellings,
                                            std::span<const std::string_view> names,
                                            std::span<const Hint> hints) const {
  if (!*this) return std::nullopt;
  const auto found = std::find(spellings.begin(), spellings.end(), lower_case(node_->text));
  if (found != spellings.end()) return static_cast<std::size_t>(found - spellings.begin());
  std::string rule = "it must be " + listed(names, "or");
  if (const Hint* hint = find_hint(hints, node_->text)) {
    rule += "; " + std::string(hint->advice);
  } else if (const auto near = nearest(node_->text, spellings)) {
    rule += "; did you mean " + ticked(*near) + "?";
  }
  return refuse(rule);
}

void Field::fail(const std::string& message) const {
  errors_->excuse(path_.substr(0, path_.find('.')));
  errors_->add(place_, (path_.empty() ? "the file" : path_) + " " + message);
}

void Field::fail_at(std::size_t offset, const std::string& message) const {
  Field inside = *this;
  if (is_scalar() && !place_.in_flag()) {
    inside.place_ = node_->place;
    inside.place_.column += static_cast<int>(offset) + (node_->quoted ? 1 : 0);
  }
  inside.fail(message);
}

std::nullopt_t Field::refuse(const std::string& rule) const {
  fail("is " + shown(node_) + ", but " + rule);
  return std::nullopt;
}

void Field::report(const std::vector<Problem>& problems) const {
  for (const Problem& problem : problems) at(problem.field).fail(problem.message);
}

Field Field::require(const std::string& advice) const {
  if (!*this && !errors_->excused(path_)) fail("is missing; " + advice);
  return *this;
}

bool Field::is(std::string_view word) const { return is_scalar() && lower_case(node_->text) == word; }

bool Field::is_number() const { return is_scalar() && parse_number(node_->text); }

std::optional<std::string> Field::text() const {
  if (!*this) return std::nullopt;
  if (!is_scalar()) return refuse("it must be text; if it is meant as text, put it in quotes");
  if (node_->text.find('\0') != std::string::npos) return refuse("it cannot hold a zero byte");
  return node_->text;
}

std::optional<bool> Field::boolean() const {
  if (!*this) return std::nullopt;
  const auto truth = parse_boolean(node_->text);
  if (truth && !node_->quoted) return truth;
  return refuse(truth ? "it must be true or false; remove the quotes" : "it must be true or false");
}

std::optional<double> Field::number() const {
  const auto read = read_number(*this, node_, "a number");
  return read ? std::optional(read->real) : std::nullopt;
}

std::optional<std::int64_t> Field::integer(std::int64_t least) const {
  const auto read = read_number(*this, node_, "a whole number");
  if (!read) return std::nullopt;
  if (std::trunc(read->real) != read->real) return refuse("it must be a whole number");
  const auto whole = read->whole();
  if (!whole) return refuse("it must be a 64-bit integer, with all its digits written");
  if (*whole < least) return refuse("it must be at least " + std::to_string(least));
  return whole;
}

std::optional<std::uint64_t> Field::unsigned_integer() const {
  const auto read = read_number(*this, node_, "a whole number");
  if (!read) return std::nullopt;
  if (!read->magnitude || read->real < 0) return refuse("it must be a whole number from 0 to 2^64 - 1");
  return read->magnitude;
}

std::optional<Value> Field::value() const {
  if (!*this) return refuse("it needs a value; for the word null, write \"null\" in quotes");
  if (is_map()) return refuse("it must be a number, true or false, text or a list");
  if (is_list()) {
    const std::vector<Field> fields = items();
    if (const auto cut = find_number_with_comma(*node_)) {
      fields[*cut].fail("looks like " +
                        ticked(node_->items[*cut]->text + ',' + node_->items[*cut + 1]->text) + ", but " +
                        comma_rule() + "; between two numbers, put a space after the comma");
      return std::nullopt;
    }
    Value::List values;
    for (const Field& item : fields) {
      if (auto read = item ? item.value() : Value(nullptr)) values.push_back(std::move(*read));
    }
    if (values.size() < fields.size()) return std::nullopt;
    return Value(std::move(values));
  }
  if (node_->quoted) return Value(node_->text);
  if (const auto truth = parse_true_or_false(node_->text)) return Value(*truth);
  if (is_number_with_comma(node_->text)) return refuse(comma_rule() + "; put text in quotes");
  const auto read = parse_number(node_->text);
  if (!read) return Value(node_->text);
  if (read->is_integer) return integer();
  return number();
}

}  // namespace ratchet::document
