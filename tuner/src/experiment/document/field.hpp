#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <ratchet/space.hpp>

#include "experiment/document/errors.hpp"
#include "experiment/document/node.hpp"

namespace ratchet::document {

/// Another tool's name for something, and ours: the first thing that the advice has between backticks.
struct Hint {
  std::string_view theirs;
  std::string_view advice;
};

/// One spelling of an enum's value. In a table of these, a value's first spelling is its name.
template <class T>
struct Word {
  std::string_view name;
  T value;
};

/// A position in a document, which may hold nothing. Each reader gives no answer if the value was left out or
/// is empty; nor if it is wrong, which it also reports. The document and the errors must outlive it.
class Field {
 public:
  Field(const Node& root, Errors& errors) : node_(&root), place_(root.place), errors_(&errors) {}

  /// True if there is a value.
  explicit operator bool() const { return node_ != nullptr && node_->kind != Node::Kind::empty; }
  bool is_map() const { return *this && node_->kind == Node::Kind::map; }
  bool is_list() const { return *this && node_->kind == Node::Kind::list; }
  bool is_scalar() const { return *this && node_->kind == Node::Kind::scalar; }
  bool set_by_flag() const { return *this && node_->place.in_flag(); }
  const std::string& key() const { return key_; }
  /// True if a mistake was reported in this field of the top level, or its key was misspelt.
  bool has_mistake() const { return errors_->excused(path_); }
  /// Of the whole document, so far.
  std::size_t mistakes() const { return errors_->count(); }

  Field operator[](std::string_view key) const;
  /// A mapping's values, whatever their keys. `example` shows a mapping, for when this is something else.
  std::vector<Field> entries(std::string_view example) const;
  /// A list's items. Anything else counts as a list of one.
  std::vector<Field> items() const;
  /// Reports anything but a mapping with no other keys than these. Keys that start with `x-` are free at the
  /// top level, to hold anchors, and so is `$schema`.
  void allow_keys(const std::vector<std::string_view>& keys, std::span<const Hint> hints = {}) const;

  /// True if this is the scalar `word`, in any case. Reports nothing.
  bool is(std::string_view word) const;
  /// True if this looks like a number, in quotes or not. Reports nothing.
  bool is_number() const;
  /// Any scalar, as it was typed.
  std::optional<std::string> text() const;
  std::optional<bool> boolean() const;
  std::optional<double> number() const;
  std::optional<std::int64_t> integer(std::int64_t least = std::numeric_limits<std::int64_t>::min()) const;
  std::optional<std::uint64_t> unsigned_integer() const;
  /// A scalar of the type that it looks like, or a list of such values. An empty value is wrong, but
  /// in a list it is null.
  std::optional<Value> value() const;

  /// One of `words`, in any case.
  template <class T, std::size_t N>
  std::optional<T> word(const std::array<Word<T>, N>& words, std::span<const Hint> hints = {}) const {
    std::vector<std::string_view> spellings;
    std::vector<std::string_view> names;
    for (std::size_t i = 0; i < N; ++i) {
      spellings.push_back(words[i].name);
      if (i == 0 || words[i].value != words[i - 1].value) names.push_back(words[i].name);
    }
    const auto index = find_word(spellings, names, hints);
    return index ? std::optional(words[*index].value) : std::nullopt;
  }

  /// Reports "<path> <message>".
  void fail(const std::string& message) const;
  /// The same, at a byte of this scalar's text. The column is exact if the text is on one line and has no
  /// escapes.
  void fail_at(std::size_t offset, const std::string& message) const;
  /// The same, for a mistake that reading cannot go on from. Throws InputError.
  [[noreturn]] void abandon(const std::string& message) const {
    errors_->abandon(place_, path_ + " " + message);
  }
  /// Reports "<path> is <value>, but <rule>".
  std::nullopt_t refuse(const std::string& rule) const;
  /// Reports each problem where its field is.
  void report(const std::vector<Problem>& problems) const;
  /// Reports "<path> is missing; <advice>" unless there is a value. Returns this field.
  Field require(const std::string& advice) const;

 private:
  /// Follows keys and list indexes. What is not there has the place of the nearest thing that is.
  Field at(std::span<const std::string> path) const;
  Field child(std::string_view key, const Node* node, const Place& place) const;
  void report_unknown(const Entry& entry, std::span<const std::string_view> keys,
                      std::span<const Hint> hints) const;
  std::optional<std::size_t> find_word(std::span<const std::string_view> spellings,
                                       std::span<const std::string_view> names,
                                       std::span<const Hint> hints) const;

  const Node* node_;
  Place place_;
  Errors* errors_;
  std::string key_;
  std::string path_;
};

template <class T, std::size_t N>
std::string name_of(T value, const std::array<Word<T>, N>& words) {
  for (const Word<T>& word : words) {
    if (word.value == value) return std::string(word.name);
  }
  return {};
}

}  // namespace ratchet::document
