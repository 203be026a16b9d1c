#include "experiment/document/parse.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <fstream>
#include <optional>
#include <sstream>
#include <system_error>

#include <yaml-cpp/yaml.h>

#include <ratchet/experiment.hpp>

#include "experiment/document/builder.hpp"

namespace ratchet::document {
namespace {

constexpr auto kNone = std::string_view::npos;

/// The column of a tab in the indentation of a line, or 0.
int tab_column(std::string_view text, int line) {
  for (int i = 1; i < line && text.find('\n') != kNone; ++i) text.remove_prefix(text.find('\n') + 1);
  int column = 1;
  for (const char c : text) {
    if (c == '\t') return column;
    if (c != ' ' && c != '\0') break;  // UTF-16 has a zero beside each of these
    if (c == ' ') ++column;
  }
  return 0;
}

/// yaml-cpp's messages name its own states. These say what the writer probably did.
[[noreturn]] void explain(const YAML::Exception& error, std::string_view text, const Builder& builder,
                          Errors& errors) {
  namespace said = YAML::ErrorMsg;
  Place place = builder.place(error.mark);
  const std::string& what = error.msg;
  if (what == said::END_OF_SEQ_FLOW || what == said::END_OF_MAP_FLOW || what == said::FLOW_END) {
    const int opened = builder.innermost_open().line;
    errors.abandon(
        place, "a comma or a bracket is missing or wrong, here or before" +
                   (opened > 0 && opened < place.line ? "; look from line " + std::to_string(opened) : ""));
  }
  if (what == said::EOF_IN_SCALAR) errors.abandon(builder.last_place(), "a quote after this is never closed");
  if (what.starts_with(said::INVALID_UNICODE)) {
    errors.abandon(place, "this escape is half of a character, or none; write the character itself");
  }
  if (what.starts_with(said::INVALID_ESCAPE) || what == said::INVALID_HEX) {
    errors.abandon(place, "a backslash starts an escape here; write it twice, or use single quotes");
  }
  if (const int column = tab_column(text, place.line); column > 0 || what == said::TAB_IN_INDENTATION) {
    if (column > 0) place.column = column;
    errors.abandon(place, "a tab is used as indentation; use spaces");
  }
  if (text.starts_with("```"))
    errors.abandon(place, "this is Markdown; remove the lines that start with ```");
  std::string advice;
  if (what == said::MAP_VALUE) {
    advice = "; check the indentation and the colons here and above, and put text that has `: ` in quotes";
  } else if (what == said::END_OF_MAP || what == said::END_OF_SEQ || what == said::BLOCK_ENTRY) {
    advice = "; check the indentation, and that nothing follows a closing quote or bracket";
  } else if (what.starts_with(said::UNKNOWN_ANCHOR) || what == said::UNKNOWN_TOKEN) {
    advice = "; if this is text, put it in quotes";
  }
  if (const std::size_t at = text.find("\u00a0"); at != kNone) {
    const auto line = std::ranges::count(text.substr(0, at), '\n') + 1;
    advice =
        "; line " + std::to_string(line) + " has a no-break space, which YAML takes for a letter" + advice;
  }
  errors.abandon(place, "this is not valid YAML or JSON (" + what + ")" + advice);
}

/// Between brackets yaml-cpp may hold every token before it reports one: 240 MB for 1 MiB of `[`. So text
/// with enough punctuation to be past a limit is first tried up to there.
void refuse_excess_early(std::string_view text, const Place& start, const Limits& limits) {
  std::size_t end = 0;
  for (std::size_t marks = 0; marks <= limits.values; ++marks, ++end) {
    end = text.find_first_of("[{,", end);
    if (end == kNone) return;
  }
  Errors errors;
  Builder builder(start, errors, limits);
  std::istringstream stream{std::string(text.substr(0, end))};
  try {
    YAML::Parser(stream).HandleNextDocument(builder);
  } catch (const YAML::Exception&) {
    return;  // the text was cut short, so its syntax says nothing
  }
}

/// JSON writers escape a character past U+FFFF as two halves, which YAML has as one escape.
std::string with_halves_joined(std::string_view json) {
  const auto half = [](std::string_view text, unsigned first) {
    unsigned code = 0;
    if (text.size() >= 6 && text.starts_with("\\u")) std::from_chars(&text[2], text.data() + 6, code, 16);
    return code - first < 0x400 ? std::optional(code - first) : std::nullopt;
  };
  std::string joined;
  while (!json.empty()) {
    const auto high = half(json, 0xd800);
    const auto low = high ? half(json.substr(6), 0xdc00) : std::nullopt;
    std::size_t length = json.starts_with("\\\\") ? 2 : 1;
    if (high && low) {
      std::array<char, 11> escape{};
      std::snprintf(escape.data(), escape.size(), "\\U%08x", 0x10000 + *high * 0x400 + *low);
      joined += escape.data();
      length = 12;
    } else {
      joined += json.substr(0, length);
    }
    json.remove_prefix(length);
  }
  return joined;
}

/// yaml-cpp takes an unclosed quote for closed if the text ends with a line break, but not after a comment.
/// Nor does it know that a lone carriage return ends a line.
std::string for_parser(std::string_view text) {
  std::string mended = text.starts_with('{') ? with_halves_joined(text) : std::string(text);
  if (text.find('\0') != kNone) return mended;  // UTF-16
  mended += text.ends_with('\n') ? "#" : "\n#";
  for (std::size_t at = mended.find('\r'); at != kNone; at = mended.find('\r', at + 1)) {
    if (mended[at + 1] != '\n') mended[at] = '\n';
  }
  return mended;
}

}  // namespace

NodePtr parse(std::string_view text, const Place& start, Errors& errors, const Limits& limits) {
  if (text.size() > limits.bytes) {
    errors.abandon(start, "this is larger than the limit of " + std::to_string(limits.bytes / kMiB) + " MiB");
  }
  refuse_excess_early(text, start, limits);
  Builder builder(start, errors, limits);
  std::istringstream stream(for_parser(text));
  try {
    YAML::Parser parser(stream);
    if (!parser.HandleNextDocument(builder)) return std::make_shared<Node>(Node{Node::Kind::empty, start});
    NodePtr root = builder.root();
    // A closing `---` is harmless. Asking until there are no more documents would never end on a lone comma.
    if (parser.HandleNextDocument(builder) && (builder.root()->kind != Node::Kind::empty || parser)) {
      errors.abandon(builder.root()->place,
                     "this comes after the end of the document; a file holds only one");
    }
    return root;
  } catch (const YAML::Exception& error) {
    explain(error, text, builder, errors);
  }
}

NodePtr parse_file(const std::filesystem::path& path, Errors& errors) {
  std::ifstream file(path, std::ios::binary);
  std::string text;
  constexpr std::streamsize kChunk = 8192;
  while (file && text.size() <= Limits().bytes) {
    const std::size_t size = text.size();
    text.resize(size + kChunk);
    file.read(&text[size], kChunk);
    text.resize(size + static_cast<std::size_t>(file.gcount()));
  }
  if (!file && !file.eof()) {
    const std::string reason = std::generic_category().message(errno);
    throw InputError(path.string() + ": cannot read this file: " + reason);
  }
  return parse(text, {std::make_shared<std::string>(path.string()), 1, 1}, errors);
}

}  // namespace ratchet::document
