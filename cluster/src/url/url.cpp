#include "url/url.hpp"

#include <uriparser/Uri.h>

#include <cstring>
#include <memory>

namespace ratchet::url {
namespace {

/// A byte is encoded as `%XX` at worst.
constexpr std::size_t kMostPerByte = 3;

std::optional<std::string> text_in(const UriTextRangeA& range) {
  if (range.first == nullptr) return std::nullopt;
  return std::string(range.first, range.afterLast);
}

}  // namespace

std::optional<Parts> parse(std::string_view text) {
  UriUriA uri{};
  if (uriParseSingleUriExA(&uri, text.data(), text.data() + text.size(), nullptr) != URI_SUCCESS)
    return std::nullopt;
  const std::unique_ptr<UriUriA, decltype(&uriFreeUriMembersA)> owner(&uri, uriFreeUriMembersA);
  Parts parts{.scheme = text_in(uri.scheme).value_or(""),
              .user_info = text_in(uri.userInfo),
              .host = text_in(uri.hostText).value_or(""),
              .port = text_in(uri.portText),
              .query = text_in(uri.query),
              .fragment = text_in(uri.fragment)};
  if (parts.scheme.empty() || parts.host.empty()) return std::nullopt;
  for (const UriPathSegmentA* segment = uri.pathHead; segment != nullptr; segment = segment->next)
    parts.path += '/' + text_in(segment->text).value_or("");
  return parts;
}

std::map<std::string, std::string> decode_query(std::string_view query) {
  UriQueryListA* first = nullptr;
  if (uriDissectQueryMallocExA(&first, nullptr, query.data(), query.data() + query.size(),
                               /*plusToSpace=*/URI_TRUE, URI_BR_DONT_TOUCH) != URI_SUCCESS)
    return {};
  const std::unique_ptr<UriQueryListA, decltype(&uriFreeQueryListA)> owner(first, uriFreeQueryListA);
  std::map<std::string, std::string> values;
  for (const UriQueryListA* pair = first; pair != nullptr; pair = pair->next) {
    if (pair->value != nullptr) values[pair->key] = pair->value;
  }
  return values;
}

std::string encode(std::string_view text) {
  std::string encoded(kMostPerByte * text.size() + 1, '\0');
  const char* end = uriEscapeExA(text.data(), text.data() + text.size(), encoded.data(),
                                 /*spaceToPlus=*/URI_FALSE, /*normalizeBreaks=*/URI_FALSE);
  encoded.resize(end - encoded.data());
  return encoded;
}

std::string of_file(const std::filesystem::path& path) {
  const std::string whole = std::filesystem::absolute(path);
  std::string text(sizeof "file://" + kMostPerByte * whole.size(), '\0');
  uriUnixFilenameToUriStringA(whole.c_str(), text.data());
  text.resize(std::strlen(text.c_str()));
  return text;
}

}  // namespace ratchet::url
