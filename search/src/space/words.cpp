#include "space/words.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>

namespace ratchet::search {
namespace {

using Kind = Word::Kind;
using Mistake = Expression::Mistake;
using Names = std::vector<Expression::Name>;

struct Spelling {
  std::string_view typed;
  Kind kind;
  std::string_view meant;
};

/// A longer spelling comes before one that it starts with.
constexpr auto kSpellings = std::to_array<Spelling>({
    {"==", Kind::comparison, "=="},
    {"!=", Kind::comparison, "!="},
    {"<=", Kind::comparison, "<="},
    {">=", Kind::comparison, ">="},
    {"<", Kind::comparison, "<"},
    {">", Kind::comparison, ">"},
    {"and", Kind::logic, "&&"},
    {"&&", Kind::logic, "&&"},
    {"or", Kind::logic, "||"},
    {"||", Kind::logic, "||"},
    {"not", Kind::logic, "!"},
    {"!", Kind::logic, "!"},
    {"**", Kind::arithmetic, "^"},
    {"^", Kind::arithmetic, "^"},
    {"//", Kind::arithmetic, "$"},
    {"+", Kind::arithmetic, "+"},
    {"-", Kind::arithmetic, "-"},
    {"*", Kind::arithmetic, "*"},
    {"/", Kind::arithmetic, "/"},
    {"%", Kind::arithmetic, "%"},
    {"(", Kind::open, "("},
    {")", Kind::close, ")"},
    {",", Kind::comma, ","},
    {"true", Kind::number, "1"},
    {"True", Kind::number, "1"},
    {"false", Kind::number, "0"},
    {"False", Kind::number, "0"},
    {"null", Kind::null, ""},
    {"None", Kind::null, ""},
    {"abs", Kind::function, "abs"},
    {"min", Kind::function, "min"},
    {"max", Kind::function, "max"},
    {"sqrt", Kind::function, "sqrt"},
    {"exp", Kind::function, "exp"},
    {"log", Kind::function, "ln"},
    {"log2", Kind::function, "log2"},
    {"log10", Kind::function, "log10"},
    {"floor", Kind::function, "floor"},
    {"ceil", Kind::function, "ceil"},
});

bool is_letter(char byte) {
  const auto code = static_cast<unsigned char>(byte);
  return std::isalnum(code) != 0 || byte == '_' || byte == '.' || code > 127;
}

bool starts_with_word(std::string_view text, std::string_view word) {
  return !word.empty() && text.starts_with(word) &&
         (text.size() == word.size() || !is_letter(word.back()) || !is_letter(text[word.size()]));
}

std::string ticked(std::string_view text) { return '`' + std::string(text.substr(0, 60)) + '`'; }

[[noreturn]] void refuse_word(std::string_view rest, std::size_t at, const Names& names) {
  constexpr std::size_t kMostListed = 20;
  if (rest.front() == '=') throw Mistake(at, "has a single `=`; to compare, write `==`");
  if (rest.front() == '&' || rest.front() == '|')
    throw Mistake(at, "has " + ticked(rest.substr(0, 1)) + "; write `and` or `or`");
  const auto length = std::max<std::ptrdiff_t>(std::ranges::find_if_not(rest, is_letter) - rest.begin(), 1);
  const std::string_view word = rest.substr(0, static_cast<std::size_t>(length));
  if (word == "in") throw Mistake(at, "has `in`; write each case, as in `a == 1 or a == 2`");
  if (word == "is") throw Mistake(at, "has `is`; write `==` or `!=`");
  std::string known;
  for (std::size_t index = 0; index < std::min(names.size(), kMostListed); ++index)
    known += (index == 0 ? "" : ", ") + ticked(names[index].name);
  throw Mistake(at, "has " + ticked(word) + ", which is unknown; put text in quotes" +
                        (known.empty() ? "" : ", or use one of " + known));
}

/// Returns the word at the start of `rest`, and its length. A name is taken whole, whatever it holds, so
/// that `val/acc` is no division.
std::pair<Word, std::size_t> next_word(std::string_view rest, std::size_t at, const Names& names) {
  if (rest.front() == '\'' || rest.front() == '"') {
    const std::size_t end = rest.find(rest.front(), 1);
    if (end == std::string_view::npos) throw Mistake(at, "has a quote that is not closed");
    return {{Kind::text, at, std::string(rest.substr(1, end - 1))}, end + 1};
  }
  std::pair<Word, std::size_t> found;
  for (std::size_t index = 0; index < names.size(); ++index) {
    const std::string& name = names[index].name;
    if (name.size() > found.second && starts_with_word(rest, name))
      found = {{Kind::name, at, "v" + std::to_string(index), index}, name.size()};
  }
  if (found.second > 0) return found;
  for (const auto& [typed, kind, meant] : kSpellings) {
    if (starts_with_word(rest, typed)) return {{kind, at, std::string(meant)}, typed.size()};
  }
  double number = 0;
  const auto [end, error] = std::from_chars(rest.begin(), rest.end(), number);
  if (error != std::errc() || std::isalpha(static_cast<unsigned char>(rest.front())) != 0 ||
      (end != rest.end() && is_letter(*end)))
    refuse_word(rest, at, names);
  return {{Kind::number, at, std::string(rest.begin(), end)}, static_cast<std::size_t>(end - rest.begin())};
}

void refuse_chains(const std::vector<Word>& words) {
  std::vector<bool> has_compared{false};  // at each depth of brackets
  for (const Word& word : words) {
    if (word.kind == Kind::open) has_compared.push_back(false);
    if (word.kind == Kind::close && has_compared.size() > 1) has_compared.pop_back();
    if (word.kind == Kind::logic || word.kind == Kind::comma) has_compared.back() = false;
    if (word.kind == Kind::comma && has_compared.size() == 1)
      throw Mistake(word.offset, "has a comma; join two conditions with `and`");
    if (word.kind != Kind::comparison) continue;
    if (has_compared.back())
      throw Mistake(word.offset,
                    "has a chain of comparisons; write each on its own, as in `1 < a and a < 5`");
    has_compared.back() = true;
  }
}

bool is_text(const Value& value) {
  return value.as<std::string>() != nullptr || value.as<Value::List>() != nullptr;
}

/// Text has no order and no sum, and it is compared only with a name that may have that value.
void check_text(const std::vector<Word>& words, std::size_t place, const Names& names) {
  const Word& word = words[place];
  const auto equates = [&](std::size_t at) {
    return at < words.size() && words[at].kind == Kind::comparison &&
           (words[at].spelling == "==" || words[at].spelling == "!=");
  };
  const std::size_t other = equates(place + 1) ? place + 2 : place - 2;
  if (!equates(place + 1) && !equates(place - 1)) {
    throw Mistake(word.offset, "uses " +
                                   ticked(word.kind == Kind::name ? names[word.name].name : word.spelling) +
                                   " as a number, but text can only be compared by `==` and `!=`");
  }
  if (other >= words.size() || word.kind != Kind::text || words[other].kind != Kind::name) return;
  const Expression::Name& name = names[words[other].name];
  if (std::ranges::count(name.choices, Value(word.spelling)) == 0)
    throw Mistake(word.offset, "has '" + word.spelling + "', which is no value of " + ticked(name.name));
}

}  // namespace

std::vector<Word> words_of(std::string_view text, const Names& names) {
  constexpr std::size_t kLongest = 2000;
  if (text.size() > kLongest) throw Mistake(0, "is longer than 2,000 bytes, which is the limit");
  std::vector<Word> words;
  for (std::size_t at = 0; (at = text.find_first_not_of(" \t\r\n", at)) != std::string_view::npos;) {
    auto [word, length] = next_word(text.substr(at), at, names);
    words.push_back(std::move(word));
    at += length;
  }
  refuse_chains(words);
  for (std::size_t place = 0; place < words.size(); ++place) {
    const Word& word = words[place];
    if (word.kind == Kind::text ||
        (word.kind == Kind::name && std::ranges::any_of(names[word.name].choices, is_text)))
      check_text(words, place, names);
  }
  const auto has = [&](Kind kind) { return std::ranges::count(words, kind, &Word::kind) > 0; };
  if (!has(Kind::name)) throw Mistake(0, "names nothing; write a condition such as `low <= high`");
  if (has(Kind::arithmetic) && !has(Kind::comparison))
    throw Mistake(0, "is a number and no condition; compare it with something, as in `a % b == 0`");
  return words;
}

}  // namespace ratchet::search
