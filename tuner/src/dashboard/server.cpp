#include "dashboard/server.hpp"

#include <algorithm>
#include <cstdlib>

#include <ratchet/experiment.hpp>

#include "dashboard/http.hpp"
#include "dashboard/page.hpp"
#include "dashboard/routes.hpp"
#include "url/url.hpp"

namespace ratchet::dashboard {
namespace {

/// Another name means that a web site has pointed its own at this machine. The port may be a forwarded one.
bool is_loopback(std::string_view host) {
  if (const std::size_t colon = host.find_last_not_of("0123456789");
      colon < host.size() && host[colon] == ':')
    host = host.substr(0, colon);
  return host == "127.0.0.1" || host == "localhost" || host == "[::1]";
}

/// Takes the same time wherever they differ.
bool same_secret(std::string_view given, std::string_view secret) {
  unsigned differences = given.size() == secret.size() ? 0 : 1;
  for (std::size_t i = 0; i < std::min(given.size(), secret.size()); ++i) differences |= given[i] ^ secret[i];
  return differences == 0;
}

/// A scraper needs a token that outlasts the server.
std::string chosen_token() {
  constexpr std::size_t kShortest = 16;
  const char* given = std::getenv("RATCHET_DASHBOARD_TOKEN");
  if (given == nullptr || *given == '\0') return new_secret();
  if (std::string_view(given).size() < kShortest || url::encode(given) != given)
    throw InputError("RATCHET_DASHBOARD_TOKEN must have 16 or more letters, digits, hyphens or underscores");
  return given;
}

Response guarded(const std::vector<std::filesystem::path>& dirs, const std::string& token,
                 const Request& request) {
  if (!is_loopback(request.host))
    return {403, "text/plain", "The dashboard answers only to localhost and 127.0.0.1.\n"};
  if (!same_secret(request["token"], token))
    return {403, "text/plain", "Open the whole address that Ratchet printed, with its token.\n"};
  if (request.method != "GET") return {405, "text/plain", "The dashboard only reads.\n", {{"Allow", "GET"}}};
  return answer(dirs, request);
}

}  // namespace

Server::Server(std::vector<std::filesystem::path> dirs, int port) : token_(chosen_token()) {
  for (std::filesystem::path& dir : dirs) dir = absolute(dir);
  require_charts();
  listener_ =
      std::make_unique<Listener>(port, [folders = std::move(dirs), token = token_](const Request& request) {
        Response response = guarded(folders, token, request);
        response.headers.insert(response.headers.end(), {{"Cache-Control", "no-store"},
                                                         {"Cross-Origin-Resource-Policy", "same-origin"},
                                                         {"Referrer-Policy", "no-referrer"},
                                                         {"X-Content-Type-Options", "nosniff"}});
        return response;
      });
}

Server::~Server() = default;

std::string Server::address() const {
  return "http://127.0.0.1:" + std::to_string(listener_->port()) + "/?token=" + token_;
}

}  // namespace ratchet::dashboard
