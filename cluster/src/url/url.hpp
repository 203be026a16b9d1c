#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>

// These parse, encode and decode URLs as RFC 3986 defines them, through uriparser.
namespace ratchet::url {

/// The parts are as they were written, and not decoded. A part that is empty differs from one that is absent.
struct Parts {
  std::string scheme;
  std::optional<std::string> user_info;
  std::string host;  ///< An IPv6 address comes without its brackets.
  std::optional<std::string> port;
  std::string path;
  std::optional<std::string> query;
  std::optional<std::string> fragment;
};

/// Returns none unless the text is a valid URL with a scheme and a host.
std::optional<Parts> parse(std::string_view text);

/// Decodes a query such as `a=1&b=x+y`. A name without `=` is left out, and a repeated name has its last
/// value.
std::map<std::string, std::string> decode_query(std::string_view query);

/// Encodes text so that it can be one segment of a path, or one value of a query.
std::string encode(std::string_view text);

/// Returns the `file://` URL of a path, which may be relative to the current folder.
std::string of_file(const std::filesystem::path& path);

}  // namespace ratchet::url
