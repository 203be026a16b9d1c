#include "job/url.hpp"

#include <algorithm>

namespace ratchet::job {

// What follows the scheme is a literal path or key, in which a space, `%`, `?`, `#` and `{trial}` stand for
// themselves. That is not the syntax of RFC 3986, so url/url.hpp would refuse or change it.
Url Url::parse(std::string_view text) {
  const std::size_t mark = text.find("://");
  if (mark == std::string_view::npos) return {Kind::local, std::string(text)};
  const std::string scheme(text.substr(0, mark));
  const std::string rest(text.substr(mark + 3));
  if (scheme == "hostpath" || scheme == "file")
    return {rest.starts_with('/') ? Kind::local : Kind::unknown, rest};
  if (scheme == "s3") return {Kind::s3, rest};
  if (scheme == "gs") return {Kind::gs, rest};
  if (scheme == "git") return {Kind::git, "https://" + rest};
  if (scheme == "git+https" || scheme == "git+ssh" || scheme == "git+file")
    return {Kind::git, std::string(text.substr(text.find('+') + 1))};
  return {};
}

// The text is a message, and the URLs in it are often malformed. A parser would refuse those, and their
// passwords would be shown.
std::string without_passwords(std::string text) {
  for (std::size_t mark = text.find("://"); mark != std::string::npos; mark = text.find("://", mark + 1)) {
    const std::size_t begin = mark + 3;
    const std::string rest = text.substr(begin, text.find_first_of(" \t\n`\"'", begin) - begin);
    // A password may hold a slash, but then what follows the colon is no port.
    const std::string host = rest.substr(0, rest.find('/'));
    const std::size_t colon = host.find(':');
    const bool runs_on = colon != std::string::npos && host.find_first_of("@[") == std::string::npos &&
                         host.find_first_not_of("0123456789", colon + 1) != std::string::npos;
    const std::size_t at = runs_on ? rest.find('@') : host.rfind('@');
    const bool ssh_user = std::string_view(text).substr(0, mark).ends_with("ssh") && colon > at;
    if (at != std::string::npos && !ssh_user) text.replace(begin, at, std::string(3, '*'));
  }
  return text;
}

std::map<std::string, std::string> tool_variables(std::map<std::string, std::string> variables) {
  for (const char* name : {"PATH", "HOME", "TMPDIR", "LD_LIBRARY_PATH", "LD_PRELOAD"}) variables.erase(name);
  variables["GIT_TERMINAL_PROMPT"] = std::to_string(0);
  variables["GCM_INTERACTIVE"] = "never";
  variables["SSH_ASKPASS"] = "false";
  variables["SSH_ASKPASS_REQUIRE"] = "force";
  return variables;
}

std::filesystem::path normal(const std::filesystem::path& place) {
  const std::filesystem::path path = place.lexically_normal();
  return path.has_filename() ? path : path.parent_path();
}

bool is_within(const std::filesystem::path& path, const std::filesystem::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first == folder.end();
}

}  // namespace ratchet::job
