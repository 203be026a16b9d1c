#include "script/arguments.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>

namespace ratchet::script {
namespace {

/// argparse takes `-5e-05` for an option, so a negative number has no exponent.
std::string number_text(const Value& value) {
  std::string json = value.to_json();
  const auto* real = value.as<double>();
  if (real == nullptr || !json.starts_with('-') || json.find('e') == std::string::npos) return json;
  std::array<char, 400> digits{};  // enough for any double
  std::string text(digits.data(),
                   std::to_chars(digits.begin(), digits.end(), *real, std::chars_format::fixed).ptr);
  return text.find('.') == std::string::npos ? text + ".0" : text;
}

std::string word_of(const Value& value) {
  if (const auto* text = value.as<std::string>()) return *text;
  return value.is_null() ? "" : number_text(value);
}

std::string list_text(const Value::List& items, std::string_view comma,
                      std::string (*text_of)(const Value&)) {
  std::string text = "[";
  for (const Value& item : items) text.append(&item == &items.front() ? "" : comma).append(text_of(item));
  return text + ']';
}

/// As Python's `repr` writes it.
std::string python_text(const Value& value) {
  if (value.is_null()) return "None";
  if (const auto* flag = value.as<bool>()) return *flag ? "True" : "False";
  if (const auto* items = value.as<Value::List>()) return list_text(*items, ", ", python_text);
  const auto* text = value.as<std::string>();
  if (text == nullptr) return number_text(value);
  const std::string json = value.to_json();
  return json.find_first_of("'\\") == std::string::npos ? '\'' + *text + '\'' : json;
}

// In Hydra's quotes a backslash escapes only the quote, so backslashes are doubled just before one. OmegaConf
// then treats `${` in the same way.
std::string escaped_before(const std::string& text, std::string_view mark, bool also_at_end) {
  std::string escaped;
  std::size_t slashes = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text.compare(at, mark.size(), mark) == 0) escaped.append(slashes + 1, '\\');
    slashes = text[at] == '\\' ? slashes + 1 : 0;
    escaped += text[at];
  }
  return escaped.append(also_at_end ? slashes : 0, '\\');
}

std::string hydra_text(const Value& value) {
  if (const auto* items = value.as<Value::List>()) return list_text(*items, ",", hydra_text);
  const auto* text = value.as<std::string>();
  if (text == nullptr) return number_text(value);
  std::string lower;
  for (const char letter : *text)
    lower += static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  constexpr auto kOtherTypes = std::to_array<std::string_view>({"true", "false", "null", "inf", "nan"});
  const bool is_plain =
      lower.find_first_of("abcdefghijklmnopqrstuvwxyz/") == 0 &&
      lower.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_/.-") == std::string::npos &&
      std::ranges::count(kOtherTypes, lower) == 0;
  return is_plain ? *text : '\'' + escaped_before(escaped_before(*text, "${", false), "'", true) + '\'';
}

void add_for_argparse(std::vector<std::string>& words, const std::string& option, const Value& value) {
  if (const auto* items = value.as<Value::List>()) {
    words.push_back(option);
    for (const Value& item : *items) words.push_back(word_of(item));
  } else if (const auto* flag = value.as<bool>()) {
    if (*flag) words.push_back(option);
  } else if (!value.is_null()) {
    words.push_back(option + '=' + word_of(value));
  }
}

}  // namespace

Words words_of(const Config& config, const std::vector<std::string>& parameters) {
  Words words{{"args", {}}, {"args:equals", {}}, {"args:hydra", {}}};
  for (const auto& [name, value] : config) {
    add_for_argparse(words["args"], "--" + name, value);
    const auto* text = value.as<std::string>();
    words["args:equals"].push_back("--" + name + '=' + (text != nullptr ? *text : python_text(value)));
    words["args:hydra"].push_back(name + '=' + hydra_text(value));
  }
  for (const std::string& name : parameters) words[name] = {""};
  for (const auto& [name, value] : config) words[name] = {word_of(value)};
  return words;
}

}  // namespace ratchet::script
