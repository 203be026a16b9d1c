#include "dashboard/routes.hpp"

#include "dashboard/page.hpp"

namespace ratchet::dashboard {

Response Routes::answer(const Request& request) {
  if (request.path != "/") return {404, "text/plain", "There is no such page.\n"};
  const Page page = make_page();
  return {200, "text/html; charset=utf-8", page.html, {{"Content-Security-Policy", page.policy}}};
}

}  // namespace ratchet::dashboard
