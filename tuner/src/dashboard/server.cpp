#include "dashboard/server.hpp"

#include <algorithm>
#include <cstdlib>

#include <ratchet/experiment.hpp>

#include "dashboard/address_memory.hpp"
#include "dashboard/http.hpp"
#include "dashboard/page.hpp"
#include "dashboard/routes.hpp"
#include "os/addresses.hpp"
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

/// A scraper needs to know the token beforehand.
std::optional<std::string> given_token() {
  constexpr std::size_t kShortest = 16;
  const char* given = std::getenv("RATCHET_DASHBOARD_TOKEN");
  if (given == nullptr || *given == '\0') return std::nullopt;
  if (std::string_view(given).size() < kShortest || url::encode(given) != given)
    throw InputError("RATCHET_DASHBOARD_TOKEN must have 16 or more letters, digits, hyphens or underscores");
  return given;
}

// An open tab gives its token to whoever takes the port while no dashboard runs. So the token of an earlier
// dashboard, which began as this one does, admits only this user.
bool is_admitted(const Request& request, const std::string& token, const std::string& token_start) {
  return same_secret(request["token"], token) ||
         (same_secret(request["token"].substr(0, token_start.size()), token_start) &&
          os::is_own_connection(request.client_port, request.server_port));
}

Response guarded(const std::vector<std::filesystem::path>& dirs, const Request& request, bool admitted) {
  if (!is_loopback(request.host))
    return {403, "text/plain", "The dashboard answers only to localhost and 127.0.0.1.\n"};
  if (!admitted) return {403, "text/plain", "Open the whole address that Ratchet printed, with its token.\n"};
  if (request.method != "GET") return {405, "text/plain", "The dashboard only reads.\n", {{"Allow", "GET"}}};
  return answer(dirs, request);
}

}  // namespace

Server::Server(std::vector<std::filesystem::path> dirs, int port) {
  for (std::filesystem::path& dir : dirs) dir = weakly_canonical(absolute(dir));
  require_charts();
  const std::optional<LastingAddress> last = recall_address(dirs);
  const std::optional<std::string> given = given_token();
  // A token that is given shuts out all earlier ones.
  const std::string token_start = last && !given ? last->token_start : new_secret();
  token_ = given.value_or(token_start + new_secret());
  const auto listen = [&](int at) {
    listener_ = std::make_unique<Listener>(at, [dirs, token = token_, token_start](const Request& request) {
      Response response = guarded(dirs, request, is_admitted(request, token, token_start));
      response.headers.insert(response.headers.end(), {{"Cache-Control", "no-store"},
                                                       {"Cross-Origin-Resource-Policy", "same-origin"},
                                                       {"Referrer-Policy", "no-referrer"},
                                                       {"X-Content-Type-Options", "nosniff"}});
      return response;
    });
  };

  try {
    listen(port != 0 ? port : last.value_or(LastingAddress()).port);
  } catch (const InputError&) {
    if (port != 0 || !last) throw;
    // Mostly another dashboard of these folders has the port, and the address stays that one's.
    listen(0);
    return;
  }
  if (!last || given) remember_address(dirs, {listener_->port(), token_start});
}

Server::~Server() = default;

std::string Server::address() const {
  return "http://127.0.0.1:" + std::to_string(listener_->port()) + "/?token=" + token_;
}

}  // namespace ratchet::dashboard
